package check

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/floorcast/floorcast/ingest"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/prose"
	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/demand"
)

// answers holds what the queries of one workload, or of a whole fleet, returned. What could not be
// read is nil, and has been reported.
type answers struct {
	signals  []*history
	doubted  []bool              // the signal's values are known not to be load, so nothing is concluded from them
	gauges   map[string]*history // of outside forecasts, by the ID of their feed
	backlogs []map[string]float64
	guards   []map[string]float64
	replicas map[string]float64
}

// members returns the label values of a fleet, in order.
func (a *answers) members(now time.Time) []string {
	values := map[string]bool{}
	for _, h := range a.signals {
		if h == nil {
			continue
		}
		for value, stamps := range h.Members() {
			if now.Sub(stamps.To) < schedule.StaleLimit && !h.Fleeting(value) {
				values[value] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(values))
}

// current reports whether some signal of member is still being measured.
func (a *answers) current(member string, now time.Time) bool {
	return slices.ContainsFunc(a.signals, func(h *history) bool {
		if h == nil {
			return false
		}
		m := h.Member(member)
		return now.Sub(m.Last.Add(h.step)) <= demand.Patience(m.Settle, h.step)
	})
}

// ask runs every query of w, and reports what is wrong with the queries themselves.
func (k *checker) ask(ctx context.Context, w *config.Workload, findings *Findings) *answers {
	n := len(w.Signals)
	a := &answers{signals: make([]*history, n), doubted: make([]bool, n), backlogs: make([]map[string]float64, n), gauges: map[string]*history{}}
	for i, s := range w.Signals {
		a.signals[i], a.doubted[i] = k.askSignal(ctx, w, i, findings)
		k.askGauges(ctx, w, i, a, findings)
		if feed, ok := w.BacklogFeed(i); ok {
			a.backlogs[i] = k.askLatest(ctx, feed, "backlog of "+s.Name, findings)
		}
	}
	for i, g := range w.Guards {
		a.guards = append(a.guards, k.askLatest(ctx, w.GuardFeed(i), "guard "+g.Name, findings))
	}
	if feed, ok := w.ReplicasFeed(); ok {
		a.replicas = k.askLatest(ctx, feed, "replicas", findings)
	}
	return a
}

// lint returns the advice on a feed's text, and whether to run it.
func (k *checker) lint(feed config.Feed, subject string, findings *Findings) (advice []ingest.Advice, run bool) {
	reader := k.sources[feed.Source].Reader
	if reader == nil {
		return nil, false
	}
	advice, err := reader.Lint(feed.Query)
	if err != nil {
		findings.add(Problem, subject, "%v", err)
	}
	return advice, err == nil && !k.Offline
}

func (k *checker) askLatest(ctx context.Context, feed config.Feed, subject string, findings *Findings) map[string]float64 {
	if _, run := k.lint(feed, subject, findings); !run {
		return nil
	}
	got := k.feeds.latest(ctx, feed)
	if got.err != nil {
		findings.add(Problem, subject, "%v", got.err)
	}
	return got.values
}

func signalSubject(s config.Signal) string { return "signal " + s.Name }

func (k *checker) askSignal(ctx context.Context, w *config.Workload, i int, findings *Findings) (h *history, doubted bool) {
	subject := signalSubject(w.Signals[i])
	advice, run := k.lint(w.Feed(i), subject, findings)
	if run {
		h = k.feeds.history(ctx, w.Feed(i), w.History)
		if h = usable(h, subject, findings); h != nil {
			advice = weighCounter(advice, h, k.counterFix(w.Feed(i)))
		}
	}
	for _, a := range advice {
		findings.add(problemIf(a.Wrong), subject, "%s; %s", a.Cause, a.Fix)
		doubted = doubted || a.Wrong
	}
	return h, doubted
}

// usable reports how the reading of h went, and returns h if it has any sample.
func usable(h *history, subject string, findings *Findings) *history {
	switch {
	case h.err != nil:
		findings.add(Problem, subject, "%v", h.err)
		return nil
	case h.Cut:
		findings.add(Warning, subject, "the fleet is large, so only its last %s were read; history, gaps and ceilings are judged on those", prose.Span(h.Range.To.Sub(h.Range.From)))
	}
	if left := h.Len() - len(h.names); left > len(h.names) {
		findings.add(Warning, subject, "%d of the %d series stopped within a day, and are left out; if the label names a pod or an instance, use one that names the workload", left, h.Len())
	}
	for _, warning := range h.Warnings {
		findings.add(Warning, subject, "%s", warning)
	}
	return h
}

func (k *checker) counterFix(feed config.Feed) string {
	switch source := k.config.Sources[feed.Source]; {
	case source.Prometheus != nil:
		return "take the rate of each series before the sum, as in sum(rate(METRIC[2m]))"
	case source.InfluxDB != nil:
		return "take each host's derivative before the sum, as in the Telegraf queries of docs/sources.md"
	}
	return "use a metric that counts what happened in each period"
}

// weighCounter lets the data decide whether a query is a raw counter. Either a name like a
// counter's or most of a day of rising settles it: a morning's ramp rises too.
func weighCounter(advice []ingest.Advice, h *history, fix string) []ingest.Advice {
	rising, long := 0, false
	for _, name := range h.names {
		if s, _ := h.Load(name); demand.OnlyRises(s) {
			rising++
			long = long || demand.IsCounter(s)
		}
	}
	named := slices.IndexFunc(advice, func(a ingest.Advice) bool { return a.IfCounter })
	if named >= 0 {
		fix = advice[named].Fix
		advice = slices.Delete(advice, named, named+1)
	}
	if 2*rising < len(h.names) {
		return advice
	}
	return append(advice, ingest.Advice{Wrong: long || named >= 0, Cause: "the values only rise, as a raw counter's do, where load is a rate", Fix: fix})
}
