// Package series holds load on a regular time grid, with gaps.
package series

import (
	"math"
	"slices"
	"time"
)

// A Series is load on a regular grid. Values[i] is the mean over
// [Start + i×Step, Start + (i+1)×Step), or NaN where nothing was measured.
type Series struct {
	Start  time.Time
	Step   time.Duration
	Values []float64
}

// A Range is the half-open span [From, To).
type Range struct {
	From, To time.Time
}

// Contains reports whether t lies in r.
func (r Range) Contains(t time.Time) bool { return !t.Before(r.From) && t.Before(r.To) }

// Later returns the later of two times, or b if they are the same instant.
func Later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// Earlier returns the earlier of two times, or b if they are the same instant.
func Earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}

// Align rounds t down to a multiple of step since the Unix epoch, in UTC. That is the grid
// of Prometheus, InfluxDB and CloudWatch; [time.Time.Truncate] counts from year 1 instead.
func Align(t time.Time, step time.Duration) time.Time {
	return time.Unix(0, floorDiv(t.UnixNano(), int64(step))*int64(step)).UTC()
}

// Missing returns a series that starts at from and covers [from, to) with NaN.
func Missing(from, to time.Time, step time.Duration) Series {
	values := make([]float64, max(0, (to.Sub(from)+step-1)/step))
	for i := range values {
		values[i] = math.NaN()
	}
	return Series{Start: from, Step: step, Values: values}
}

// Time returns the stamp of step i, which may lie outside s.
func (s Series) Time(i int) time.Time { return s.Start.Add(time.Duration(i) * s.Step) }

// End returns the first instant that s does not cover.
func (s Series) End() time.Time { return s.Time(len(s.Values)) }

// Index returns the step that holds t, which may lie outside s.
func (s Series) Index(t time.Time) int {
	return int(floorDiv(int64(t.Sub(s.Start)), int64(s.Step)))
}

// At returns the value of the step that holds t, or NaN outside s.
func (s Series) At(t time.Time) float64 { return s.After(t.Sub(s.Start)) }

// After is [Series.At] for a time so long after the start of s, and several times as fast.
func (s Series) After(since time.Duration) float64 {
	if since < 0 || since >= s.length() {
		return math.NaN()
	}
	return s.Values[since/s.Step]
}

// Slice returns the samples of s that are stamped in [from, to). It shares their memory.
func (s Series) Slice(from, to time.Time) Series {
	if len(s.Values) == 0 {
		return s
	}
	i := s.firstFrom(from)
	j := max(i, s.firstFrom(to))
	return Series{Start: s.Time(i), Step: s.Step, Values: s.Values[i:j:j]}
}

// firstFrom returns the first index stamped at or after t, within [0, len].
func (s Series) firstFrom(t time.Time) int {
	switch since := t.Sub(s.Start); {
	case since <= 0:
		return 0
	case since >= s.length():
		return len(s.Values)
	default:
		return int((since-1)/s.Step) + 1
	}
}

func (s Series) length() time.Duration { return time.Duration(len(s.Values)) * s.Step }

// Fill copies the measured samples of src that s covers into s. Both are on one grid.
func (s Series) Fill(src Series) {
	src = src.Slice(s.Start, s.End())
	if len(src.Values) == 0 {
		return
	}
	dst := s.Values[s.Index(src.Start):]
	for i, v := range src.Values {
		if !math.IsNaN(v) {
			dst[i] = v
		}
	}
}

// Trim returns s without its leading and trailing gaps. It shares the memory of s.
func (s Series) Trim() Series {
	i, j := 0, len(s.Values)
	for j > 0 && math.IsNaN(s.Values[j-1]) {
		j--
	}
	for i < j && math.IsNaN(s.Values[i]) {
		i++
	}
	return Series{Start: s.Time(i), Step: s.Step, Values: s.Values[i:j:j]}
}

// Last returns the newest measured sample and its stamp, if there is one.
func (s Series) Last() (at time.Time, value float64, ok bool) {
	for i, v := range slices.Backward(s.Values) {
		if !math.IsNaN(v) {
			return s.Time(i), v, true
		}
	}
	return time.Time{}, math.NaN(), false
}

// Measured counts the samples that are not NaN.
func (s Series) Measured() int {
	n := 0
	for _, v := range s.Values {
		if !math.IsNaN(v) {
			n++
		}
	}
	return n
}

func floorDiv(a, b int64) int64 {
	q := a / b
	if a%b < 0 {
		q--
	}
	return q
}
