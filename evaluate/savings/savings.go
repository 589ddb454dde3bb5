// Package savings sets what the service recorded against what the autoscaler would have done alone.
// It does no I/O and reads no clock.
package savings

import (
	"math"
	"time"

	"github.com/floorcast/floorcast/evaluate"
	"github.com/floorcast/floorcast/forecast/series"
)

// A Record is what is known of one workload's past.
type Record struct {
	// Workload has the load, the autoscaler as it is now and, in Replicas, the ready replicas. Where it
	// has no count at all, a simulation of the autoscaler stands in.
	Workload evaluate.Workload
	Owner    string

	Floor       series.Series // only minutes with a floor are counted
	Enforced    series.Series // 1 where the floor was enforced
	Target, Min series.Series // of the autoscaler; where one is missing, it was as in Workload
	Before      evaluate.Settings
}

// A Mode says whether figures are of floors that were enforced, or of floors that would have been.
type Mode string

// The modes.
const (
	Enforce Mode = "enforce"
	Shadow  Mode = "shadow"
)

// Rows returns what floors did in a span: a row for each mode in which any time was recorded.
//
// In enforce mode the record is set against a simulation of the autoscaler alone, at the settings
// Before. In shadow mode the record is the autoscaler alone, and is set against itself lifted to the floors.
func (r *Record) Rows(span series.Range) []Row {
	sim := evaluate.NewSimulation(&r.Workload, span)
	floor, enforced := sim.Sample(r.Floor), sim.Sample(r.Enforced)
	simulated := newCourse(sim, r.simulate(floor, enforced))
	recorded, counted := simulated, r.Workload.Replicas.Slice(span.From, span.To).Measured() > 0
	if counted {
		recorded = newCourse(sim, sim.Sample(r.Workload.Replicas))
	}
	known := knownSteps(sim.Demand(), floor, recorded.ready)

	var rows []Row
	for _, mode := range []Mode{Enforce, Shadow} {
		row := Row{Name: r.Workload.Name, Owner: r.Owner, Mode: mode, Workloads: 1}
		var with, alone course
		for i := range known {
			if !known[i] || (enforced.Values[i] == 1) != (mode == Enforce) {
				continue
			}
			if row.Minutes == 0 {
				with, alone = r.courses(sim, mode, recorded, floor)
			}
			row.add(floor.Time(i), floor.Step, with.at(i), alone.at(i))
			if counted {
				row.Fit.add(floor.Step, recorded.at(i), simulated.at(i))
			}
		}
		if row.Minutes > 0 {
			row.finish(r)
			rows = append(rows, row)
		}
	}
	return rows
}

func (r *Record) courses(sim *evaluate.Simulation, mode Mode, recorded course, floor series.Series) (with, alone course) {
	if mode == Enforce {
		return recorded, newCourse(sim, sim.React(r.autoscaler(r.Before), series.Series{}))
	}
	with = newCourse(sim, sim.Lift(recorded.ready, floor))
	for i, v := range floor.Values {
		with.paid.Values[i] = max(recorded.paid.Values[i], v)
	}
	return with, recorded
}

func (r *Record) autoscaler(s evaluate.Settings) evaluate.Autoscaler {
	return r.Workload.Autoscaler.At(s, &r.Workload.Contract)
}

// simulate returns the ready replicas of the autoscaler as it was at each time, under the floors that were enforced.
func (r *Record) simulate(floor, enforced series.Series) series.Series {
	inForce, ready := series.Missing(floor.Start, floor.End(), floor.Step), series.Missing(floor.Start, floor.End(), floor.Step)
	for i, v := range floor.Values {
		if enforced.Values[i] == 1 {
			inForce.Values[i] = v
		}
	}
	settings, from := r.Workload.Autoscaler.Settings(&r.Workload.Contract), floor.Start
	flush := func(to time.Time) {
		if to.After(from) {
			ready.Fill(evaluate.NewSimulation(&r.Workload, series.Range{From: from, To: to}).React(r.autoscaler(settings), inForce))
			from = to
		}
	}
	for i, target := range r.Target.Values {
		at := r.Target.Time(i)
		if minimum := r.Min.At(at); !math.IsNaN(target+minimum) && at.Before(floor.End()) {
			if next := (evaluate.Settings{Target: target, Min: int(minimum)}); next != settings {
				flush(floor.Time(floor.Index(at)))
				settings = next
			}
		}
	}
	flush(floor.End())
	return ready
}

// longestCatchUp is the time that a simulated autoscaler gets to catch up after a gap in the load, in
// which the real one went on. A shorter gap gives it as long as the gap was.
const longestCatchUp = 20 * time.Minute

// knownSteps returns the steps that count: those with load, a floor and a count of replicas.
func knownSteps(demand, floor, ready series.Series) []bool {
	known := make([]bool, len(demand.Values))
	var behind time.Duration
	begun := false
	for i, v := range demand.Values {
		switch {
		case math.IsNaN(v) && begun:
			behind = min(behind+demand.Step, longestCatchUp)
		case math.IsNaN(v):
		case behind > 0:
			behind -= demand.Step
		default:
			begun, known[i] = true, !math.IsNaN(floor.Values[i]+ready.Values[i])
		}
	}
	return known
}

// A course is replicas over time, real or simulated. All are paid for and judged by one rule.
type course struct{ ready, paid, short series.Series }

func newCourse(sim *evaluate.Simulation, ready series.Series) course {
	return course{ready, sim.Paid(ready), sim.Short(ready)}
}

// A step is one moment of a course.
type step struct{ ready, paid, short float64 }

func (c course) at(i int) step { return step{c.ready.Values[i], c.paid.Values[i], c.short.Values[i]} }
