package feed

import (
	"math"
	"time"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/internal/store"
)

const (
	// rereadSpan is how far before the final samples' end every fetch begins. Once in sweepEvery it
	// begins sweepSpan before, to find what a collector delivers after an outage.
	rereadSpan = 15 * time.Minute
	sweepSpan  = time.Hour
	sweepEvery = 15 * time.Minute
	// requestSteps keeps all that within what a reader asks in one request.
	requestSteps = 120

	// A final sample is corrected when it has risen by this factor. It is never lowered: what comes
	// late adds to a total, and a source that has lost data must not erase our copy.
	correctedAbove = 1.01
	// A rise by this factor shows that the sample was taken for final too early.
	partialAbove = 1.05
	// longestDelay bounds the wait for late samples. Later ones are still corrected.
	longestDelay = 30 * time.Minute

	// delayStep is the time for which the longest delay is recorded. It holds through the next too.
	delayStep = time.Hour
)

// delayFeed names the store's record of a feed's delays, in seconds, by member.
func delayFeed(id string) string { return "delay/" + id }

// A delay is how long after their step a member's samples have lately been complete. It is zero
// while they are so within the source's settle.
type delay struct {
	hour              time.Time // the start of the current delayStep
	current, previous time.Duration

	gapAt time.Time // when a gap was last filled late
	gap   time.Duration
}

// longest returns the delay to allow for at now.
func (d delay) longest(now time.Time) time.Duration {
	d.roll(now)
	return max(d.current, d.previous)
}

func (d *delay) roll(now time.Time) {
	switch hour := series.Align(now, delayStep); {
	case hour.Equal(d.hour):
	case hour.Equal(d.hour.Add(delayStep)):
		d.hour, d.current, d.previous = hour, 0, d.current
	default:
		d.hour, d.current, d.previous = hour, 0, 0
	}
}

// lateness is what one fetch saw of a member: the greatest age at which a sample was still too low,
// and that at which one was still missing.
type lateness struct{ partial, gap time.Duration }

// learn reports whether the current hour's delay has grown. A partial sum lowers the floor, so it
// counts at once. A gap does no such harm and is often one outage, so it must happen twice.
func (d *delay) learn(seen lateness, now time.Time) bool {
	late := seen.partial
	if seen.gap > 0 {
		if now.After(d.gapAt) && now.Sub(d.gapAt) <= delayStep {
			late = max(late, min(seen.gap, d.gap))
		}
		d.gapAt, d.gap = now, seen.gap
	}
	if d.roll(now); late <= d.current {
		return false
	}
	d.current = late
	return true
}

// compare holds the samples of load against those that the last fetch had of the member. It blanks
// the final ones that need no correction.
func (r *fetch) compare(load series.Series, old *member) (seen lateness) {
	final := r.old.final.Add(-old.lag)
	again := load.Slice(load.Start, r.old.final)
	for i, v := range again.Values {
		at := again.Time(i)
		was := old.recent.At(at)
		if v > 0 && !(v <= partialAbove*was) && len(old.recent.Values) > 0 {
			// It was complete by now, and not at the last fetch, which may be long ago.
			age := min(series.Earlier(r.now, r.old.at.Add(load.Step)).Sub(at.Add(load.Step)), longestDelay, requestSteps/2*load.Step)
			if !math.IsNaN(was) {
				seen.partial = max(seen.partial, age)
			} else if at.After(old.last) { // an older gap may be the rest of an outage that has been counted
				seen.gap = max(seen.gap, age)
			}
		}
		if at.Before(final) && v <= correctedAbove*was {
			again.Values[i] = math.NaN()
		}
	}
	return seen
}

// rereadFrom returns where a fetch begins, so that it finds samples which came late.
func (r *fetch) rereadFrom() time.Time {
	needed, span := r.old.mostLag, r.old.mostLag+rereadSpan
	// A source that has just failed is not asked for more than usual.
	if r.old.Err == nil && r.now.Sub(r.swept).Abs() >= sweepEvery {
		span, r.swept = max(span, sweepSpan), r.now
	}
	step := r.Query.Step
	from := series.Align(r.old.final.Add(-span), step)
	if most := series.Align(r.now, step).Add(-requestSteps * step); most.Before(r.old.final) {
		from = series.Later(from, most)
	}
	return series.Earlier(series.Earlier(from, r.old.final.Add(-needed)), r.old.through)
}

// recallDelays takes up the delays that an earlier run has learned.
func (r *fetch) recallDelays() error {
	info, err := r.buffer.describe(delayFeed(r.ID))
	if err != nil {
		return err
	}
	hour := series.Align(r.now, delayStep)
	for name, known := range info.Members {
		if r.next.members[name] == nil || known.Last.Before(hour.Add(-delayStep)) {
			continue
		}
		seconds, err := r.buffer.Read(store.Key{Feed: delayFeed(r.ID), Member: name}, hour.Add(-delayStep), hour.Add(delayStep))
		if err != nil {
			return err
		}
		of := func(t time.Time) time.Duration {
			if v := seconds.At(t); v > 0 {
				return time.Duration(v) * time.Second
			}
			return 0
		}
		m := r.edit(name)
		m.delay = delay{hour: hour, current: of(hour), previous: of(hour.Add(-delayStep))}
		r.allowFor(m)
	}
	return nil
}

// recordDelays queues the delays that have grown.
func (r *fetch) recordDelays(names []string) {
	if len(names) == 0 {
		return
	}
	hour := series.Align(r.now, delayStep)
	record := store.Samples{Feed: delayFeed(r.ID), Step: delayStep, Range: series.Range{From: hour, To: hour.Add(delayStep)}, Members: map[string]series.Series{}}
	for _, name := range names {
		record.Members[name] = series.Series{Start: hour, Step: delayStep, Values: []float64{r.next.members[name].delay.current.Seconds()}}
	}
	r.buffer.Add(record)
}

// allowFor sets how long a member's samples wait: for its delay, and for a sum's whole period to settle.
func (r *fetch) allowFor(m *member) {
	m.wait = max(0, m.delay.longest(r.now)-r.settle)
	if whole := r.Query; m.period > 0 {
		whole.Step = m.period
		m.wait = max(m.wait, m.period+r.source.Settle(whole)-r.Query.Step-r.settle)
	}
	m.lag = r.final.Sub(series.Align(r.now.Add(-r.settle-m.wait), r.Query.Step))
	r.next.mostLag = max(r.next.mostLag, m.lag)
}
