// Package demo generates believable load, so that floorcast can be tried with nothing else.
package demo

import (
	"math"
	"time"

	"github.com/floorcast/floorcast/forecast/series"
)

// A Load is generated demand. It is a pure function of time, on the UTC clock.
type Load struct {
	Name     string
	About    string        // what it imitates, in a few words
	Capacity float64       // the load at which one replica is full
	Warmup   time.Duration // from asking for a replica to its being useful
	Max      int           // a cap that its peaks stay under

	// PerMessage and MaxWait are set where the load is messages a second arriving on a queue.
	PerMessage, MaxWait time.Duration

	shape        func(day time.Weekday, hour float64) float64
	seed         uint64
	wander, hiss float64 // the sizes of slow and of minute-to-minute noise, as shares of the load
}

// Loads returns one load of each kind, for generated fleets.
func Loads() []Load { return []Load{Shop(), Office(), Batch(), Noise()} }

// Shop is a web shop with a steep morning ramp, a lunchtime offer and an evening peak.
func Shop() Load {
	return Load{
		Name: "shop", About: "a shop with a morning ramp", Capacity: 80, Warmup: 5 * time.Minute, Max: 60,
		seed: 1, wander: 0.05, hiss: 0.02,
		shape: func(day time.Weekday, hour float64) float64 {
			opens, evening := 8.0, 620.0
			if weekend(day) {
				opens, evening = 9.5, 850
			}
			return 170 + 760*rise(hour, opens, 0.25)*(1-rise(hour, 21.5, 2.5)) +
				560*rise(hour, 12, 0.08)*(1-rise(hour, 12.3, 1.2)) + evening*bump(hour, 19.5, 1.3)
		},
	}
}

// checkout follows the shop, and surges when a newsletter goes out each Thursday.
func checkout() Load {
	return Load{
		Name: "checkout", About: "a checkout with a weekly newsletter", Capacity: 40, Warmup: 4 * time.Minute, Max: 60,
		seed: 5, wander: 0.05, hiss: 0.02,
		shape: func(day time.Weekday, hour float64) float64 {
			load := Shop().shape(day, hour) / 4
			if day == time.Thursday {
				load += 450 * rise(hour, 15, 0.03) * (1 - rise(hour, 15.35, 0.1))
			}
			return load
		},
	}
}

// Office is an internal tool that fills at nine, dips at lunch and is quiet at weekends.
func Office() Load {
	return Load{
		Name: "office", About: "an office tool with quiet weekends", Capacity: 25, Warmup: 4 * time.Minute, Max: 40,
		seed: 2, wander: 0.06, hiss: 0.03,
		shape: func(day time.Weekday, hour float64) float64 {
			if weekend(day) {
				return 14 + 12*bump(hour, 14, 3)
			}
			lunch := 0.45 * rise(hour, 11.9, 0.4) * (1 - rise(hour, 13, 0.15))
			return 14 + 340*rise(hour, 8.8, 0.3)*(1-rise(hour, 16.5, 2))*(1-lunch)
		},
	}
}

// Batch is a queue that trickles all day and floods for ninety minutes from 02:00.
func Batch() Load {
	return Load{
		Name: "batch", About: "a nightly batch queue", Capacity: 2, Warmup: 3 * time.Minute, Max: 60,
		PerMessage: 500 * time.Millisecond, MaxWait: time.Minute,
		seed: 3, wander: 0.05, hiss: 0.04,
		shape: func(_ time.Weekday, hour float64) float64 {
			return 1.2 + 44*rise(hour, 2, 0.03)*(1-rise(hour, 3.3, 0.2))
		},
	}
}

// Noise is load with no pattern to learn.
func Noise() Load {
	return Load{
		Name: "noise", About: "load that is only noise", Capacity: 50, Warmup: 3 * time.Minute, Max: 30,
		seed: 4, hiss: 0.22,
		shape: func(time.Weekday, float64) float64 { return 300 },
	}
}

// Variant returns the same kind of load with other noise, for generated fleets. Variant 0 is l.
func (l Load) Variant(n int) Load {
	l.seed += uint64(n) << 8
	return l
}

// At returns the load during the minute that holds t.
func (l Load) At(t time.Time) float64 {
	const minutesADay = 24 * 60
	minute := t.Unix() / 60
	hour := (float64(minute%minutesADay) + 0.5) / 60
	slow := l.drift(minute, 17*60) + 0.5*l.drift(minute, 47)
	fast := l.random(minute, 1) + l.random(minute, 2)
	return l.shape(t.UTC().Weekday(), hour) * (1 + l.wander*slow + l.hiss*fast)
}

// Series returns the load over [from, to), from the grid point at or before from.
// A step of several minutes holds their mean.
func (l Load) Series(from, to time.Time, step time.Duration) series.Series {
	s := series.Missing(series.Align(from, step), to, step)
	minutes := max(1, int(step/time.Minute))
	for i := range s.Values {
		sum := 0.0
		for m := range minutes {
			sum += l.At(s.Time(i).Add(time.Duration(m) * time.Minute))
		}
		s.Values[i] = sum / float64(minutes)
	}
	return s
}

// drift is smooth noise in [-1, 1] that takes a new random value every so many minutes.
func (l Load) drift(minute, every int64) float64 {
	a, b := l.random(minute/every, every), l.random(minute/every+1, every)
	return a + (b-a)*rise(float64(minute%every), 0, float64(every))
}

// random returns the i-th number of a stream, uniform in [-1, 1), through the SplitMix64 finalizer.
func (l Load) random(i, stream int64) float64 {
	x := (uint64(i) + uint64(stream)<<32 + l.seed*0xd1342543de82ef95) * 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return float64((x^x>>31)>>11)/(1<<52) - 1
}

// rise goes smoothly from 0 at start to 1 at start + width.
func rise(x, start, width float64) float64 {
	x = min(1, max(0, (x-start)/width))
	return x * x * (3 - 2*x)
}

func bump(x, centre, width float64) float64 {
	x = (x - centre) / width
	return math.Exp(-x * x / 2)
}

func weekend(day time.Weekday) bool { return day == time.Saturday || day == time.Sunday }
