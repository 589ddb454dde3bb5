package forecast

import (
	"math"
	"time"

	"github.com/floorcast/floorcast/forecast/series"
)

// A grid numbers the steps of a signal: step i starts at the Unix epoch + offset + i×step.
type grid struct {
	step, offset time.Duration
}

func gridThrough(t time.Time, step time.Duration) grid {
	return grid{step: step, offset: t.Sub(series.Align(t, step))}
}

func (g grid) time(i int) time.Time {
	return time.Unix(0, int64(i)*int64(g.step)+int64(g.offset)).UTC()
}

// index returns the step that holds t.
func (g grid) index(t time.Time) int {
	return int(series.Align(t.Add(-g.offset), g.step).UnixNano() / int64(g.step))
}

// holds reports whether a step starts at t.
func (g grid) holds(t time.Time) bool { return g.time(g.index(t)).Equal(t) }

// steps returns the number of steps that cover d.
func (g grid) steps(d time.Duration) int { return int((d + g.step - 1) / g.step) }

// partOf returns which of the dayParts holds step i.
func (g grid) partOf(i int) int { return mod(i, g.steps(day)) * dayParts / g.steps(day) }

// An hour is a time of day, as a point on a circle.
type hour struct{ cos, sin float32 }

func hourAt(shareOfDay float64) hour {
	sin, cos := math.Sincos(2 * math.Pi * shareOfDay)
	return hour{float32(cos), float32(sin)}
}

func (g grid) hourOf(i int) hour {
	return hourAt(float64(mod(i, g.steps(day))) / float64(g.steps(day)))
}

// likeness is 1 for the same time of day, and -1 for the opposite one.
func (h hour) likeness(other hour) float32 { return h.cos*other.cos + h.sin*other.sin }

// touches reports whether any part of step i lies in one of the ranges.
func (g grid) touches(ranges []series.Range, i int) bool {
	if len(ranges) == 0 {
		return false
	}
	from, to := g.time(i), g.time(i+1)
	for _, r := range ranges {
		if r.From.Before(to) && r.To.After(from) {
			return true
		}
	}
	return false
}

// mod is the remainder that is never negative.
func mod(a, n int) int {
	if a %= n; a < 0 {
		return a + n
	}
	return a
}
