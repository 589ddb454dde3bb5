package forecast

import (
	"fmt"
	"slices"
	"time"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/internal/prose"
)

// A Request asks for quantiles of the steps [From, From + Steps×step).
type Request struct {
	From      time.Time // on the grid, at or after Through, and within MaxHorizon of the last measured sample
	Steps     int
	Quantiles []float64 // each strictly between 0 and 1, in any order

	// Now is when the forecast is made, which is From if it is zero. Nothing that was issued later may count.
	Now time.Time

	// Provisional holds samples at or after Through that are not final. They may raise the
	// forecast and never lower it.
	Provisional series.Series

	// Ordinary asks for the usual load at that time, deaf to the last hours and to events:
	// for outages, glitches and the base of an event.
	Ordinary bool
}

// A Forecast holds quantiles of load. They are finite, not negative and do not cross.
type Forecast struct {
	Start     time.Time
	Step      time.Duration
	Quantiles []float64
	Values    [][]float64 // [quantile][step]
}

// Series returns the quantile at position q of Quantiles. It shares the memory of f.
func (f *Forecast) Series(q int) series.Series {
	return series.Series{Start: f.Start, Step: f.Step, Values: f.Values[q]}
}

// Forecast answers r in dst, whose memory it reuses. It never changes what later calls return.
// A forecast that ends within Reach of Through allocates nothing; a longer one may read History.
func (t *Tracker) Forecast(dst *Forecast, r Request) error {
	if t.fit == nil {
		return t.waiting.shortfall(t.grid, t.through)
	}
	if err := t.checkRequest(r); err != nil {
		return err
	}
	var far table
	if from := t.grid.index(r.From); r.Steps > 0 && from+r.Steps > t.fit.table.end() {
		m := newScratch()
		defer m.release()
		var err error
		if far, err = t.farRows(m, max(from, t.fit.table.end()), from+r.Steps); err != nil {
			return err
		}
	}
	dst.Start, dst.Step = r.From, t.grid.step
	dst.Quantiles = append(dst.Quantiles[:0], r.Quantiles...)
	dst.Values = slices.Grow(dst.Values[:0], len(r.Quantiles))[:len(r.Quantiles)]
	for q := range dst.Values {
		dst.Values[q] = slices.Grow(dst.Values[q][:0], r.Steps)[:r.Steps]
		clear(dst.Values[q])
	}
	t.forecast(dst, far, &r)
	return nil
}

func (t *Tracker) checkRequest(r Request) error {
	for _, q := range r.Quantiles {
		if !(q > 0 && q < 1) {
			return fmt.Errorf("quantile %v must lie between 0 and 1, such as 0.9", q)
		}
	}
	last := t.LastMeasured()
	switch {
	case r.Steps < 0 || r.Steps > t.grid.steps(MaxHorizon):
		return fmt.Errorf("cannot forecast %d steps of %s: the limit is %s", r.Steps, prose.Duration(t.grid.step), prose.Duration(MaxHorizon))
	case r.From.Before(t.Through()):
		return fmt.Errorf("cannot forecast from %s: samples are known up to %s", r.From.Format(time.RFC3339), t.Through().Format(time.RFC3339))
	case r.From.Sub(last) > MaxHorizon:
		return fmt.Errorf("%w: the last sample is from %s, over %s ago; check the source", ErrShortHistory, last.Format(time.RFC3339), prose.Duration(MaxHorizon))
	case !t.grid.holds(r.From):
		return fmt.Errorf("cannot forecast from %s: it lies between the steps of %s", r.From.Format(time.RFC3339), prose.Duration(t.grid.step))
	case len(r.Provisional.Values) > 0:
		return t.checkGrid(r.Provisional)
	}
	return nil
}
