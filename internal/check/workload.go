package check

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/prose"
	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/demand"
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
	if out.Running != nil {
		x.status.Replicas = *out.Running
	}
	loads := make([]series.Series, len(w.Signals)) // empty where nothing can be concluded
	ahead := make([]schedule.DayAhead, len(w.Signals))
	for i := range w.Signals {
		if s, ok := x.signal(i); ok && !a.doubted[i] {
			loads[i], ahead[i] = s, x.follow(i, s)
		}
	}
	x.guards()
	if x.units(loads) {
		for _, warning := range schedule.Outlook(&x.contract, ahead, schedule.State{}, nil, x.status, x.Now).Warnings {
			x.add(Warning, "ceiling", "%s", warning)
		}
	}
	return x.status.Baseline
}

func (x *inspection) add(severity Severity, subject, format string, args ...any) {
	x.out.Findings.add(severity, subject, format, args...)
}

const (
	day  = 24 * time.Hour
	week = 7 * day
	// gapShare is the share of missing steps that is worth a warning.
	gapShare = 0.05
)

// severity is that of what would make the service fail this workload. In a fleet, members come and
// go, so it is only a warning.
func (x *inspection) severity() Severity { return problemIf(x.w.ForEach == "") }

// signal describes the history of signal i, and returns it if there is any.
func (x *inspection) signal(i int) (series.Series, bool) {
	h, member := x.answers.signals[i], x.w.MemberName()
	if h == nil {
		return series.Series{}, false
	}
	s, err := h.Load(member)
	if err != nil {
		x.add(x.severity(), signalSubject(x.w.Signals[i]), "%v", err)
		return s, false
	}
	for _, note := range h.Notes(member) {
		x.add(Warning, signalSubject(x.w.Signals[i]), "%s", note)
	}
	at, value, _ := demand.WithoutOutliers(s).Last()
	lengths := s.Gaps()
	longest := time.Duration(slices.Max(append(lengths, 0))) * s.Step
	x.out.Signals = append(x.out.Signals, Signal{
		Name: x.w.Signals[i].Name, From: s.Start, HistorySeconds: s.MeasuredTime().Seconds(),
		Gaps: len(lengths), LongestGapSeconds: longest.Seconds(),
		Latest: value, LatestAt: at, Implies: x.contract.Need(i, value), Backlog: x.backlog(i),
	})
	return s, true
}

// remedies go with the reasons whose own words say what the floor does, and not what a person can do.
var remedies = map[schedule.ReasonKind]string{
	schedule.ReasonStale: "; check that the metric is still collected, or raise the source's settle if it is always this late",
}

// follow takes signal i down the service's own path, reports what that finds wrong with it, and
// returns the coming day.
func (x *inspection) follow(i int, load series.Series) schedule.DayAhead {
	h, subject := x.answers.signals[i], signalSubject(x.w.Signals[i])
	m := h.Member(x.w.MemberName())
	follower, err := demand.New(x.w.TrackerOptions(i), func(from, to time.Time) (series.Series, error) { return load.Slice(from, to), nil })
	if err == nil {
		follower.Unstored = true
		follower.Prefer(x.outside(i, load))
		err = follower.Advance(m.Final, load)
	}
	if err != nil {
		x.add(Problem, subject, "%v", err)
		return schedule.DayAhead{}
	}
	reading := demand.Reading{Recent: m.Recent, Settle: m.Settle}
	var in schedule.SignalInput
	follower.Input(&in, &x.contract, reading, &x.status, x.Now)
	sound := true
	for _, note := range in.Notes {
		// A poor forecast is a matter for the backtest, which says what it costs.
		if kind, alerts := note.Alert(); alerts && (kind != schedule.AlertPoorForecast || note.Kind == schedule.ReasonOwnModel) {
			severity := Warning
			if kind.Failing() {
				severity = x.severity()
			}
			x.add(severity, subject, "%s%s", note, remedies[note.Kind])
			sound = false
		}
	}
	switch missing := 1 - float64(load.Measured())/float64(len(load.Values)); {
	case !sound:
	case missing > gapShare:
		x.add(Warning, subject, "%.0f%% of the steps have no sample; widen the query's window, or set empty_is_zero if no samples means no load", 100*missing)
	case load.End().Sub(load.Start) < min(week, h.Range.To.Sub(h.Range.From)-time.Hour):
		x.add(Warning, subject, "%s of history shows no weekly pattern yet; `floorcast serve` keeps what it reads, and `floorcast import` seeds more", prose.Span(load.MeasuredTime()))
	}
	return follower.DayAhead(&x.contract, reading, x.Now)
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
