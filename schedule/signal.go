package schedule

import (
	"math"
	"slices"
	"time"

	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/forecast/series"
)

const (
	// RecentSpan is how much of the newest load [SignalInput.Update] wants to see.
	RecentSpan = 3 * time.Hour
	// StaleLimit is how long after its last sample a signal's seasonal forecast is followed.
	StaleLimit = 7 * day
	// staleAfter is the least silence that counts as a failure of the source.
	staleAfter = 5 * time.Minute
)

// A SignalInput is all that [Decide] needs of one signal, in the units of its load. It depends
// on the contract's lead, quantile and events, and on nothing else in it, so a backtest can
// [SignalInput.Clone] it once and decide with many capacities, utilizations and bounds.
// The zero value has no forecast.
type SignalInput struct {
	// The caller sets these three; Update leaves them alone.
	Backlog float64       // messages waiting, for a queue; NaN if not known
	Failure string        // why the latest read of the source failed; empty if it did not
	Settle  time.Duration // how late the source's samples may be without anything being wrong

	Knowledge Knowledge
	Peak      Peak        // over the lead
	Later     []LaterPeak // each new high after the lead, if the target limits its scale-up rate
	Notes     []Reason    // why Peak is not simply the live forecast
	Measured  time.Time   // the end of the newest sample

	work *workspace
}

// Knowledge says what is known of a signal's coming load.
type Knowledge int8

// The degrees of knowledge.
const (
	NoForecast Knowledge = iota // the floor stays where it is
	Forecasted                  // Peak holds
	Expired                     // data stopped over StaleLimit ago, and the signal needs nothing
)

// A Peak is the highest median, and the highest bad case, over some steps.
type Peak struct{ Expected, High float64 }

func (p Peak) atLeast(q Peak) Peak  { return Peak{max(p.Expected, q.Expected), max(p.High, q.High)} }
func (p Peak) atMost(q Peak) Peak   { return Peak{min(p.Expected, q.Expected), min(p.High, q.High)} }
func (p Peak) times(k float64) Peak { return Peak{k * p.Expected, k * p.High} }

// A LaterPeak is the peak up to a step that begins some time After the lead ends.
type LaterPeak struct {
	After time.Duration
	Peak  Peak
}

// Clone returns a copy that later updates do not change.
func (in *SignalInput) Clone() SignalInput {
	out := *in
	out.Later, out.Notes, out.work = nil, nil, nil
	out.Later, out.Notes = append(out.Later, in.Later...), append(out.Notes, in.Notes...)
	return out
}

// TrackerReach returns the [forecast.Options.Reach] with which [SignalInput.Update] reads no history.
func (c *Contract) TrackerReach() time.Duration { return c.Lead + time.Hour }

// Update forecasts the signal from now, and applies the rules for events and for load or
// forecasts that cannot be trusted. recent holds the samples of the last [RecentSpan], on the
// tracker's grid; those from t.Through() on are provisional. scaleUp is the target's. The tracker
// may be nil, which is no forecast. Update keeps nothing from earlier calls but its buffers.
func (in *SignalInput) Update(c *Contract, t *forecast.Tracker, recent series.Series, scaleUp []RiseLimit, now time.Time) {
	horizon := c.Lead
	if len(scaleUp) > 0 {
		horizon += longestRamp
	}
	if !in.plan(c, t, recent, now, horizon) {
		return
	}
	f, end := &in.work.live, now.Add(c.Lead)
	n := in.work.leadSteps
	in.Peak = peakOf(f, n)
	for peak := in.Peak; n < len(f.Values[0]); n++ {
		if higher := peak.atLeast(at(f, n)); higher != peak {
			peak = higher
			in.Later = append(in.Later, LaterPeak{timeOf(f, n).Sub(end), peak})
		}
	}
}

// A workspace holds the forecasts of one update, each with the median and then the bad case.
type workspace struct {
	live, ordinary forecast.Forecast // live becomes the load to plan for
	quantiles      [3]float64        // the ordinary forecast has a low one too
	leadSteps      int
}

