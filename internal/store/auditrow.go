package store

import (
	"cmp"
	"encoding/binary"
	"math"
	"math/bits"
	"strings"
	"time"

	"github.com/floorcast/floorcast/schedule"
)

// A row is an audit entry without its time, workload and kind. It has two parts: first what seldom
// changes from one decision of a workload to the next, and then what does. The compressor then finds
// the first part in one piece in an earlier row, and only the second takes room. Every number is
// kept exactly.

// appendRow adds the row of e to dst.
func appendRow(dst []byte, e AuditEntry) []byte {
	summarized := false
	if e.Decision != nil {
		// The summary is worded again from the decision, as the rest of its explanation is.
		e.Cause, summarized = strings.CutPrefix(e.Cause, e.Decision.Summary())
	}
	c := rowCoder{steady: fields{rest: make([]byte, 0, 256)}, moving: fields{rest: make([]byte, 0, 64)}}
	c.entry(&e, &summarized)
	return append(appendBytes(dst, c.steady.rest), c.moving.rest...)
}

// readRow completes e, which has its time.
func readRow(row []byte, e *AuditEntry) error {
	f := fields{rest: row}
	c := rowCoder{reading: true, steady: fields{rest: f.bytes()}}
	c.moving = f
	summarized := false
	c.entry(e, &summarized)
	if summarized && e.Decision != nil {
		e.Cause = e.Decision.Summary() + e.Cause
	}
	return cmp.Or(c.steady.damage(), c.moving.damage())
}

// A rowCoder writes the fields that it is shown, or reads them, so that one list of them serves both
// ways. That list is the stored format.
type rowCoder struct {
	reading        bool
	steady, moving fields // what is left to read, or what has been written
}

func (c *rowCoder) entry(e *AuditEntry, summarized *bool) {
	c.number(&c.moving, &e.To, 0)
	c.number(&c.moving, &e.From, e.To)
	c.text(&e.By)
	c.flag(&e.Shadow)
	c.flag(summarized)
	decided := e.Decision != nil
	if c.flag(&decided); decided {
		if c.reading {
			e.Decision = new(schedule.Decision)
		}
		c.decision(e.Decision, e)
	}
	c.text(&e.Cause)
}

func (c *rowCoder) decision(d *schedule.Decision, e *AuditEntry) {
	at := timeOf(nanos(e.At))
	c.time(&d.At, at)
	c.number(&c.steady, &d.Floor, e.To)
	c.number(&c.steady, &d.Previous, e.From)
	c.number(&c.moving, &d.Wanted, d.Floor)
	c.number(&c.steady, &d.Baseline, 0)
	t := &d.Tuning
	for _, v := range [...]*float64{&d.Utilization, &d.Quantile, &d.Margin, (*float64)(&d.Objective), &t.Margin, &t.Target, &t.Kept} {
		c.float(&c.steady, v)
	}
	c.integer(&c.steady, (*int64)(&d.Lead))
	c.integer(&c.steady, (*int64)(&t.Replayed))
	c.time(&t.Through, time.Unix(0, 0))
	c.text((*string)(&t.Obstacle))
	for _, v := range [...]*float64{&t.Budget.Allowed, &t.Budget.Spent, &t.Budget.Counted} {
		c.float(&c.steady, v)
	}

	reasons := len(d.Reasons)
	c.number(&c.steady, &reasons, 0)
	if c.reading && reasons > 0 {
		d.Reasons = make([]schedule.Reason, min(reasons, len(c.steady.rest)))
	}
	for i := range d.Reasons {
		c.reason(&d.Reasons[i], d, at)
	}
	c.number(&c.steady, &d.Decider, 0)
}

func (c *rowCoder) reason(r *schedule.Reason, d *schedule.Decision, at time.Time) {
	c.text((*string)(&r.Kind))
	c.text(&r.Name)
	usual := 0
	switch r.Kind {
	case schedule.ReasonForecast:
		usual = d.Wanted
	case schedule.ReasonStep:
		usual = d.Floor
	}
	c.number(&c.steady, &r.Replicas, usual)
	c.float(&c.moving, &r.Expected)
	c.float(&c.moving, &r.High)
	c.float(&c.steady, &r.Usual)
	c.float(&c.steady, &r.Capacity)
	c.float(&c.steady, &r.Value)
	c.time(&r.Time, at)
	c.text(&r.Detail)
}

func (c *rowCoder) integer(part *fields, v *int64) {
	if c.reading {
		*v = part.varint()
	} else {
		part.rest = binary.AppendVarint(part.rest, *v)
	}
}

// number stores how v differs from what it usually is.
func (c *rowCoder) number(part *fields, v *int, usual int) {
	difference := int64(*v - usual)
	if c.integer(part, &difference); c.reading {
		*v = usual + int(difference)
	}
}

func (c *rowCoder) flag(v *bool) {
	n := 0
	if *v {
		n = 1
	}
	if c.number(&c.steady, &n, 0); c.reading {
		*v = n != 0
	}
}

func (c *rowCoder) text(v *string) {
	if c.reading {
		*v = string(c.steady.bytes())
	} else {
		c.steady.rest = appendBytes(c.steady.rest, *v)
	}
}

// float stores the bytes of v up to the last that is not zero. Their count is steady.
func (c *rowCoder) float(part *fields, v *float64) {
	var word [8]byte
	if c.reading {
		copy(word[:], part.take(c.steady.uvarint()))
		*v = math.Float64frombits(binary.BigEndian.Uint64(word[:]))
		return
	}
	binary.BigEndian.PutUint64(word[:], math.Float64bits(*v))
	size := 8 - bits.TrailingZeros64(math.Float64bits(*v))/8
	c.steady.rest = append(c.steady.rest, byte(size))
	part.rest = append(part.rest, word[:size]...)
}

// time stores how far v is from origin, unless it is zero. It is read back in UTC.
func (c *rowCoder) time(v *time.Time, origin time.Time) {
	set := !v.IsZero()
	if c.flag(&set); !set {
		return
	}
	seconds, nanoseconds := v.Unix()-origin.Unix(), int64(v.Nanosecond())
	c.integer(&c.steady, &seconds)
	if c.integer(&c.steady, &nanoseconds); c.reading {
		*v = time.Unix(origin.Unix()+seconds, nanoseconds).UTC()
	}
}
