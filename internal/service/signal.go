package service

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/forecast/outside"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/feed"
	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/demand"
)

// A signal joins a follower to its feed.
type signal struct {
	feed     *feed.Feed
	member   string
	history  *feed.MemberHistory
	options  forecast.Options
	outside  config.Outside
	follower *demand.Follower // nil until history has loaded
	revision int              // of the history from which it was built
	failure  error
	input    schedule.SignalInput
	ahead    ahead
	known    knownSurges
}

// samples describes what the feed now has of the signal.
func (sig *signal) samples() feed.Member { return sig.feed.Snapshot().Member(sig.member) }

func (sig *signal) model() forecast.Forecaster { return sig.follower.Forecaster() }

// matchSignals makes the signals that a role needs, and keeps those that it has not changed.
func (w *workload) matchSignals(r *role) {
	if w.signalsFor == r {
		return
	}
	old := w.signals
	w.signalsFor, w.signals = r, nil
	if r.group == nil {
		return
	}
	for i, f := range r.group.signals {
		sig := &signal{feed: f, member: r.spec.MemberName(), history: f.HistoryOf(r.spec.MemberName()), options: r.spec.TrackerOptions(i), outside: r.spec.Outside(i)}
		if j := slices.IndexFunc(old, func(o *signal) bool { return o.feed == f && o.outside == sig.outside && o.options.Equal(sig.options) }); j >= 0 {
			sig = old[j]
			old = slices.Delete(old, j, j+1)
		}
		w.signals = append(w.signals, sig)
	}
}

// fit does whatever slow work a workload's trackers need, in its own queue.
func (s *Service) fit(ctx context.Context, w *workload, r *role) error {
	w.mu.Lock()
	w.matchSignals(r)
	var slow []*signal
	queue := s.computing
	for _, sig := range w.signals {
		if !sig.feed.Snapshot().LoadedFor(sig.member) {
			continue
		}
		m := sig.samples()
		if sig.follower == nil || sig.model().Through().After(s.now()) || sig.model().RefitDue(sig.feed.Horizon(m, s.now())) ||
			sig.revision != m.Revision && s.rebuilds.Add(-1) >= 0 {
			slow = append(slow, sig)
		}
		if sig.follower == nil {
			queue = s.firstFitting
		}
	}
	w.mu.Unlock()
	if len(slow) == 0 {
		return nil
	}
	return holding(ctx, queue, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		for _, sig := range slow {
			s.refit(sig)
		}
	})
}

// refit restores, rebuilds or refits a tracker, and caches a new fit for the next restart.
func (s *Service) refit(sig *signal) {
	m, now := sig.samples(), s.now()
	if sig.follower == nil || sig.revision != m.Revision || sig.model().Through().After(now) {
		follower, err := sig.restore(m, s.feeds.Outside(sig.outside, 0), sig.follower == nil && m.Revision == 0)
		if sig.failure = err; err != nil {
			return
		}
		sig.follower, sig.revision = follower, m.Revision
	}
	began, due := time.Now(), sig.model().RefitDue(sig.feed.Horizon(m, now))
	if sig.model().Through().IsZero() {
		sig.history.Holding(m, func() { sig.advance(m, now) })
	} else {
		sig.advance(m, now)
	}
	if !due || sig.failure != nil {
		return
	}
	s.metrics.fitSeconds.Observe(time.Since(began).Seconds())
	if sig.model().Through().After(m.Kept) {
		return // it has passed samples that may yet arrive
	}
	data, err := sig.model().MarshalBinary()
	if err == nil {
		err = sig.feed.CacheTracker(sig.member, data)
	}
	if err != nil {
		s.log.Debug("a tracker was not cached", "feed", sig.feed.ID, "error", err)
	}
}

// restore returns a new follower, from the cache if that is allowed and still fits.
func (sig *signal) restore(m feed.Member, source *outside.Source, cached bool) (*demand.Follower, error) {
	follower, err := demand.New(sig.options, sig.history.Read)
	if err != nil {
		return nil, err
	}
	if follower.Prefer(source); source != nil || !cached {
		return follower, nil
	}
	model := follower.Forecaster()
	if data := sig.feed.CachedTracker(sig.member); data != nil && model.UnmarshalBinary(data) == nil && !model.Through().After(m.Final) {
		return follower, nil
	}
	return demand.New(sig.options, sig.history.Read)
}

// advance has the tracker learn what has become final.
func (sig *signal) advance(m feed.Member, now time.Time) {
	sig.failure = sig.follower.Advance(sig.feed.Horizon(m, now), m.Recent.Slice(time.Time{}, m.Kept))
}

// reading returns what the feed has said of the signal lately.
func (sig *signal) reading() demand.Reading {
	m := sig.samples()
	r := demand.Reading{Recent: m.Recent, Settle: m.Settle}
	if err := errors.Join(sig.failure, sig.feed.Snapshot().Fault(sig.member)); err != nil {
		r.Failure = err.Error()
	} else if sig.follower == nil {
		r.Failure = fmt.Sprintf("history is still loading from source %q", sig.feed.Source)
	}
	return r
}

// update forecasts the signal for one decision.
func (sig *signal) update(c *schedule.Contract, backlog *feed.Probe, target *schedule.TargetStatus, now time.Time) {
	if sig.follower != nil {
		sig.advance(sig.samples(), now)
	}
	sig.input.Backlog = math.NaN()
	if backlog != nil {
		sig.input.Backlog = backlog.Value(sig.member, now)
	}
	sig.follower.Input(&sig.input, c, sig.reading(), target, now)
}
