package forecast

import (
	"fmt"
	"math"
	"time"

	"github.com/floorcast/floorcast/forecast/series"
)

// Skill compares recent forecasts with two simple ones. Errors are mean absolute errors about
// 10 minutes ahead, over the last day or two, in the units of the load.
type Skill struct {
	Error        float64 `json:"error"`
	NaiveError   float64 `json:"naive_error"`   // of seasonal naive: the load a week earlier, else a day
	FlatError    float64 `json:"flat_error"`    // of always forecasting Steady
	Steady       float64 `json:"steady"`        // the median load of the three days before the last training
	SteadyHigh   float64 `json:"steady_high"`   // their 98th percentile
	SeasonalHigh float64 `json:"seasonal_high"` // the mean of what the higher days reach at each time of day
	Known        bool    `json:"known"`         // false until enough forecasts have been scored
}

// String compares the error with seasonal naive's.
func (s Skill) String() string {
	switch {
	case !s.Known:
		return "recent error is not known yet"
	case s.NaiveError <= 1e-5*s.SteadyHigh:
		return fmt.Sprintf("recent error is %.3g, and seasonal naive has none", s.Error)
	}
	return fmt.Sprintf("recent error is %.3g, %.0f%% of seasonal naive's", s.Error, 100*s.Error/s.NaiveError)
}

// Skill returns the recent errors. It takes constant time.
func (t *Tracker) Skill() Skill {
	if t.fit == nil {
		return Skill{}
	}
	r := &t.fit.Record
	s := Skill{Steady: r.Steady, SteadyHigh: r.SteadyHigh, Known: r.Scored >= enoughScored}
	if r.Weight > 0 {
		s.Error, s.NaiveError, s.FlatError = r.Error/r.Weight, r.NaiveError/r.Weight, r.FlatError/r.Weight
		s.SeasonalHigh = r.High / r.Weight
	}
	return s
}

const (
	skillHorizon  = 10 * time.Minute
	skillHalfLife = day
	enoughScored  = 12
	maxPending    = 32 // steps ahead, which is less than skillHorizon at steps of a few seconds
)

// A record keeps score of the forecasts of one knot.
type record struct {
	Knot                         int32
	Scored                       int32
	Weight                       float64 // the sum of the weights in the next four sums
	Error, NaiveError, FlatError float64
	High                         float64
	Steady, SteadyHigh           float64
	Pending                      [maxPending]struct {
		Step int64
		Z    float32
	}
}

// scale multiplies the weights of the scores so far.
func (r *record) scale(by float64) {
	for _, sum := range []*float64{&r.Weight, &r.Error, &r.NaiveError, &r.FlatError, &r.High} {
		*sum *= by
	}
}

// skillKnot returns the last of the horizons that is within skillHorizon, else the first.
func skillKnot(g grid, horizons []int) (k int) {
	for k < len(horizons)-2 && horizons[k+1] <= min(maxPending, int((skillHorizon+skillHorizon/2)/g.step)) {
		k++
	}
	return k
}

// addScore scores one forecast of y. A glitch counts as no more than the highest usual load.
func (f *fit) addScore(weight, y float64, z float32, r *row) {
	rec := &f.Record
	limit := max(f.Unit.load(f.Ceiling), float64(f.Unit))
	rec.Scored++
	rec.Weight += weight
	rec.Error += weight * min(limit, math.Abs(y-f.Unit.load(z)))
	rec.NaiveError += weight * min(limit, math.Abs(y-f.Unit.load(r.Naive)))
	rec.FlatError += weight * min(limit, math.Abs(y-rec.Steady))
	rec.High += weight * f.Unit.load(r.High)
}

// skillWeight returns the weight of a score at step i. Later scores weigh more, where an
// exponential average would fade the earlier ones.
func (f *fit) skillWeight(i int) float64 {
	return math.Exp2(float64(i-int(f.At)) / float64(f.grid.steps(skillHalfLife)))
}

// score compares the sample y of step i with the forecast that was noted for it.
func (f *fit) score(i int, y float64, r *row) {
	if p := f.Record.Pending[mod(i, maxPending)]; p.Step == int64(i) && i != 0 {
		f.addScore(f.skillWeight(i), y, p.Z, r)
	}
}

// notePending notes the forecast from step i, to be scored when its sample comes.
func (f *fit) notePending(i int) {
	k := &f.knots[f.Record.Knot]
	if target := i + int(k.Horizon); target < f.table.end() {
		entry := &f.Record.Pending[mod(target, maxPending)]
		entry.Step, entry.Z = int64(target), f.expect(k, &f.State, target)
	}
}

// startRecord scores the forecasts that were tried in training for knot k, whose errors are e.
func (t *trainer) startRecord(k int, e []float32) {
	f, rec := t.f, &t.f.Record
	recent := sample(t.usual[max(0, len(t.usual)-f.grid.steps(3*day)):], 500, measured)
	rec.Knot = int32(k)
	percentile := func(p int) float64 { return roundLoad(f.Unit.load(float32(series.Rank(recent, len(recent)*p/100)))) }
	rec.Steady, rec.SteadyHigh = percentile(50), percentile(98)
	oldest := len(t.usual) - f.grid.steps(4*skillHalfLife)
	for o, miss := range e {
		if n := int(t.target[o]); t.weight[o] > 0 && n >= oldest {
			z := t.usual[n]
			f.addScore(f.skillWeight(t.table.from+n)/float64(t.origins[o].chance), f.Unit.load(z), z-miss, &t.table.rows[n])
		}
	}
}
