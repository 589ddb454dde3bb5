package web

import (
	"math"
	"time"

	"github.com/floorcast/floorcast/evaluate"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/internal/service"
	"github.com/floorcast/floorcast/schedule"
)

// An accuracy holds the forecasts that were recorded at the time against the load that came.
// A forecast of a gap is left out.
type accuracy struct {
	evaluate.Errors
	Within   float64       // the share of the load at or below the bad case
	happened series.Series // the sample that each forecast was of
}

func scoreForecasts(t service.SignalTimeline) accuracy {
	a := accuracy{happened: series.Series{Start: t.Expected.Start, Step: t.Expected.Step}}
	var within float64
	for i, expected := range t.Expected.Values {
		at := t.Expected.Time(i)
		came := t.Load.At(at)
		a.happened.Values = append(a.happened.Values, came)
		if !math.IsNaN(expected + came) {
			a.Add(came, expected)
			if evaluate.Within(came, t.High.At(at)) {
				within++
			}
		}
	}
	a.Within = within / float64(a.Points)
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
	Floor          float64 // the replicas that the floors would have had ready
}

// findShortages judges each moment as the backtest and the report do. A shortage is covered if the
// replicas that the floors would have had ready make it none.
func findShortages(c *schedule.Contract, t service.Timeline) shortages {
	var s shortages
	counted := t.Replicas.Trim()
	if len(counted.Values) == 0 || len(t.Signals) == 0 {
		return s
	}
	w := &evaluate.Workload{Contract: *c}
	for _, signal := range t.Signals {
		w.Signals = append(w.Signals, evaluate.Signal{Load: signal.Load})
	}
	sim := evaluate.NewSimulation(w, series.Range{From: counted.Start, To: counted.End()})
	need, ready, floor, warm := sim.Demand(), sim.Sample(counted), sim.Sample(t.Floor), sim.Warm(t.Floor)
	short, stillShort := sim.Short(ready).Values, sim.Short(sim.Lift(ready, t.Floor)).Values
	for i, needed := range need.Values {
		if math.IsNaN(short[i]) {
			continue
		}
		s.Watched += need.Step
		if extra := floor.Values[i] - ready.Values[i]; extra > 0 {
			s.ExtraHours += extra * need.Step.Hours()
		}
		if short[i] == 0 {
			continue
		}
		now := episode{At: need.Time(i), Needed: needed, Ready: ready.Values[i], Floor: warm.Values[i]}
		if i == 0 || short[i-1] != 1 {
			s.Episodes = append(s.Episodes, now)
		}
		e := &s.Episodes[len(s.Episodes)-1]
		s.Short, e.Short = s.Short+need.Step, e.Short+need.Step
		if stillShort[i] == 0 {
			s.Covered, e.Covered = s.Covered+need.Step, e.Covered+need.Step
		}
		if now.Needed-now.Ready > e.Needed-e.Ready {
			e.Needed, e.Ready, e.Floor = now.Needed, now.Ready, now.Floor
		}
	}
	return s
}
