package evaluate

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/floorcast/floorcast/schedule"
)

const (
	// mostReplicas stands in for a missing maximum. A load that needs more is refused.
	mostReplicas = 10_000_000
	// slack absorbs rounding: 0.7 × 10 is 7.000000000000001, and must not need an eighth replica.
	slack = 1e-9
)

func wholeReplicas(x float64) int { return int(math.Ceil(min(x, mostReplicas) - slack)) }

// withDefaults returns a with its kind, target, bounds and steps filled in from the contract.
func (a Autoscaler) withDefaults(c *schedule.Contract) Autoscaler {
	if a.Kind == "" {
		a.Kind = schedule.QueueWorkers
		if slices.ContainsFunc(c.Signals, func(s schedule.Signal) bool { return s.Queue == nil }) {
			a.Kind = schedule.HPA
		}
	}
	if a.Kind == schedule.QueueWorkers {
		a.Target = cmp.Or(a.Target, 1)
	}
	a.Target = cmp.Or(a.Target, c.Utilization, schedule.DefaultUtilization)
	a.Max = cmp.Or(a.Max, c.Max, mostReplicas)
	a.Min = new(min(valueOr(a.Min, valueOr(c.Baseline, 1)), a.Max))
	if len(a.Steps) == 0 && (a.Kind == schedule.StepScaling || a.Kind == schedule.SimpleScaling) {
		a.Steps = defaultSteps(a.Kind, a.Target)
	}
	return a
}

// retuned returns a with another target and minimum. The thresholds of steps move in proportion.
func (a Autoscaler) retuned(target float64, minimum int) Autoscaler {
	a.Steps = slices.Clone(a.Steps)
	for i := range a.Steps {
		a.Steps[i].Above *= target / a.Target
		a.Steps[i].Below *= target / a.Target
	}
	a.Target, a.Min = target, &minimum
	return a
}

// A reading is what an autoscaler knows at the start of a tick.
type reading struct {
	at              time.Duration
	pressure        float64 // the replicas that the load filled, a metric delay ago
	served          int     // the replicas that were ready then
	replicas, ready int
	min             int
}

// A scaler is a reactive autoscaler. It returns the replicas that it asks for.
type scaler interface{ scale(reading) int }

// passive never reacts, so the floor alone sets the count.
type passive struct{}

func (passive) scale(r reading) int { return r.min }

// A simulator runs autoscalers over one load. It reuses its buffers, so that a search may run hundreds.
type simulator struct {
	*demand
	warmup time.Duration
	split  int // the first tick of the later part
	trace
	pressure []float64
}

// A trace is one run, tick by tick.
type trace struct {
	replicas, ready []int
	short           []bool
}

func newSimulator(d *demand, warmup time.Duration, split int) *simulator {
	n := len(d.total)
	return &simulator{
		demand: d, warmup: warmup, split: split, pressure: make([]float64, n),
		trace: trace{replicas: make([]int, n), ready: make([]int, n), short: make([]bool, n)},
	}
}

// react runs the autoscaler a, which has its defaults, under floors, which may be nil.
func (s *simulator) react(a Autoscaler, floors []int) (earlier, later counts) {
	return s.run(s.scalerOf(a), a, floors)
}

func (s *simulator) scalerOf(a Autoscaler) scaler {
	if a.Kind == schedule.HPA || a.Kind == schedule.QueueWorkers {
		return newHPA(a, s.tick)
	}
	return newAWSPolicy(a, s.tick)
}

func (s *simulator) run(scaler scaler, a Autoscaler, floors []int) (earlier, later counts) {
	x := s.begin(scaler, a)
	x.advance(len(s.total), floors)
	return x.earlier, x.later
}

// A simulation is one run that is under way. Its simulator can have no other meanwhile.
type simulation struct {
	*simulator
	scaler           scaler
	autoscaler       Autoscaler
	delay, idleAfter int
	warm             highWater
	backlogs         []backlog

	next           int // the first tick that has not run
	lastBusy       int
	last           reading
	earlier, later counts
}

