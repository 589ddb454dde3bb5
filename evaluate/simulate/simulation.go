package simulate

import (
	"math"
	"slices"
	"time"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/schedule"
)

// A Simulation is a [Simulator] for floors and replica
// counts that come from elsewhere. Every series that it returns has the same grid.
type Simulation struct {
	contract *schedule.Contract
	sim      *Simulator
}

// NewSimulation returns the simulation of a load under the contract that it was made for.
func NewSimulation(c *schedule.Contract, load *Load) *Simulation {
	return &Simulation{c, New(load, c.Warmup)}
}

// Demand returns the replicas that the load filled.
func (s *Simulation) Demand() series.Series {
	return series.Series{Start: s.sim.Start, Step: s.sim.Tick, Values: s.sim.Total}
}

// Sample returns the value that x has at the start of each step.
func (s *Simulation) Sample(x series.Series) series.Series {
	since := s.sim.Start.Sub(x.Start)
	return s.sim.SeriesOf(func(i int) float64 { return x.After(since + s.sim.Duration(i)) })
}

// React returns the replicas that an autoscaler has ready under floors, which may be empty or have gaps.
func (s *Simulation) React(a Autoscaler, floors series.Series) series.Series {
	s.sim.React(a.WithDefaults(s.contract), s.whole(floors))
	return s.sim.SeriesOf(func(i int) float64 { return float64(s.sim.Ready[i]) })
}

// Short returns 1 for each step in which the ready replicas fell short, 0 where they did not, and NaN
// where the load or the count is missing.
func (s *Simulation) Short(ready series.Series) series.Series {
	backlogs := s.sim.backlogs()
	return s.sim.SeriesOf(func(i int) float64 {
		n := ready.Values[i]
		if math.IsNaN(n + s.sim.Total[i]) {
			s.sim.Ready[i] = MostReplicas // no backlog is made up for a time of which nothing is known
			s.sim.serve(i, backlogs)
			return math.NaN()
		}
		s.sim.Ready[i] = WholeReplicas(n)
		if s.sim.serve(i, backlogs); s.sim.Short(i) {
			return 1
		}
		return 0
	})
}

// Warm returns the replicas that floors alone would have had ready. A floor counts once it has stood
// for a warm-up, and a minute for the autoscaler to act. An unknown floor counts as 0.
func (s *Simulation) Warm(floors series.Series) series.Series {
	lowest := highWater{span: s.sim.Duration(s.sim.Ticks(s.sim.Warmup+time.Minute) + 1)}
	lowest.add(-s.sim.Tick, 0)
	whole := s.whole(floors)
	return s.sim.SeriesOf(func(i int) float64 { return float64(-lowest.add(s.sim.Duration(i), -whole[i])) })
}

// Lift returns the ready replicas, raised to those that floors would have had ready.
func (s *Simulation) Lift(ready, floors series.Series) series.Series {
	warm := s.Warm(floors)
	return s.sim.SeriesOf(func(i int) float64 { return max(ready.Values[i], warm.Values[i]) })
}

func (s *Simulation) whole(floors series.Series) []int {
	whole := make([]int, len(s.sim.Total))
	for i, v := range s.Sample(floors).Values {
		if !math.IsNaN(v) {
			whole[i] = WholeReplicas(v)
		}
	}
	return whole
}

// Paid returns the replicas that were paid for in order to have these ready: each from a warm-up earlier.
func (s *Simulation) Paid(ready series.Series) series.Series {
	paid := series.Missing(ready.Start, ready.End(), ready.Step)
	ahead := highWater{span: s.sim.Duration(s.sim.Ticks(s.sim.Warmup) + 1)}
	for i, v := range slices.Backward(ready.Values) {
		if !math.IsNaN(v) {
			paid.Values[i] = float64(ahead.add(s.sim.Duration(len(paid.Values)-i), WholeReplicas(v)))
		}
	}
	return paid
}
