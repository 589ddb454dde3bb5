package ingest

import (
	"math"
	"time"

	"github.com/prometheus/common/model"

	"github.com/floorcast/floorcast/forecast/series"
)

// Limits on one reply. A [Reader] answers a breach by asking for a shorter span.
const (
	MaxSeries = 100_000
	MaxCells  = 8_000_000 // series × steps
)

// Marks that a [Labelled] series may hold in place of a value.
var (
	NotFinite = math.Inf(1)  // the source gave NaN or an infinity
	Withheld  = math.Inf(-1) // the source gave a value that is known to be too low
)

// A Sink takes the series of a reply as it is decoded. For each it returns the function that takes
// that series' samples. The same labels may come more than once, and the sink may keep them.
type Sink func(labels map[string]string) (add func(unixMilli int64, value float64), err error)

// A Grid collects the samples of one reply into regular series.
type Grid struct {
	span   series.Range
	step   time.Duration
	series []Labelled
	index  map[uint64]int // into series, by the signature of the labels
	fault  *Error
}

// NewGrid returns an empty grid over [from, to).
func NewGrid(from, to time.Time, step time.Duration) *Grid {
	return &Grid{span: series.Range{From: from, To: to}, step: step, index: map[uint64]int{}}
}

// Sink is a [Sink] for samples that are stamped with the start of their step. It ignores those
// outside the grid's span.
func (g *Grid) Sink(labels map[string]string) (func(int64, float64), error) {
	signature := model.LabelsToSignature(labels)
	i, known := g.index[signature]
	if !known {
		i = len(g.series)
		if steps := int(g.span.To.Sub(g.span.From) / g.step); i >= MaxSeries || (i+1)*steps > MaxCells {
			return nil, Errorf(ErrTooLarge, "over %d series of %d steps; a reply may hold %d series and %d samples", i, steps, MaxSeries, MaxCells)
		}
		g.index[signature] = i
		g.series = append(g.series, Labelled{labels, series.Missing(g.span.From, g.span.To, g.step)})
	}
	values, from, to, step := g.series[i].Values, g.span.From.UnixMilli(), g.span.To.UnixMilli(), g.step.Milliseconds()
	return func(at int64, value float64) {
		if at < from || at >= to {
			return
		}
		k := (at - from) / step
		switch {
		case from+k*step != at:
			g.fault = Errorf(ErrBadQuery, "a sample at %s is not on the %s grid", time.UnixMilli(at).UTC().Format(time.RFC3339Nano), g.step).
				WithRemedy("make the query give one value for each step")
		case !math.IsNaN(values[k]):
			g.fault = Errorf(ErrSeveralSeries, "one series has several values for the same step")
		case math.IsNaN(value) || math.IsInf(value, 0):
			values[k] = NotFinite
		default:
			values[k] = value
		}
	}, nil
}

// Series returns what was collected, or an error if the samples did not fit the grid.
func (g *Grid) Series() ([]Labelled, error) {
	if g.fault != nil {
		return nil, g.fault
	}
	return g.series, nil
}
