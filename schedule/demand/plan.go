package demand

import (
	"math"
	"time"

	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/forecast/peak"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/schedule"
)

const day = 24 * time.Hour

// Input fills in, apart from its backlog, with what a decision at now needs of the signal: the
// forecast after the rules for events and for load that cannot be trusted, and the signal's problems.
// Of the target it uses the scale-up limits and the replicas. A nil follower has no forecast.
// Input reuses the memory of in, and keeps nothing from earlier calls.
func (f *Follower) Input(in *schedule.SignalInput, c *schedule.Contract, r Reading, target *schedule.TargetStatus, now time.Time) {
	*in = schedule.SignalInput{Backlog: in.Backlog, Failure: r.Failure, Later: in.Later[:0], Notes: in.Notes[:0]}
	if f == nil {
		return
	}
	horizon := c.Lead
	if len(target.ScaleUp) > 0 {
		horizon += schedule.LongestRamp
	}
	p := plan{workspace: &f.work, in: in, contract: c, forecaster: f.forecaster, now: now}
	if !f.plan(&p, r, horizon) {
		return
	}
	for n, top := p.leadSteps, in.Peak; n < len(p.live.Values[0]); n++ {
		if higher := top.AtLeast(at(&p.live, n)); higher != top {
			top = higher
			in.Later = append(in.Later, schedule.LaterPeak{After: timeOf(&p.live, n).Sub(now.Add(c.Lead)), Peak: top})
		}
	}
	p.notePerReplica(target)
}

// DayAhead returns what [schedule.Outlook] takes for the signal: the load that [Follower.Input] plans
// for, under the same rules, for a day and a lead from now. It may read history.
func (f *Follower) DayAhead(c *schedule.Contract, r Reading, now time.Time) schedule.DayAhead {
	if f == nil {
		return schedule.DayAhead{}
	}
	p := plan{workspace: &workspace{}, in: &schedule.SignalInput{}, contract: c, forecaster: f.forecaster, now: now}
	if !f.plan(&p, r, day+c.Lead) {
		return schedule.DayAhead{Knowledge: p.in.Knowledge}
	}
	ahead := schedule.DayAhead{Knowledge: p.in.Knowledge, Load: p.live, Usual: p.in.Estimate.Usual}
	for _, e := range c.LaterEvents(now) {
		ahead.Events = append(ahead.Events, f.eventPeak(c, e, now))
	}
	return ahead
}

// A workspace holds the forecasts of one plan, each with the median and then the bad case.
type workspace struct {
	live, ordinary forecast.Forecast // live becomes the load to plan for
	quantiles      [3]float64        // the ordinary forecast has a low one too
	leadSteps      int
	model          peak.Model
}

// A plan is the load to plan for, in the making.
type plan struct {
	*workspace
	in         *schedule.SignalInput
	contract   *schedule.Contract
	forecaster forecast.Forecaster
	recent     series.Series
	now        time.Time
	stale      bool
	outside    bool // the whole lead is another program's forecast
	shift      shift
}

func (p *plan) note(r schedule.Reason) { p.in.Notes = append(p.in.Notes, r) }

// plan leaves the load to plan for in p.live, or reports that there is none.
func (f *Follower) plan(p *plan, r Reading, horizon time.Duration) bool {
	in, step := p.in, f.forecaster.Step()
	if f.forecaster.Through().IsZero() {
		return false
	}
	p.recent = r.Recent.Slice(p.now.Add(-max(RecentSpan, 3*step)), p.now)
	f.dropAbsurd(p)
	in.Measured = f.forecaster.LastMeasured()
	if i := newest(p.recent.Values); i >= 0 && p.recent.Time(i+1).After(in.Measured) {
		in.Measured = p.recent.Time(i + 1)
	}
	age := p.now.Sub(in.Measured)
	stale := !in.Measured.IsZero() && age > Patience(r.Settle, step)
	if stale && age > schedule.StaleLimit {
		in.Knowledge = schedule.Expired
		p.note(schedule.Reason{Kind: schedule.ReasonExpired, Time: in.Measured})
		return false
	}
	if f.shape.cadence > 0 {
		p.note(schedule.Reason{Kind: schedule.ReasonCoarse, Value: f.shape.cadence.Seconds()})
	}

	err := ErrCounter
	if !f.counts() {
		err = p.forecast(horizon)
	}
	if err != nil {
		p.note(schedule.Reason{Kind: schedule.ReasonNoForecast, Detail: err.Error()})
		return false
	}
	in.Knowledge = schedule.Forecasted
	if stale {
		p.note(schedule.Reason{Kind: schedule.ReasonStale, Time: in.Measured})
	}
	f.findShift(p.recent)
	p.stale, p.shift = stale, f.shape.shift
	f.noteOutside(p)
	trusted := p.fallBack()
	f.noteShape(p)
	p.capAtSurge()
	p.holdSurge()
	f.applyEvents(p)
	in.Peak = peakOf(&p.live, p.leadSteps)
	if !p.contract.SizedByHand() {
		f.estimate(p, trusted && !p.outside)
	}
	p.foresee()
	return true
}

func (p *plan) forecast(horizon time.Duration) error {
	through := p.forecaster.Through()
	grid := series.Series{Start: through, Step: p.forecaster.Step()}
	first := max(0, grid.Index(p.now))
	stepsTo := func(d time.Duration) int { return max(1, grid.Index(p.now.Add(d-1))+1-first) }
	p.leadSteps = stepsTo(p.contract.Lead)
	p.quantiles = [3]float64{0.5, p.contract.BadCase(), lowQuantile}

	r := forecast.Request{From: grid.Time(first), Now: p.now, Steps: stepsTo(horizon), Quantiles: p.quantiles[:], Ordinary: true}
	if err := p.forecaster.Forecast(&p.ordinary, r); err != nil {
		return err
	}
	r.Quantiles, r.Ordinary, r.Provisional = p.quantiles[:2], false, p.recent.Slice(through, p.now)
	return p.forecaster.Forecast(&p.live, r)
}

func at(f *forecast.Forecast, n int) schedule.Peak {
	return schedule.Peak{Expected: f.Values[0][n], High: f.Values[1][n]}
}

func timeOf(f *forecast.Forecast, n int) time.Time { return f.Start.Add(time.Duration(n) * f.Step) }

func peakOf(f *forecast.Forecast, steps int) schedule.Peak {
	return schedule.Peak{Expected: series.Highest(f.Values[0][:steps]), High: series.Highest(f.Values[1][:steps])}
}

// measured reports whether v can be load; the forecaster takes anything else for a gap.
func measured(v float64) bool { return v >= 0 && v <= math.MaxFloat64 }

// newest returns the index of the last measured value, or -1.
func newest(values []float64) int {
	i := len(values) - 1
	for i >= 0 && !measured(values[i]) {
		i--
	}
	return i
}