// plan leaves the load to plan for in in.work.live, or reports that there is none.
func (in *SignalInput) plan(c *Contract, t *forecast.Tracker, recent series.Series, now time.Time, horizon time.Duration) bool {
	in.Knowledge, in.Peak, in.Later, in.Notes, in.Measured = NoForecast, Peak{}, in.Later[:0], in.Notes[:0], time.Time{}
	if t == nil || t.Through().IsZero() {
		return false
	}
	step := t.Step()
	recent = recent.Slice(now.Add(-max(RecentSpan, 3*step)), now)
	in.Measured = t.LastMeasured()
	if i := newest(recent.Values); i >= 0 && recent.Time(i+1).After(in.Measured) {
		in.Measured = recent.Time(i + 1)
	}
	age := now.Sub(in.Measured)
	stale := !in.Measured.IsZero() && age > max(staleAfter, in.Settle+2*step)
	if stale && age > StaleLimit {
		in.Knowledge = Expired
		in.note(Reason{Kind: ReasonExpired, Time: in.Measured})
		return false
	}

	if in.work == nil {
		in.work = &workspace{}
	}
	w := in.work
	if err := w.fetch(c, t, recent, now, horizon); err != nil {
		in.note(Reason{Kind: ReasonNoForecast, Detail: err.Error()})
		return false
	}
	in.Knowledge = Forecasted
	if stale {
		in.note(Reason{Kind: ReasonStale, Time: in.Measured})
	}
	in.distrust(c, t, recent, now, stale)
	in.applyEvents(c, now)
	return true
}

func (in *SignalInput) note(r Reason) { in.Notes = append(in.Notes, r) }

func (w *workspace) fetch(c *Contract, t *forecast.Tracker, recent series.Series, now time.Time, horizon time.Duration) error {
	grid := series.Series{Start: t.Through(), Step: t.Step()}
	first := max(0, grid.Index(now))
	stepsTo := func(d time.Duration) int { return max(1, grid.Index(now.Add(d-1))+1-first) }
	w.leadSteps = stepsTo(min(c.Lead, horizon))
	w.quantiles = [3]float64{0.5, c.Quantile, lowQuantile}

	r := forecast.Request{From: grid.Time(first), Steps: stepsTo(horizon), Quantiles: w.quantiles[:], Ordinary: true}
	if err := t.Forecast(&w.ordinary, r); err != nil {
		return err
	}
	r.Quantiles, r.Ordinary, r.Provisional = w.quantiles[:2], false, recent.Slice(t.Through(), now)
	return t.Forecast(&w.live, r)
}

// applyEvents takes the larger of the live forecast and a multiple of the ordinary one. The
// live one already shows an event that has begun, so their product would count it twice.
func (in *SignalInput) applyEvents(c *Contract, now time.Time) {
	w := in.work
	for i := range c.Events {
		e := &c.Events[i]
		if e.Multiplier == 0 || !now.Before(e.To) {
			continue
		}
		from := max(0, w.live.Series(0).Index(e.From))
		if from < w.leadSteps {
			in.note(Reason{Kind: ReasonMultiplied, Detail: e.Name, Value: e.Multiplier})
		}
		for n := from; n < len(w.live.Values[0]) && timeOf(&w.live, n).Before(e.To); n++ {
			set(&w.live, n, at(&w.live, n).atLeast(at(&w.ordinary, n).times(e.Multiplier)))
		}
	}
}

func at(f *forecast.Forecast, n int) Peak { return Peak{f.Values[0][n], f.Values[1][n]} }

func set(f *forecast.Forecast, n int, p Peak) { f.Values[0][n], f.Values[1][n] = p.Expected, p.High }

func timeOf(f *forecast.Forecast, n int) time.Time { return f.Start.Add(time.Duration(n) * f.Step) }

func peakOf(f *forecast.Forecast, steps int) Peak {
	return Peak{slices.Max(f.Values[0][:steps]), slices.Max(f.Values[1][:steps])}
}

// measured reports whether v can be load; the tracker takes anything else for a gap.
func measured(v float64) bool { return v >= 0 && v <= math.MaxFloat64 }

// newest returns the index of the last measured value, or -1.
func newest(values []float64) int {
	i := len(values) - 1
	for i >= 0 && !measured(values[i]) {
		i--
	}
	return i
}
