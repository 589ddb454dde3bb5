package evaluate

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"hash/fnv"
	"math"
	"slices"
	"time"

	"github.com/floorcast/floorcast/evaluate/margin"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/schedule"
)

// TuningSpan is how far back a [Tuner] replays, at most. The forecasts of that time rest on earlier history still.
const TuningSpan = time.Duration(margin.Blocks+1)*margin.BlockSpan + runIn

// TuningHistory returns how much history an objective needs beyond that of a fit: none if it is 0.
func TuningHistory(o schedule.Objective) time.Duration {
	if o == 0 {
		return 0
	}
	return TuningSpan + sketchTraining
}

// A Tuner keeps a running workload to its objective. It replays each block of history once, as it
// ends, and comes to the same margins as a backtest. It may be saved as JSON, but is only a cache:
// the zero Tuner reaches the same state from the same history.
type Tuner struct {
	Settings uint64         `json:"settings"` // their fingerprint
	Through  time.Time      `json:"through"`  // the end of the last block
	Blocks   []margin.Block `json:"blocks"`
	Sums     []uint32       `json:"sums"` // of each block's samples, to tell when history has changed
}

// A Record is what happened while floors were enforced. Each series has gaps for any other time.
type Record struct {
	Ready  series.Series
	Floors series.Series // only from while the autoscaler had its present target
}

// tunerVersion changes with the meaning of a saved [Tuner].
const tunerVersion = 5

// fingerprint differs between workloads whose replays would, given the same samples.
func (w *Workload) fingerprint() uint64 {
	c := w.Contract
	c.Owner, c.Goal, c.Review, c.Objective, c.Guards = "", "", time.Time{}, 0, nil
	h := fnv.New64a()
	fmt.Fprint(h, tunerVersion, w.Name, c.Calendar)
	_ = json.NewEncoder(h).Encode(c) // valid settings hold no NaN
	_ = json.NewEncoder(h).Encode(w.Autoscaler.WithDefaults(&c))
	for _, s := range w.Signals {
		fmt.Fprint(h, s.Options)
		if s.Outside != nil {
			fmt.Fprint(h, s.Outside.Name, s.Outside.MaxAge)
		}
	}
	return h.Sum64()
}

// Outdated returns how many blocks [Tuner.Tune] would replay: those from the first that is new, or
// whose samples or settings have changed. For that, w needs only the samples of the [TuningSpan].
func (t *Tuner) Outdated(w *Workload, final time.Time) int {
	if t.Settings != w.fingerprint() {
		return margin.Blocks
	}
	for n, span := range w.blocksAt(final) {
		if i, ok := t.index(span); !ok || t.Sums[i] != w.checksum(span) {
			return margin.Blocks - n
		}
	}
	if !t.Through.Equal(w.blockEnd(final)) { // the clock has gone back
		return margin.Blocks
	}
	return 0
}

func (w *Workload) blocksAt(final time.Time) []series.Range {
	spans := make([]series.Range, margin.Blocks)
	start := w.firstBlock(final)
	for n := range spans {
		spans[n] = series.Range{From: start, To: start.Add(margin.BlockSpan)}
		start = spans[n].To
	}
	return spans
}

// index returns the place of a block, if t has it.
func (t *Tuner) index(span series.Range) (i int, ok bool) {
	back := t.Through.Sub(span.To)
	i = len(t.Blocks) - 1 - int(back/margin.BlockSpan)
	return i, back >= 0 && back%margin.BlockSpan == 0 && i >= 0 && len(t.Sums) == len(t.Blocks)
}

func (w *Workload) checksum(span series.Range) uint32 {
	var data []byte
	for _, s := range w.Signals {
		values := s.Load.Slice(span.From, span.To).Values
		data = slices.Grow(data, 8*len(values))
		for _, v := range values {
			if v >= 0 && !math.IsInf(v, 0) {
				data = binary.LittleEndian.AppendUint64(data, math.Float64bits(v))
			}
		}
	}
	return crc32.ChecksumIEEE(data)
}

// Tune returns a tuner that is up to date, for samples that are final before the given time.
func (t *Tuner) Tune(ctx context.Context, w *Workload, r Record, final time.Time) (*Tuner, error) {
	w = w.until(final)
	w.Signals = measurable(w.Signals)
	next := &Tuner{Settings: w.fingerprint(), Through: w.blockEnd(final)}
	spans, current := w.blocksAt(final), margin.Blocks-t.Outdated(w, final)
	for _, span := range spans[:current] {
		i, _ := t.index(span)
		next.Blocks, next.Sums = append(next.Blocks, t.Blocks[i]), append(next.Sums, t.Sums[i])
	}
	sketch, err := newSketch(w, next.Through.Add(-time.Duration(margin.Blocks-current)*margin.BlockSpan-runIn))
	if err != nil {
		return nil, err
	}
	for _, span := range spans[current:] {
		if err := sketch.record(ctx, span.To.Add(-1)); err != nil {
			return nil, err
		}
		block := replayBlock(w, sketch, w.Autoscaler.WithDefaults(&w.Contract), span.To)
		r.addTo(&block, w.until(span.To), span)
		next.Blocks, next.Sums = append(next.Blocks, block), append(next.Sums, w.checksum(span))
	}
	return next, nil
}

// leastCounted is the share of a block that a record must cover.
const leastCounted = 0.9

// addTo notes in a block how short the real replicas were, and how short the simulated ones are
// under the same floors.
func (r Record) addTo(b *margin.Block, w *Workload, span series.Range) {
	if len(r.Ready.Slice(span.From, span.To).Values) == 0 {
		return
	}
	s := NewSimulation(w, series.Range{From: span.From.Add(-runIn), To: span.To})
	short, counted := w.minutesShort(s.Short(s.Sample(r.Ready)), span)
	if b.Minutes == 0 || counted < leastCounted*b.Minutes {
		return
	}
	b.Real, b.Counted = short, true
	if r.Floors.Slice(span.From, span.To).MeasuredTime().Minutes() >= leastCounted*b.Minutes {
		b.Foretold, _ = w.minutesShort(s.Short(s.React(w.Autoscaler, r.Floors)), span)
		b.Compared = true
	}
}

// minutesShort adds up a part of what [Simulation.Short] returns, and the time for which that is known.
func (w *Workload) minutesShort(ticks series.Series, span series.Range) (short, counted float64) {
	ticks = ticks.Slice(span.From, span.To)
	for i, v := range ticks.Values {
		if !math.IsNaN(v) && !w.excludes(ticks.Time(i)) {
			short, counted = short+v*ticks.Step.Minutes(), counted+ticks.Step.Minutes()
		}
	}
	return short, counted
}

// Tuning returns the margin for the time after t.Through. Its budget also counts what the real
// replicas have done from then up to final, so w and r need no earlier samples.
func (t *Tuner) Tuning(w *Workload, r Record, final time.Time) schedule.Tuning {
	tuning := margin.Choose(w.Contract.Objective, t.Blocks)
	tuning.Through, tuning.Target = t.Through, w.Autoscaler.WithDefaults(&w.Contract).Target
	if since := (series.Range{From: t.Through, To: final}); tuning.Tuned() && len(r.Ready.Slice(since.From, since.To).Values) > 0 {
		s := NewSimulation(w, since)
		short, counted := w.minutesShort(s.Short(s.Sample(r.Ready)), since)
		b, minutes := &tuning.Budget, tuning.Replayed.Minutes()
		b.Spent, b.Counted = b.Spent+short, (b.Counted*minutes+counted)/(minutes+counted)
		b.Allowed *= 1 + counted/minutes
	}
	return tuning
}
