package file

import (
	"math"
	"time"
)

// A wallClock turns the readings of a local clock into instants.
type wallClock struct {
	loc      *time.Location
	from, to int64 // readings in [from, to) are far from any change of the clocks,
	offset   int64 // and this far ahead of UTC
}

// instants returns the first and the last time at which the clock showed wall. They differ in the
// hour that is repeated when clocks go back. The hour that is skipped has none.
func (w *wallClock) instants(wall int64) (first, last int64, ok bool) {
	if w.from <= wall && wall < w.to {
		return wall - w.offset, wall - w.offset, true
	}
	const day = int64(24 * time.Hour)
	first, last = math.MaxInt64, math.MinInt64
	for _, near := range []int64{wall - day, wall + day} {
		offset := w.offsetAt(near)
		if at := wall - offset; w.offsetAt(at) == offset {
			first, last = min(first, at), max(last, at)
		}
	}
	if w.offsetAt(wall-2*day) == w.offsetAt(wall+2*day) {
		w.from, w.to, w.offset = wall-day, wall+day, w.offsetAt(wall)
	}
	return first, last, first <= last
}

func (w *wallClock) offsetAt(at int64) int64 {
	_, seconds := time.Unix(0, at).In(w.loc).Zone()
	return int64(seconds) * int64(time.Second)
}

// An ambiguousTime is a point whose wall-clock time occurred twice. It starts out at the first occurrence.
type ambiguousTime struct {
	index int
	later int64
}

// placeRepeatedHour moves the points of the second pass through a repeated hour to their time.
// Only the order of the rows tells the passes apart: a point is in the second if its time is listed
// for the last of several times, or if the clock has already gone back.
func placeRepeatedHour(points []point, doubtful []ambiguousTime) {
	newestFirst := points[0].at > points[len(points)-1].at
	nth := func(i int) ambiguousTime {
		if newestFirst {
			return doubtful[len(doubtful)-1-i]
		}
		return doubtful[i]
	}
	left := map[int64]int{}
	for _, d := range doubtful {
		left[d.later]++
	}
	seen := map[int64]float64{}
	var previous int64
	wentBack := false
	for i := range doubtful {
		d := nth(i)
		p := &points[d.index]
		if apart := time.Duration(d.later - previous); apart.Abs() > 24*time.Hour {
			wentBack = false // another year
		} else if apart < 0 {
			wentBack = true
		}
		previous = d.later
		left[d.later]--
		first, again := seen[d.later]
		if !again {
			seen[d.later] = p.value
		}
		isLast := left[d.later] == 0
		if isLast && wentBack || again && (isLast || p.value != first) {
			p.at = d.later
		}
	}
}
