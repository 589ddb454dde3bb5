package service

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/internal/store"
	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/demand"
)

// coastAfter is how far a tracker may lag while its source fails. Past that it runs on through
// the gap, to keep its forecasts cheap, and is rebuilt if the source later fills the gap.
const coastAfter = 30 * time.Minute

// A signal joins a follower to its feed.
type signal struct {
	feed     *feed
	member   string
	options  forecast.Options
	follower *demand.Follower // nil until history has loaded
	revision int              // of the history from which it was built
	failure  error
	input    schedule.SignalInput
	ahead    ahead
}

func (sig *signal) key() store.Key { return store.Key{Feed: sig.feed.ID, Member: sig.member} }

func (sig *signal) model() forecast.Forecaster { return sig.follower.Forecaster() }

// recast makes the signals that a role needs, and keeps those that it has not changed.
func (w *workload) recast(r *role) {
	if w.cast == r {
		return
	}
	old := w.signals
	w.cast, w.signals = r, nil
	if r.group == nil {
		return
	}
	for i, f := range r.group.signals {
		sig := &signal{feed: f, member: r.spec.MemberName(), options: r.spec.TrackerOptions(i)}
		if j := slices.IndexFunc(old, func(o *signal) bool { return o.feed == f && o.options.Equal(sig.options) }); j >= 0 {
			sig = old[j]
			old = slices.Delete(old, j, j+1)
		}
		w.signals = append(w.signals, sig)
	}
}

// horizon returns how far the tracker should have learned at now.
func (sig *signal) horizon(v *view, now time.Time) time.Time {
	settle := sig.feed.terms.Load().reader.Settle(sig.feed.Query)
	return later(v.final, series.Align(now.Add(-settle-coastAfter), sig.options.Step))
}

// fit does whatever slow work a workload's trackers need, in its own queue.
func (s *Service) fit(ctx context.Context, w *workload, r *role) error {
	w.mu.Lock()
	w.recast(r)
	var slow []*signal
	queue := s.computing
	for _, sig := range w.signals {
		v := sig.feed.view.Load()
		if !v.primed {
			continue
		}
		if sig.follower == nil || sig.model().Through().After(s.now()) || sig.model().RefitDue(sig.horizon(v, s.now())) ||
			sig.revision != sig.feed.revision(v, sig.member) && s.rebuilds.Add(-1) >= 0 {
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
	return queue.run(ctx, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		for _, sig := range slow {
			s.refit(sig)
		}
	})
}

// refit restores, rebuilds or refits a tracker, and caches a new fit for the next restart.
func (s *Service) refit(sig *signal) {
	v, now := sig.feed.view.Load(), s.now()
	revision := sig.feed.revision(v, sig.member)
	if sig.follower == nil || sig.revision != revision || sig.model().Through().After(now) {
		follower, err := sig.restore(v, sig.follower == nil && revision == 0)
		if sig.failure = err; err != nil {
			return
		}
		sig.follower, sig.revision = follower, revision
	}
	began, due := time.Now(), sig.model().RefitDue(sig.horizon(v, now))
	sig.advance(v, now)
	if !due || sig.failure != nil {
		return
	}
	s.metrics.fitSeconds.Observe(time.Since(began).Seconds())
	if sig.model().Through().After(v.through) {
		return // it has passed samples that may yet arrive
	}
	data, err := sig.model().MarshalBinary()
	if err == nil {
		err = s.store.PutTrackers(map[store.Key][]byte{sig.key(): data})
	}
	if err != nil {
		s.log.Debug("a tracker was not cached", "feed", sig.feed.ID, "error", err)
	}
}

// restore returns a new follower, from the cache if that is allowed and still fits.
func (sig *signal) restore(v *view, cached bool) (*demand.Follower, error) {
	f, member := sig.feed, sig.member
	history := func(from, to time.Time) (series.Series, error) { return f.history(member, from, to) }
	follower, err := demand.New(sig.options, history)
	if err != nil || !cached {
		return follower, err
	}
	model := follower.Forecaster()
	if data, err := f.store.Tracker(sig.key()); err == nil && data != nil && model.UnmarshalBinary(data) == nil && !model.Through().After(v.final) {
		return follower, nil
	}
	return demand.New(sig.options, history)
}

// advance has the tracker learn what has become final.
func (sig *signal) advance(v *view, now time.Time) {
	to := sig.horizon(v, now)
	if to.After(v.final) {
		sig.feed.coasted.Store(to.Unix())
	}
	sig.failure = sig.follower.Advance(to, v.members[sig.member].recent.Slice(time.Time{}, v.through))
}

// reading returns what the feed has said of the signal lately.
func (sig *signal) reading() demand.Reading {
	v := sig.feed.view.Load()
	r := demand.Reading{Recent: v.members[sig.member].recent, Settle: sig.feed.terms.Load().reader.Settle(sig.feed.Query)}
	if err := errors.Join(sig.failure, v.fault(sig.member)); err != nil {
		r.Failure = err.Error()
	} else if sig.follower == nil {
		r.Failure = fmt.Sprintf("history is still loading from source %q", sig.feed.Source)
	}
	return r
}

// update forecasts the signal for one decision.
func (sig *signal) update(c *schedule.Contract, backlog *probe, target *schedule.TargetStatus, now time.Time) {
	if sig.follower != nil {
		sig.advance(sig.feed.view.Load(), now)
	}
	sig.input.Backlog = math.NaN()
	if backlog != nil {
		sig.input.Backlog = backlog.value(sig.member, now)
	}
	sig.follower.Input(&sig.input, c, sig.reading(), target, now)
}
