// Package savings sets what the service recorded against what the autoscaler would have done alone.
// It does no I/O and reads no clock.
package savings

import (
	"math"
	"slices"
	"time"

	"github.com/floorcast/floorcast/evaluate"
	"github.com/floorcast/floorcast/evaluate/simulate"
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
	Target, Min series.Series // of the autoscaler; after the last record, it was as in Workload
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
	periods := r.periods(floor.Start)
	simulated := newCourse(sim, r.simulate(periods, 0, floor, enforced))
	sooner := simulated // had each edit of the autoscaler come right after the record before it
	if len(periods) > 1 {
		sooner = newCourse(sim, r.simulate(periods, r.Target.Step, floor, enforced))
	}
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
				row.Fit.add(floor.Step, recorded.at(i), recorded.at(i).nearer(simulated.at(i), sooner.at(i)))
			}
		}
		if row.Minutes > 0 {
			row.finish(r)
			rows = append(rows, row)
		}
	}
	return rows
}

func (r *Record) courses(sim *simulate.Simulation, mode Mode, recorded course, floor series.Series) (with, alone course) {
	if mode == Enforce {
		with, alone = recorded, newCourse(sim, sim.React(r.autoscaler(r.Before), series.Series{}))
	} else {
		with, alone = newCourse(sim, sim.Lift(recorded.ready, floor)), recorded
	}
	// A floor is paid for even if its replicas never become ready, which must not look like a saving.
	with.paid.Values = slices.Clone(recorded.paid.Values)
	for i, v := range floor.Values {
		with.paid.Values[i] = max(with.paid.Values[i], v)
	}
	return with, alone
}

func (r *Record) autoscaler(s evaluate.Settings) evaluate.Autoscaler {
	return r.Workload.Autoscaler.At(s, &r.Workload.Contract)
}

// A period is the time from which the autoscaler is known to have had some settings.
type period struct {
	from time.Time
	evaluate.Settings
}

// periods returns the recorded settings from start on. The present ones follow the last record.
func (r *Record) periods(start time.Time) (all []period) {
	add := func(from time.Time, s evaluate.Settings) {
		if len(all) == 0 {
			all = append(all, period{start, s})
		} else if s != all[len(all)-1].Settings {
			all = append(all, period{from, s})
		}
	}
	var end time.Time
	for i, target := range r.Target.Values {
		if minimum := r.Min.At(r.Target.Time(i)); !math.IsNaN(target + minimum) {
			add(r.Target.Time(i), evaluate.Settings{Target: target, Min: int(minimum)})
			end = r.Target.Time(i + 1)
		}
	}
	add(end, r.Workload.Autoscaler.Settings(&r.Workload.Contract))
	return all
}

// simulate returns the ready replicas of the autoscaler as it was at each time, under the floors that were
// enforced. It takes each change of settings to have come so much sooner than it was recorded.
func (r *Record) simulate(periods []period, sooner time.Duration, floor, enforced series.Series) series.Series {
	inForce, ready := series.Missing(floor.Start, floor.End(), floor.Step), series.Missing(floor.Start, floor.End(), floor.Step)
	for i, v := range floor.Values {
		if enforced.Values[i] == 1 {
			inForce.Values[i] = v
		}
	}
	from := floor.Start
	for i, p := range periods {
		to := floor.End()
		if i+1 < len(periods) {
			to = series.Earlier(to, floor.Time(floor.Index(periods[i+1].from.Add(-sooner))))
		}
		if to.After(from) {
			ready.Fill(evaluate.NewSimulation(&r.Workload, series.Range{From: from, To: to}).React(r.autoscaler(p.Settings), inForce))
			from = to
		}
	}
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

func newCourse(sim *simulate.Simulation, ready series.Series) course {
	return course{ready, sim.Paid(ready), sim.Short(ready)}
}

// A step is one moment of a course.
type step struct{ ready, paid, short float64 }

func (c course) at(i int) step { return step{c.ready.Values[i], c.paid.Values[i], c.short.Values[i]} }

// nearer returns the one of two steps whose ready replicas are nearer to those of s.
func (s step) nearer(a, b step) step {
	if math.Abs(b.ready-s.ready) < math.Abs(a.ready-s.ready) {
		return b
	}
	return a
}
