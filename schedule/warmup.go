package schedule

import (
	"slices"
	"time"
)

const (
	// A scale-up that takes longer than this is stuck, not slow.
	longestWarmup = time.Hour
	// Looks at a target that are further apart than this time nothing.
	longestGap = 10 * time.Minute
	// The warm-up goes by so many days with a scale-up, and needs a few before it may be shortened.
	warmupDays, leastWarmupDays = 14, 3
)

// A WarmupMeter times a target's scale-ups from asking to ready, whoever asked. The zero value has seen nothing.
type WarmupMeter struct {
	looked     time.Time
	asked      int
	broken     int // replicas that were not ready before the scale-ups began, and are not waited for
	waiting    []scaleUp
	shortSince time.Time
}

type scaleUp struct {
	replicas int
	since    time.Time
}

// Observe takes the next look at the target, and returns the time that the slowest scale-up took
// of those that have now ended, or 0. A scale-up is taken to have begun right after the look before
// it was seen, as floorcast's own do, and to have ended midway between two looks.
func (m *WarmupMeter) Observe(o *Observation, now time.Time) (took time.Duration) {
	if o.Blind || o.Replicas == Unknown || o.Ready == Unknown {
		*m = WarmupMeter{}
		return 0
	}
	gap := now.Sub(m.looked)
	if o.Rollout || gap <= 0 || gap > longestGap {
		m.waiting = nil
	} else if o.Replicas > m.asked {
		m.waiting = append(m.waiting, scaleUp{o.Replicas, m.looked})
	}
	m.waiting = slices.DeleteFunc(m.waiting, func(s scaleUp) bool {
		if s.replicas > o.Replicas || now.Sub(s.since) > longestWarmup {
			return true // given up
		}
		ended := o.Ready >= s.replicas-m.broken
		if ended {
			took = max(took, now.Sub(s.since)-gap/2)
		}
		return ended
	})
	if len(m.waiting) == 0 {
		m.broken = max(0, o.Replicas-o.Ready)
	}
	if o.Ready >= max(o.Replicas, o.Min) {
		m.shortSince = now
	}
	m.looked, m.asked = now, o.Replicas
	return took
}

// Overdue reports whether replicas were missing at the last look, and at each one for longer than
// the warm-up. Those that have been missing since the first look are overdue.
func (m *WarmupMeter) Overdue(warmup time.Duration) bool { return m.looked.Sub(m.shortSince) > warmup }

// Warmups are the slowest scale-up of each of the last days that had one, the oldest first.
type Warmups []DailyWarmup

// A DailyWarmup is the slowest scale-up of a day in UTC.
type DailyWarmup struct {
	Day  time.Time     `json:"day"`
	Took time.Duration `json:"took"`
}

// With returns the warm-ups after a scale-up that has ended now, and whether that changes them. w stays as it is.
func (w Warmups) With(took time.Duration, now time.Time) (Warmups, bool) {
	const grain = 30 * time.Second
	today := DailyWarmup{now.UTC().Truncate(day), (took + grain - 1).Truncate(grain)}
	earlier := w
	if n := len(w); n > 0 && w[n-1].Day.Equal(today.Day) {
		if w[n-1].Took >= today.Took {
			return w, false
		}
		earlier = w[:n-1]
	}
	if took <= 0 {
		return w, false
	}
	return append(slices.Clone(earlier[max(0, len(earlier)+1-warmupDays):]), today), true
}

// Warmup returns the time within which the slowest scale-up ended on four days in five. Most
// scale-ups find a warm node, so a percentile of them all would miss the one at the daily ramp,
// which waits for a new one. Until a few days have been measured, it is no less than the estimate.
func (w Warmups) Warmup(estimate time.Duration) time.Duration {
	if len(w) == 0 {
		return estimate
	}
	times := make([]time.Duration, len(w))
	for i, d := range w {
		times[i] = d.Took
	}
	slices.Sort(times)
	high := times[(4*len(times)-1)/5]
	if len(w) < leastWarmupDays {
		return max(high, estimate)
	}
	return high
}
