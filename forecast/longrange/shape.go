package longrange

import (
	"math"
	"slices"
	"time"

	"github.com/floorcast/floorcast/forecast/calendar"
	"github.com/floorcast/floorcast/forecast/recur"
	"github.com/floorcast/floorcast/forecast/series"
)

const week = 7 * day

// A shape is the load at each time of the local week, as a share of the week's mean.
type shape struct {
	slot   time.Duration
	shares []float64 // from Thursday's midnight, as days are counted from a Thursday
}

func (s shape) index(clock time.Duration) int { return int((clock%week + week) % week / s.slot) }

// over returns the mean share from a reading of the clock through one step.
func (s shape) over(clock, step time.Duration) float64 {
	var sum, n float64
	for at := clock; at < clock+step; at += s.slot {
		sum, n = sum+s.shares[s.index(at)], n+1
	}
	return sum / n
}

// weekdays returns the mean share of each day of the week, from Thursday.
func (s shape) weekdays() (shares [7]float64) {
	for d := range shares {
		shares[d] = s.over(time.Duration(d)*day, day)
	}
	return shares
}

// slotFor returns the step, but at least a minute, or an hour for a step that does not divide one.
func slotFor(step time.Duration) time.Duration {
	if time.Hour%step != 0 {
		return time.Hour
	}
	return max(step, time.Minute)
}

// shapeOf returns the weekly shape of load, and the errors of single samples around it, in order.
func shapeOf(c *calendar.Calendar, load series.Series, unusual []series.Range) (shape, []float64) {
	s := shape{slot: slotFor(load.Step)}
	weeks := s.sharesByWeek(c, load, unusual)
	s.shares = make([]float64, week/s.slot)
	column := make([]float64, len(weeks))
	for i := range s.shares {
		for w := range weeks {
			column[w] = weeks[w][i]
		}
		s.shares[i] = middleMean(column)
		if recent := median(column[:min(len(column), recentWeeks)]); !math.IsNaN(recent) {
			s.shares[i] += recentWeight * (recent - s.shares[i])
		}
	}
	s.fillUnseen()

	var noise []float64
	for _, shares := range weeks {
		for i, share := range shares {
			if !math.IsNaN(share) {
				noise = append(noise, (share-s.shares[i])/noiseScale(s.shares[i], 1))
			}
		}
	}
	slices.Sort(noise)
	return s, noise
}

// noiseScale is the size to which a sample's error is proportional. It is above 0 also where the
// median is 0, since such times have bursts too.
func noiseScale(median, level float64) float64 { return median + 0.1*level }

// sharesByWeek returns the load of each slot in each of the last weeks, the newest first, as a share of
// that week's mean. A holiday's slots are NaN, like those with no sample.
func (s shape) sharesByWeek(c *calendar.Calendar, load series.Series, unusual []series.Range) [][]float64 {
	count := max(1, int(load.End().Sub(load.Start)/week)) // a part of a week has another mean than a whole one
	sums, counts := make([][]float64, count), make([][]float64, count)
	for w := range sums {
		sums[w], counts[w] = make([]float64, week/s.slot), make([]float64, week/s.slot)
	}
	end := recur.Reading(load.End(), c.Location())
	today, holiday := calendar.Day(math.MinInt32), false
	eachOrdinary(c, load, unusual, func(clock time.Duration, v float64) {
		if d := recur.DayOf(clock); d != today {
			today, holiday = d, c.Holiday(d)
		}
		w := int(max(0, end-1-clock) / week)
		for at := clock; at < clock+load.Step && w < count && !holiday; at += s.slot {
			sums[w][s.index(at)] += v
			counts[w][s.index(at)]++
		}
	})
	for w, slots := range sums {
		for i := range slots {
			slots[i] /= counts[w][i]
		}
		level := series.Mean(slots)
		for i := range slots {
			slots[i] /= level
		}
	}
	return sums
}

// fillUnseen gives a slot that was never measured the same time's share on other days or, if there is
// none, the lowest share: missing data is not zero load.
func (s shape) fillUnseen() {
	seen := measured(s.shares)
	lowest := 1.0
	if len(seen) > 0 {
		lowest = slices.Min(seen)
	}
	perDay := len(s.shares) / 7
	for i := range perDay {
		var sameTime [7]float64
		for d := range sameTime {
			sameTime[d] = s.shares[d*perDay+i]
		}
		usual := median(sameTime[:])
		if math.IsNaN(usual) {
			usual = lowest
		}
		for d, share := range sameTime {
			if math.IsNaN(share) {
				s.shares[d*perDay+i] = usual
			}
		}
	}
}
