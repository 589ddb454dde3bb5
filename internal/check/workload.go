package check

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/schedule"
)

// An inspection is the check of one workload, or one member of a fleet, once its queries have run.
type inspection struct {
	*checker
	w        *config.Workload
	contract schedule.Contract
	answers  *answers
	out      *Workload
	status   schedule.TargetStatus
}

// workload fills in out, and returns the target's baseline.
func (k *checker) workload(ctx context.Context, w *config.Workload, a *answers, tryPermissions bool, out *Workload) int {
	x := inspection{checker: k, w: w, contract: w.Contract(), answers: a, out: out}
	x.target(ctx, tryPermissions)
	if n, ok := a.replicas[w.MemberName()]; ok && out.Running == nil && !math.IsNaN(n) {
		out.Running = new(int(math.Round(n)))
	}
	loads := make([]series.Series, len(w.Signals)) // empty where nothing can be concluded
	for i := range w.Signals {
		if s, ok := x.signal(i); ok && !a.doubted[i] {
			loads[i] = s
		}
	}
	x.guards()
	if x.units(loads) {
		x.outlook(loads)
	}
	return x.status.Baseline
}

func (x *inspection) add(severity Severity, subject, format string, args ...any) {
	x.out.Findings.add(severity, subject, format, args...)
}

const (
	// weekly is the history from which each day of the week has been seen.
	weekly = 7 * day
	// gapShare is the share of missing steps that is worth a warning.
	gapShare = 0.05
)

// signal reports on the history of signal i, and returns it if there is any. In a fleet, members
// come and go, so what would be a problem of one workload is a warning.
func (x *inspection) signal(i int) (series.Series, bool) {
	h, member := x.answers.signals[i], x.w.MemberName()
	if h == nil {
		return series.Series{}, false
	}
	subject, severity := signalSubject(x.w.Signals[i]), problemIf(x.w.ForEach == "")
	s := h.members[member].Trim()
	at, value, ok := s.Last()
	if !ok {
		x.add(severity, subject, "%v", h.last.Missing(member))
		return s, false
	}
	lengths := gaps(s)
	longest := time.Duration(slices.Max(append(lengths, 0))) * s.Step
	x.out.Signals = append(x.out.Signals, Signal{
		Name: x.w.Signals[i].Name, From: s.Start, HistorySeconds: measured(s).Seconds(),
		Gaps: len(lengths), LongestGapSeconds: longest.Seconds(),
		Latest: value, LatestAt: at, Implies: x.contract.Need(i, value), Backlog: x.backlog(i),
	})

	if h.stale(s) {
		x.add(severity, subject, "the newest sample is %s old; check that the metric is still collected, or set empty_is_zero if no samples means no load", span(x.Now.Sub(s.End())))
	}
	switch every, sparse := cadence(s); {
	case sparse:
		// CloudWatch's sum over five minutes would pass for that of one.
		x.add(problemIf(x.config.Sources[x.w.Feed(i).Source].CloudWatch != nil), subject,
			"samples come every %s but the step is %s; set `step: %[1]s`", span(every), span(s.Step))
	case measured(s) < forecast.MinHistory:
		x.add(severity, subject, "too little history: %s, and a forecast needs %s; wait, or seed it with `floorcast import`", span(measured(s)), span(forecast.MinHistory))
	case float64(s.Measured()) < (1-gapShare)*float64(len(s.Values)):
		x.add(Warning, subject, "%.0f%% of the steps have no sample; widen the query's window, or set empty_is_zero if no samples means no load",
			100*(1-float64(s.Measured())/float64(len(s.Values))))
	case s.End().Sub(s.Start) < min(weekly, h.To.Sub(h.From)-staleAfter-2*s.Step):
		x.add(Warning, subject, "%s of history shows no weekly pattern yet; `floorcast serve` keeps what it reads, and `floorcast import` seeds more", span(measured(s)))
	}
	return s, true
}

func (x *inspection) backlog(i int) *float64 {
	values := x.answers.backlogs[i]
	n, found := values[x.w.MemberName()]
	if values == nil {
		return nil
	}
	if math.IsNaN(n) || !found && !x.w.Signals[i].EmptyIsZero {
		x.add(Warning, "backlog of "+x.w.Signals[i].Name, "the query has no single value for this workload; give it one series for each %s", x.w.ForEach)
		return nil
	}
	return &n
}

func (x *inspection) guards() {
	for i, g := range x.w.Guards {
		values, member := x.answers.guards[i], ""
		if g.PerWorkload {
			member = x.w.MemberName()
		}
		switch value := values[member]; {
		case values == nil:
		case math.IsNaN(value):
			x.add(Problem, "guard "+g.Name, "the query has no single value for this workload; give it one series for each %s", x.w.ForEach)
		default:
			x.out.Guards = append(x.out.Guards, Guard{Name: g.Name, Active: value > 0})
		}
	}
}

// outlook warns of each cap that the need will meet in the next 24 hours, or in a later event.
func (x *inspection) outlook(loads []series.Series) {
	if x.contract.Max == 0 && len(x.contract.Ceilings) == 0 && !x.status.Bounded {
		return
	}
	ahead := make([]forecast.Forecast, len(loads))
	for i, s := range loads {
		if len(s.Values) == 0 || x.Now.Sub(s.End()) > retirement {
			continue
		}
		tracker, err := forecast.Fit(x.w.TrackerOptions(i), s)
		if err == nil {
			ahead[i], err = schedule.DayAhead(&x.contract, tracker, x.Now)
		}
		if told := errors.Is(err, forecast.ErrShortHistory) && measured(s) < forecast.MinHistory; err != nil && !told {
			x.add(Warning, signalSubject(x.w.Signals[i]), "no forecast: %v", err)
		}
	}
	for _, warning := range schedule.Outlook(&x.contract, ahead, x.status, x.Now).Warnings {
		x.add(Warning, "ceiling", "%s", warning)
	}
}
