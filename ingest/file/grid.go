package file

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/floorcast/floorcast/forecast/series"
)

func (p point) time() time.Time { return time.Unix(0, p.at).UTC() }

// regular makes a series of each track.
func (c *collection) regular(tracks []*track) ([]Named, error) {
	steps := make([]time.Duration, len(tracks))
	for i, t := range tracks {
		if err := c.order(t); err != nil {
			return nil, err
		}
		steps[i] = findStep(t.points)
		if t.stampsAreEnds() {
			steps[i] = findStep(t.points[:len(t.points)-1])
		}
	}
	// A series of one sample takes the step of the others.
	fallback := slices.Max(steps)
	if fallback == 0 {
		return nil, c.errorAt(tracks[0].points[0].line, errors.New("no series has a second time, so there is no step; export a range of time"))
	}
	var all []Named
	var restamped, averaged []string
	total := 0
	for i, t := range tracks {
		step := cmp.Or(steps[i], fallback)
		if t.stampsAreEnds() {
			t.restamp(step)
			restamped = append(restamped, t.name)
		}
		points := slices.DeleteFunc(t.points, func(p point) bool { return math.IsNaN(p.value) })
		if len(points) == 0 {
			continue
		}
		first, last := points[0], points[len(points)-1]
		span := int(time.Duration(last.at-first.at) / step)
		if total += span; span > MaxSteps {
			stray, _ := widestGap(points)
			return nil, c.errorAt(stray.line, fmt.Errorf("series %.80q spans %d steps of %v, over the limit of %d; remove the line if its time is wrong, or export a longer step", t.name, span, step, MaxSteps))
		} else if total > MaxSamples {
			return nil, c.errorAt(last.line, errTooManySamples)
		}
		s := place(points, step)
		if s.Measured() < len(points) {
			averaged = append(averaged, t.name)
		}
		all = append(all, Named{Name: t.name, Series: s})
		t.points = nil
	}
	if len(all) == 0 {
		return nil, errors.New("the file has no whole window with a value; export a longer range")
	}
	if len(restamped) > 0 {
		c.notef("Flux stamped each window with its end, so the samples moved back one step to its start: %s", quoted(restamped))
	}
	if len(averaged) > 0 {
		c.notef("took the mean of samples that fall in one step: %s", quoted(averaged))
	}
	return all, nil
}

// order sorts the points of t, leaves one for each time, and refuses a stray time.
func (c *collection) order(t *track) error {
	if len(t.ambiguous) > 0 {
		placeRepeatedHour(t.points, t.ambiguous)
	}
	byTime := func(a, b point) int { return cmp.Or(cmp.Compare(a.at, b.at), a.line-b.line) }
	if !slices.IsSortedFunc(t.points, byTime) {
		slices.SortFunc(t.points, byTime)
	}
	kept := t.points[:0]
	for rest := t.points; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].at == rest[0].at {
			n++
		}
		p := rest[0]
		if n > 1 {
			var err error
			if p, err = c.merge(t.name, rest[:n]); err != nil {
				return err
			}
		}
		kept, rest = append(kept, p), rest[n:]
	}
	t.points = kept
	if stray, next := widestGap(kept); stray.time().Sub(next.time()).Abs() > MaxGap {
		return c.strayError(stray, next)
	}
	return nil
}

// merge makes one point of several that share a time.
func (c *collection) merge(name string, same []point) (point, error) {
	merged, sum, n := same[0], 0.0, 0.0
	for _, p := range same {
		if math.IsNaN(p.value) {
			continue
		}
		if c.repeats == "" && n > 0 && p.value != merged.value {
			remedy := "name the column that tells the series apart with --label-column, or give --repeats mean, sum or last"
			if c.assumedUTC {
				remedy = "if the clocks went back then, give --timezone; if not, " + remedy
			}
			return p, c.errorAt(p.line, fmt.Errorf("series %.80q is %v at %s, but %v at %s %d; %s",
				name, p.value, p.time().Format(time.RFC3339), merged.value, c.position, merged.line, remedy))
		}
		merged, sum, n = p, sum+p.value, n+1
	}
	switch {
	case n > 0 && c.repeats == Sum:
		merged.value = sum
	case n > 0 && c.repeats == Mean:
		merged.value = sum / n
	}
	return merged, nil
}

// widestGap returns the points around the longest gap: first the one on the side with fewer points.
func widestGap(points []point) (stray, next point) {
	at := 0
	for i := 1; i < len(points)-1; i++ {
		if points[i+1].at-points[i].at > points[at+1].at-points[at].at {
			at = i
		}
	}
	before, after := points[at], points[min(at+1, len(points)-1)]
	if at < len(points)/2 {
		return before, after
	}
	return after, before
}

func (c *collection) strayError(stray, next point) error {
	const day = 24 * time.Hour
	return c.errorAt(stray.line, fmt.Errorf("%s is %d days from %s at %s %d, over the limit of %d days for a gap; correct or remove the stray time",
		stray.time().Format(time.RFC3339), stray.time().Sub(next.time()).Abs()/day, next.time().Format(time.RFC3339), c.position, next.line, MaxGap/day))
}

// stampsAreEnds reports whether Flux stamped each window with its end. A range excludes its stop,
// so only then can a sample lie at the stop.
func (t *track) stampsAreEnds() bool {
	n := len(t.points)
	return n > 2 && t.queryStop != 0 && t.points[n-1].at == t.queryStop && t.points[0].at > t.queryStart
}

// restamp moves each sample from the end of its window to the start.
func (t *track) restamp(step time.Duration) {
	n := len(t.points)
	if (t.points[n-1].at-t.points[n-2].at)%int64(step) != 0 {
		t.points = t.points[:n-1] // the stop cut this window short
	}
	for i := range t.points {
		t.points[i].at -= int64(step)
	}
}

// place puts each point in the step whose stamp is nearest, and averages those that share one.
func place(points []point, step time.Duration) series.Series {
	origin := findOrigin(points, step)
	nearest := func(p point) time.Time { return p.time().Add(step / 2) }
	grid := series.Series{Start: origin, Step: step}
	from, to := grid.Index(nearest(points[0])), grid.Index(nearest(points[len(points)-1]))+1
	s := series.Missing(grid.Time(from), grid.Time(to), step)
	previous, n := -1, 0.0
	for _, p := range points {
		i := int((p.at + int64(step/2) - s.Start.UnixNano()) / int64(step))
		if i != previous {
			s.Values[i], previous, n = p.value, i, 1
			continue
		}
		n++
		s.Values[i] += p.value/n - s.Values[i]/n
	}
	return s
}
