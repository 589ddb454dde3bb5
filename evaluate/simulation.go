package evaluate

import (
	"math"
	"slices"
	"time"

	"github.com/floorcast/floorcast/forecast/series"
)

// A Simulation is the backtest's simulator over one span of a workload's load, for floors and replica
// counts that come from elsewhere. Every series that it returns has the same grid.
type Simulation struct {
	workload *Workload
	sim      *simulator
}

// NewSimulation returns the simulation of a workload that has a capacity.
func NewSimulation(w *Workload, span series.Range) *Simulation {
	d := newDemand(w, span, simulationTick(w))
	return &Simulation{w, newSimulator(d, w.Contract.Warmup, len(d.total))}
}

// Demand returns the replicas that the load filled.
func (s *Simulation) Demand() series.Series {
	return series.Series{Start: s.sim.start, Step: s.sim.tick, Values: s.sim.total}
}

// Sample returns the value that x has at the start of each step.
func (s *Simulation) Sample(x series.Series) series.Series {
	since := s.sim.start.Sub(x.Start)
	return s.sim.seriesOf(func(i int) float64 { return valueAfter(x, since+s.sim.duration(i)) })
}

// React returns the replicas that an autoscaler has ready under floors, which may be empty or have gaps.
func (s *Simulation) React(a Autoscaler, floors series.Series) series.Series {
	s.sim.react(a.withDefaults(&s.workload.Contract), s.whole(floors))
	return s.sim.seriesOf(func(i int) float64 { return float64(s.sim.ready[i]) })
}

// Short returns 1 for each step in which the ready replicas fell short, 0 where they did not, and NaN
// where the load or the count is missing.
func (s *Simulation) Short(ready series.Series) series.Series {
	backlogs := s.sim.backlogs()
	return s.sim.seriesOf(func(i int) float64 {
		n := ready.Values[i]
		if math.IsNaN(n + s.sim.total[i]) {
			s.sim.ready[i] = mostReplicas // no backlog is made up for a time of which nothing is known
			s.sim.serve(i, backlogs)
			return math.NaN()
		}
		s.sim.ready[i] = wholeReplicas(n)
		if s.sim.serve(i, backlogs); s.sim.short(i) {
			return 1
		}
		return 0
	})
}

// Warm returns the replicas that floors alone would have had ready. A floor counts once it has stood
// for a warm-up, and a minute for the autoscaler to act. An unknown floor counts as 0.
func (s *Simulation) Warm(floors series.Series) series.Series {
	lowest := highWater{span: s.sim.duration(s.sim.ticks(s.sim.warmup+time.Minute) + 1)}
	lowest.add(-s.sim.tick, 0)
	whole := s.whole(floors)
	return s.sim.seriesOf(func(i int) float64 { return float64(-lowest.add(s.sim.duration(i), -whole[i])) })
}

// Lift returns the ready replicas, raised to those that floors would have had ready.
func (s *Simulation) Lift(ready, floors series.Series) series.Series {
	warm := s.Warm(floors)
	return s.sim.seriesOf(func(i int) float64 { return max(ready.Values[i], warm.Values[i]) })
}

func (s *Simulation) whole(floors series.Series) []int {
	whole := make([]int, len(s.sim.total))
	for i, v := range s.Sample(floors).Values {
		if !math.IsNaN(v) {
			whole[i] = wholeReplicas(v)
		}
	}
	return whole
}

// Paid returns the replicas that were paid for in order to have these ready: each from a warm-up earlier.
func (s *Simulation) Paid(ready series.Series) series.Series {
	paid := series.Missing(ready.Start, ready.End(), ready.Step)
	ahead := highWater{span: s.sim.duration(s.sim.ticks(s.sim.warmup) + 1)}
	for i, v := range slices.Backward(ready.Values) {
		if !math.IsNaN(v) {
			paid.Values[i] = float64(ahead.add(s.sim.duration(len(paid.Values)-i), wholeReplicas(v)))
		}
	}
	return paid
}
