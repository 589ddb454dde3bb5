package web

import (
	"math"
	"time"

	"github.com/floorcast/floorcast/evaluate"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/internal/service"
	"github.com/floorcast/floorcast/schedule"
)

// slack absorbs rounding, so that load which just fits does not count as above its bound.
const slack = 1 + 1e-9

// An accuracy holds the forecasts that were recorded at the time against the load that came.
// WAPE and Bias are those of [evaluate.Score]. A forecast of a gap is left out.
type accuracy struct {
	Points     int
	WAPE, Bias evaluate.Number
	Within     float64       // the share of the load at or below the bad case
	happened   series.Series // the sample that each forecast was of
}

func scoreForecasts(t service.SignalTimeline) accuracy {
	a := accuracy{happened: series.Series{Start: t.Expected.Start, Step: t.Expected.Step}}
	var load, signed, absolute, within float64
	for i, expected := range t.Expected.Values {
		at := t.Expected.Time(i)
		came := t.Load.At(at)
		a.happened.Values = append(a.happened.Values, came)
		if miss := expected - came; !math.IsNaN(miss) {
			a.Points++
			load, signed, absolute = load+came, signed+miss, absolute+math.Abs(miss)
			if came <= t.High.At(at)*slack {
				within++
			}
		}
	}
	a.WAPE, a.Bias, a.Within = evaluate.Number(absolute/load), evaluate.Number(signed/load), within/float64(a.Points)
	return a
}

// shortages hold the floors that were recorded against the times when load outgrew the ready replicas.
type shortages struct {
	Watched        time.Duration // in which both load and ready replicas are known
	Short, Covered time.Duration
	ExtraHours     float64 // replica-hours by which the floors stood above the ready replicas
	Episodes       []episode
}

// An episode is an unbroken shortage. Its counts are those of its worst sample.
type episode struct {
	At             time.Time
	Short, Covered time.Duration
	Needed, Ready  float64
	Floor          float64 // the replicas that the floors would have had ready; NaN if unknown
}

// findShortages goes through the samples of load. One is short if it needed more replicas, at full
// capacity, than were ready at any time in it. It is covered if the floor met that need from a
// warm-up and a minute before it until its end; the minute is for the autoscaler to act. Both rules
// lean against the floors. Queues are left out, since a backlog is no shortage until it is old.
func findShortages(c *schedule.Contract, t service.Timeline) shortages {
	var s shortages
	need, ongoing := neededReplicas(c, t.Signals), false
	for i, needed := range need.Values {
		from, to := need.Time(i), need.Time(i+1)
		ready := highest(t.Replicas, from, to)
		if math.IsNaN(needed) || math.IsNaN(ready) {
			ongoing = false
			continue
		}
		s.Watched += need.Step
		if extra := highest(t.Floor, from, to) - ready; extra > 0 {
			s.ExtraHours += extra * need.Step.Hours()
		}
		if needed <= ready*slack {
			ongoing = false
			continue
		}
		if !ongoing {
			s.Episodes, ongoing = append(s.Episodes, episode{At: from}), true
		}
		e, warm := &s.Episodes[len(s.Episodes)-1], sustained(t.Floor, from.Add(-c.Warmup-time.Minute), to)
		s.Short, e.Short = s.Short+need.Step, e.Short+need.Step
		if needed <= warm*slack {
			s.Covered, e.Covered = s.Covered+need.Step, e.Covered+need.Step
		}
		if needed-ready > e.Needed-e.Ready {
			e.Needed, e.Ready, e.Floor = needed, ready, warm
		}
	}
	return s
}

// neededReplicas returns the most replicas that any signal but a queue filled, and NaN where one has a gap.
func neededReplicas(c *schedule.Contract, signals []service.SignalTimeline) series.Series {
	var need series.Series
	for k, signal := range signals {
		if c.Signals[k].Queue != nil {
			continue
		}
		if need.Values == nil {
			need = series.Series{Start: signal.Load.Start, Step: signal.Load.Step, Values: make([]float64, len(signal.Load.Values))}
		}
		for i := range need.Values {
			need.Values[i] = max(need.Values[i], signal.Load.At(need.Time(i))/c.Signals[k].Capacity)
		}
	}
	return need
}

// highest returns the highest measured sample that overlaps [from, to), or NaN if there is none.
func highest(s series.Series, from, to time.Time) float64 {
	peak := s.At(from)
	for _, v := range s.Slice(from, to).Values {
		if v > peak || math.IsNaN(peak) {
			peak = v
		}
	}
	return peak
}

// sustained returns the lowest sample that overlaps [from, to), or NaN if any of that span is not known.
func sustained(s series.Series, from, to time.Time) float64 {
	least := min(s.At(from), s.At(to.Add(-1)))
	for _, v := range s.Slice(from, to).Values {
		least = min(least, v)
	}
	return least
}
