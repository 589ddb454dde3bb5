package evaluate

import (
	"cmp"
	"slices"
	"time"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/forecast/vintage"
	"github.com/floorcast/floorcast/schedule"
)

// A Result is the backtest of one workload. Times are in the workload's zone.
type Result struct {
	Name    string    `json:"name"`
	Input   string    `json:"input,omitempty"` // where the history came from; left for the caller to fill in
	From    time.Time `json:"from"`
	To      time.Time `json:"to"`
	Verdict Verdict   `json:"verdict"`

	Signals []SignalResult `json:"signals"`
	Scaling *Scaling       `json:"scaling,omitempty"` // nil without a capacity

	NotReplayed []string `json:"not_replayed,omitempty"` // inputs of the service that history does not hold
	Notes       []string `json:"notes,omitempty"`        // what else limits the result
	Advice      string   `json:"advice,omitempty"`       // on right-sizing; left for the caller to fill in

	// Charts and Floors are bulky, and a caller with many results may drop them.
	Charts *Charts       `json:"-"`
	Floors series.Series `json:"-"` // in force at the start of each step of the first signal; empty without a capacity
}

// A SignalResult is how well one signal was forecast.
type SignalResult struct {
	Name     string  `json:"name"`
	Capacity float64 `json:"capacity,omitempty"` // the load at which one replica is full; for a queue, messages a second
	Steps    int     `json:"steps"`
	Gaps     int     `json:"gaps"` // steps with no sample, which no score counts
	Scores   []Score `json:"scores"`
	Misses   []Miss  `json:"worst_misses"`

	Forecasts *vintage.Table `json:"-"` // those that were scored, with [Options.KeepForecasts]
}

// A Miss is a step in which load was far above what had been forecast in the ten minutes before.
type Miss struct {
	At       time.Time `json:"at"`
	Load     float64   `json:"load"`
	Forecast float64   `json:"forecast"` // the median
	High     float64   `json:"p99"`
}

// Scaling compares the strategies.
type Scaling struct {
	Kind          schedule.AutoscalerKind `json:"autoscaler"`
	Max           int                     `json:"max"` // 0 for none
	WarmupSeconds float64                 `json:"warmup_seconds"`
	Price         float64                 `json:"price"`
	Queued        bool                    `json:"queued"` // a signal is a queue, so that short also means waiting too long
	Split         time.Time               `json:"split"`  // where the earlier part ends and the later begins

	Trials     []Trial           `json:"strategies"` // one for each strategy
	Objectives []PricedObjective `json:"objectives"`
	Curves     []Curve           `json:"curves"`
	Reality    *Reality          `json:"reality,omitempty"`
	Tomorrow   Tomorrow          `json:"tomorrow"`
}

// Trial returns the chosen trial of a strategy.
func (s *Scaling) Trial(strategy Strategy) Trial {
	return s.Trials[slices.IndexFunc(s.Trials, func(t Trial) bool { return t.Strategy == strategy })]
}

// Reality sets the simulation of today's autoscaler against the real replica count, where both are known.
type Reality struct {
	Real      float64 `json:"mean_real"`
	Simulated float64 `json:"mean_simulated"`
	MAE       float64 `json:"mae"`
}

// Disagrees reports whether the simulation is too far off for a verdict to be trusted. r may be nil.
func (r *Reality) Disagrees() bool { return r != nil && r.MAE > max(1, PoorFit*r.Real) }

// PoorFit is the mean difference between simulated and real replicas, as a share of the real ones,
// above which the workload is likely described wrongly.
const PoorFit = 0.15

// Tomorrow is the floors of the 24 hours after the period, under the contract as it is.
type Tomorrow struct {
	Peak     int       `json:"peak_floor"`
	PeakAt   time.Time `json:"peak_at,omitzero"`
	Warnings []string  `json:"warnings,omitempty"` // a maximum or ceiling that will be met, or why there is no outlook
}

// Charts hold what a report draws.
type Charts struct {
	Forecasts []Band   // for each signal
	Load      WeekGrid // the mean load of the first signal

	// The rest is empty without a capacity.
	Period, CloseUp Timeline      // the second is the hours around today's worst shortage, if there was one
	Short           WeekGrid      // the mean minutes an hour that today's autoscaler was short
	Tomorrow        series.Series // floors
}

// A Band is load beside its forecast of ten minutes before, from p10 to p99.
type Band struct {
	Load, Low, Median, High series.Series
}

// A Timeline is demand and replicas over time, without floors and with the contract's.
type Timeline struct {
	Demand, Floor    series.Series
	Reactive, Floors Course
	Real             series.Series // empty if unknown
}

// A Course is one strategy over time.
type Course struct {
	Ready series.Series
	Short series.Series // 1 where any time in the step was short, else 0
}

// ByGain orders results by what floors gain, most first: by finding, then by money saved,
// replica-hours saved and minutes of shortage avoided.
func ByGain(a, b *Result) int {
	findings := []Finding{Cheaper, Safer, NoUse, TooShort, Unscaled}
	x, y := &a.Verdict, &b.Verdict
	return cmp.Or(
		cmp.Compare(slices.Index(findings, x.Finding), slices.Index(findings, y.Finding)),
		cmp.Compare(max(0, y.MoneySaved), max(0, x.MoneySaved)), cmp.Compare(max(0, y.HoursSaved), max(0, x.HoursSaved)),
		cmp.Compare(y.MinutesAvoided, x.MinutesAvoided),
	)
}

// A Fleet is the verdicts on many workloads, added up.
type Fleet struct {
	Judged  int  `json:"judged"`
	Helped  int  `json:"helped_by_floors"`
	Advised Gain `json:"advised"`        // the net of all the advice
	Alone   Gain `json:"retuning_alone"` // the net of the best advice that needs no floors
}

// SumUp adds up the verdicts of results.
func SumUp(results []*Result) (f Fleet) {
	var today float64 // replica-hours in 30 days
	for _, r := range results {
		v := &r.Verdict
		if v.Advised == "" {
			continue
		}
		if f.Judged++; v.Finding.Helps() {
			f.Helped++
		}
		today += v.HoursToday
		f.Advised.add(v.Gain, today)
		f.Alone.add(v.Alone, today)
	}
	return f
}

func (g *Gain) add(more Gain, today float64) {
	hours := g.HoursSaved + more.HoursSaved
	*g = Gain{share(hours, today), hours, g.MoneySaved + more.MoneySaved, g.MinutesAvoided + more.MinutesAvoided}
}
