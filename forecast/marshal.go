package forecast

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"time"

	"github.com/floorcast/floorcast/forecast/surge"
)

// formatVersion changes whenever the layout or the meaning of the saved state does.
const formatVersion = 11

// A header starts the saved state. The parts of the fit follow it, then the surges, and a CRC-32 of all that.
type header struct {
	Version           uint32
	Fingerprint       uint64
	Started, Fitted   bool
	Offset            time.Duration
	Phase             int64
	Boundary, Through int64
	Waiting           sampleCounts
	Rows              uint32
	Periods           [2]uint32
}

// savedParts lists what is saved of f after the header. Reading fills the same list.
func (f *fit) savedParts(rows []row) []any {
	parts := []any{&f.core, f.knots, rows}
	for n := range f.cycles {
		parts = append(parts, &f.cycles[n].cycleSettings, f.cycles[n].Shape)
	}
	if m := f.holtWinters; m != nil {
		parts = append(parts, &m.smoothing, m.Daily, m.Weekly)
	}
	return parts
}

// MarshalBinary returns the state of t, exactly. It is a cache: a new tracker reaches the same
// state from History, only slower.
func (t *Tracker) MarshalBinary() ([]byte, error) {
	h := header{
		Version: formatVersion, Fingerprint: t.opts.fingerprint(), Started: t.started, Fitted: t.fit != nil,
		Offset: t.grid.offset, Phase: int64(t.phase), Boundary: int64(t.boundary), Through: int64(t.through), Waiting: t.waiting,
	}
	parts := []any{&h}
	if f := t.fit; f != nil {
		rows := f.table.rows[t.through-f.table.from:] // the earlier ones are not read again
		h.Rows, h.Periods = uint32(len(rows)), [2]uint32{uint32(len(f.cycles[0].Shape)), uint32(len(f.cycles[1].Shape))}
		parts = append(parts, f.savedParts(rows)...)
	}
	var data []byte
	for _, part := range parts {
		var err error
		if data, err = binary.Append(data, binary.LittleEndian, part); err != nil {
			return nil, fmt.Errorf("saving the tracker: %w", err)
		}
	}
	data, err := t.surges.Append(data)
	if err != nil {
		return nil, fmt.Errorf("saving the tracker: %w", err)
	}
	return binary.LittleEndian.AppendUint32(data, crc32.ChecksumIEEE(data)), nil
}

var errDamaged = errors.New("the saved tracker is damaged")

// UnmarshalBinary restores what MarshalBinary returned. It refuses data that is damaged, of another
// version, or from a tracker with other Options, and then leaves t as it was.
func (t *Tracker) UnmarshalBinary(data []byte) error {
	end := len(data) - crc32.Size
	if end < 0 || crc32.ChecksumIEEE(data[:end]) != binary.LittleEndian.Uint32(data[end:]) {
		return errDamaged
	}
	r := bytes.NewReader(data[:end])
	var h header
	switch err := binary.Read(r, binary.LittleEndian, &h); {
	case err != nil:
		return errDamaged
	case h.Version != formatVersion:
		return fmt.Errorf("the saved tracker has version %d, but this program reads %d", h.Version, formatVersion)
	case h.Fingerprint != t.opts.fingerprint():
		return errors.New("the saved tracker has other options")
	}
	g := grid{step: t.opts.Step, offset: h.Offset}
	var f *fit
	if h.Fitted {
		if f = t.readFit(r, &h, g); f == nil {
			return errDamaged
		}
	}
	surges, err := surge.Restore(t.surgeOptions(), r)
	if err != nil || r.Len() > 0 {
		return errDamaged
	}
	t.grid, t.started, t.phase, t.boundary, t.through = g, h.Started, int(h.Phase), int(h.Boundary), int(h.Through)
	t.waiting, t.fit, t.surges = h.Waiting, f, surges
	return nil
}

// readFit returns the fit that follows h, or nil if r does not hold one.
func (t *Tracker) readFit(r *bytes.Reader, h *header, g grid) *fit {
	if int(h.Through)+int(h.Rows) != t.tableEnd(int(h.Boundary)) || max(int(h.Rows), int(h.Periods[0]), int(h.Periods[1])) > r.Len() {
		return nil
	}
	f := emptyFit(&t.opts, g)
	f.knots = make([]knot, len(horizons(g)))
	f.table = table{from: int(h.Through), rows: make([]row, h.Rows)}
	for n, period := range h.Periods {
		f.cycles[n].Shape = make([]float32, period)
	}
	if slots := day / g.step; t.opts.Model == HoltWinters {
		f.holtWinters = &holtWinters{Daily: make([]float32, slots), Weekly: make([]float32, 7*slots)}
	}
	for _, part := range f.savedParts(f.table.rows) {
		if binary.Read(r, binary.LittleEndian, part) != nil {
			return nil
		}
	}
	return f
}
