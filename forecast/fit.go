package forecast

import (
	"bytes"
	"encoding/gob"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/floorcast/floorcast/forecast/series"
)

// A fit forecasts the mean of earlier weeks (else days) plus a fading share of the last
// residual, with the quantiles of its own one-step errors.
type fit struct {
	opts *Options
	grid grid
	fitData
}

type fitData struct {
	At, Last int
	Profile  []float64
	Residual float64
	Errors   []float64 // percentiles
	Days     float64
	Skill    Skill
}

func (f *fit) usual(from int, values []float64, i int) float64 {
	for _, period := range []int{f.grid.steps(7 * day), f.grid.steps(day)} {
		var sum, n float64
		for j := i - from - period; j >= 0; j -= period {
			if j < len(values) && !math.IsNaN(values[j]) && !f.grid.touches(f.opts.Events, from+j) {
				sum, n = sum+values[j], n+1
			}
		}
		if n > 0 {
			return sum / n
		}
	}
	return f.Skill.Steady
}

func newFit(o *Options, g grid, from int, values []float64, until int) *fit {
	f := &fit{opts: o, grid: g}
	f.At = from + len(values)
	sorted := slices.DeleteFunc(slices.Clone(values), math.IsNaN)
	slices.Sort(sorted)
	f.Days = float64(len(sorted)) / float64(g.steps(day))
	f.Skill = Skill{Steady: sorted[len(sorted)/2], SteadyHigh: sorted[len(sorted)*98/100], Known: true}
	var errs []float64
	for n, v := range values {
		if !math.IsNaN(v) {
			r := v - f.usual(from, values, from+n)
			errs = append(errs, r-f.Residual)
			f.Skill.Error += math.Abs(r-f.Residual) / float64(len(sorted))
			f.Skill.NaiveError += math.Abs(r) / float64(len(sorted))
			f.Skill.FlatError += math.Abs(v-f.Skill.Steady) / float64(len(sorted))
			f.Residual, f.Last = f.Residual+(r-f.Residual)/2, from+n
		}
	}
	slices.Sort(errs)
	for p := range 100 {
		f.Errors = append(f.Errors, stat.Quantile((float64(p)+0.5)/100, stat.Empirical, errs, nil))
	}
	for i := f.At; i < until; i++ {
		f.Profile = append(f.Profile, f.usual(from, values, i))
	}
	return f
}

func (f *fit) observe(i int, v float64) {
	if !math.IsNaN(v) {
		f.Residual, f.Last = f.Residual+(v-f.Profile[i-f.At]-f.Residual)/2, i
	}
}

func (f *fit) lastMeasured() int { return f.Last }
func (f *fit) skill() Skill      { return f.Skill }
func (f *fit) basis() Basis {
	return Basis{Model: WeeklyAverage, FittedAt: f.grid.time(f.At), Days: f.Days, Seasons: []string{"week"}}
}

func (t *Tracker) farProfiles(from, to int) ([]float64, error) {
	if to <= t.fit.At+len(t.fit.Profile) {
		return t.fit.Profile[from-t.fit.At:], nil
	}
	start, values, err := t.window(series.Series{}, t.through, t.through)
	var far []float64
	for i := from; i < to; i++ {
		far = append(far, t.fit.usual(start, values, i))
	}
	return far, err
}

func (t *Tracker) raise(dst *Forecast, from int, usual []float64, r Request) {
	f := t.fit
	residual := f.Residual
	if at, v, ok := r.Provisional.Last(); ok && t.grid.index(at) >= t.through && t.grid.index(at)-f.At < len(f.Profile) {
		residual = max(residual, v-f.Profile[t.grid.index(at)-f.At])
	}
	if r.Ordinary {
		residual = 0
	}
	for q, level := range dst.Quantiles {
		for n := range r.Steps {
			fade := math.Exp2(-float64(from+n-f.Last) * t.grid.step.Hours() / 3)
			dst.Values[q][n] = max(0, usual[n]+fade*residual+f.Errors[int(level*100)])
		}
	}
}

type saved struct {
	Fingerprint       uint64
	Grid              series.Series
	Started           bool
	Boundary, Through int
	Waiting           tally
	Fit               *fitData
}

// MarshalBinary returns the state of t, as a cache that may be thrown away.
func (t *Tracker) MarshalBinary() ([]byte, error) {
	s := saved{t.opts.fingerprint(), series.Series{Start: t.grid.time(0)}, t.started, t.boundary, t.through, t.waiting, nil}
	if t.fit != nil {
		s.Fit = &t.fit.fitData
	}
	var b bytes.Buffer
	err := gob.NewEncoder(&b).Encode(s)
	return b.Bytes(), err
}

// UnmarshalBinary restores what MarshalBinary returned, into a tracker with the same Options.
func (t *Tracker) UnmarshalBinary(data []byte) error {
	var s saved
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&s); err != nil {
		return err
	}
	if s.Fingerprint != t.opts.fingerprint() {
		return errors.New("the saved tracker has other options")
	}
	t.grid, t.started, t.boundary, t.through, t.waiting, t.fit = gridThrough(s.Grid.Start, t.opts.Step), s.Started, s.Boundary, s.Through, s.Waiting, nil
	if s.Fit != nil {
		t.fit = &fit{&t.opts, t.grid, *s.Fit}
	}
	return nil
}