// begin starts at the size that the first load asks for.
func (s *simulator) begin(scaler scaler, a Autoscaler) *simulation {
	replicas := min(max(wholeReplicas(s.first()/a.Target), *a.Min), a.Max)
	if _, ok := scaler.(passive); ok {
		replicas = *a.Min
	}
	return &simulation{
		simulator: s, scaler: scaler, autoscaler: a,
		delay: s.ticks(valueOr(a.MetricDelay, time.Minute)), idleAfter: s.ticks(cmp.Or(a.IdleAfter, 5*time.Minute)),
		warm: highWater{span: s.duration(s.ticks(s.warmup) + 1)}, backlogs: s.backlogs(),
		last: reading{replicas: replicas, ready: replicas},
	}
}

// advance runs the ticks before end. A replica is paid for from when it is asked for, and serves a
// warm-up later; the newest go first. In a gap the scaler sees nothing and only the floor acts.
// Gaps are not counted.
func (x *simulation) advance(end int, floors []int) {
	s, a, r := x.simulator, &x.autoscaler, &x.last
	for ; x.next < end; x.next++ {
		i, t := x.next, &x.earlier
		if i >= s.split {
			t = &x.later
		}
		s.pressure[i], s.ready[i] = s.pressureAt(i, x.backlogs), r.ready
		seen := max(0, i-x.delay)
		r.at, r.pressure, r.served, r.min = s.duration(i), s.pressure[seen], s.ready[seen], *a.Min
		if floors != nil {
			r.min = max(r.min, min(floors[i], a.Max))
		}
		if r.pressure != 0 || s.total[seen] != 0 {
			x.lastBusy = i
		}
		var replicas int
		switch {
		case r.min == 0 && i-x.lastBusy >= x.idleAfter:
		case math.IsNaN(r.pressure):
			replicas = max(r.replicas, r.min)
		default:
			r.min = max(r.min, 1)
			replicas = x.scaler.scale(*r)
		}
		changed := replicas != r.replicas && i > 0
		r.replicas, r.ready = replicas, -x.warm.add(r.at, -replicas)
		s.replicas[i], s.ready[i] = replicas, r.ready
		s.short[i] = false
		if !math.IsNaN(s.total[i]) {
			s.serve(i, t, x.backlogs)
			t.count(replicas, changed, replicas == a.Max)
		}
	}
}

// pressureAt returns the replicas that the load fills at the start of tick i. For a queue, that is
// the workers that would clear its backlog in the longest wait.
func (s *simulator) pressureAt(i int, backlogs []backlog) float64 {
	pressure := s.direct[i]
	for q := range backlogs {
		pressure = max(pressure, backlogs[q].workers(i))
	}
	return pressure
}

// serve meets the load of tick i with the replicas that are ready.
func (s *simulator) serve(i int, t *counts, backlogs []backlog) {
	ready, direct := float64(s.ready[i]), s.direct[i]
	unserved, nearly := direct-ready, direct*(1+reserve)-ready
	for q := range backlogs {
		b := &backlogs[q]
		done, wait := b.serve(i, ready)
		t.waited, t.worked, t.longestWait = t.waited+done*wait, t.worked+done, max(t.longestWait, wait)
		if wait*(1+reserve) > b.maxWait {
			nearly = max(nearly, done, 2*slack)
		}
		if wait > b.maxWait {
			unserved = max(unserved, done, 2*slack)
		}
	}
	t.needed += s.total[i]
	t.nearly.add(nearly)
	if s.short[i] = t.short.add(unserved); s.short[i] {
		t.worst = max(t.worst, s.total[i]-ready)
	}
	if ready == 0 && s.total[i] > 0 && i > 0 && (s.ready[i-1] > 0 || s.total[i-1] == 0) {
		t.coldStarts++
	}
}
