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

// A scaler is a reactive autoscaler.
type scaler interface {
	// scale returns the replicas that it asks for.
	scale(reading) int
	// calm returns the pressures at which it would ask for the same replicas as it has, which are within its
	// bounds, and would remember no more of a row of such readings than of the last. There may be none.
	calm(replicas int) (low, high float64)
}

// passive never reacts, so the floor alone sets the count.
type passive struct{}

func (passive) scale(r reading) int { return r.min }

func (passive) calm(int) (low, high float64) { return 1, 0 }

// A simulator runs autoscalers over one load. It reuses its buffers, so that a search may run hundreds.
type simulator struct {
	*demand
	warmup time.Duration
	split  int // the first tick of the later part
	trace
	pressure []float64 // see [reading]; it depends on the run only where there are queues
}

// A trace is one run, tick by tick.
type trace struct {
	replicas, ready []int
	services        []service // nil without queues
}

func newSimulator(d *demand, warmup time.Duration, split int) *simulator {
	n := len(d.total)
	s := &simulator{demand: d, warmup: warmup, split: split, pressure: d.direct, trace: trace{replicas: make([]int, n), ready: make([]int, n)}}
	if len(d.queues) > 0 {
		s.pressure, s.services = make([]float64, n), make([]service, n)
	}
	return s
}

// react runs the autoscaler a, which has its defaults, under floors, which may be nil.
func (s *simulator) react(a Autoscaler, floors []int) {
	s.begin(s.scalerOf(a), a).advance(len(s.total), floors)
}

func (s *simulator) scalerOf(a Autoscaler) scaler {
	if a.Kind == schedule.HPA || a.Kind == schedule.QueueWorkers {
		return newHPA(a, s.tick)
	}
	return newAWSPolicy(a, s.tick)
}

// A simulation is one run that is under way. Its simulator can have no other meanwhile.
type simulation struct {
	*simulator
	scaler           scaler
	autoscaler       Autoscaler
	delay, idleAfter int
	warm             highWater
	backlogs         []backlog

	next            int // the first tick that has not run
	lastBusy        int
	replicas, ready int // after the last tick that has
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
		replicas: replicas, ready: replicas,
	}
}

// advance runs the ticks before end. A replica is paid for from when it is asked for, and serves a
// warm-up later; the newest go first. In a gap the scaler sees nothing and only the floor acts.
func (x *simulation) advance(end int, floors []int) {
	s, a := x.simulator, &x.autoscaler
	replicas, ready, queued := x.replicas, x.ready, len(x.backlogs) > 0
	for i := x.next; i < end; i++ {
		if replicas == ready && !queued {
			i = x.coast(i, end, floors, replicas)
		}
		if s.ready[i] = ready; queued {
			s.pressure[i] = s.pressureAt(i, x.backlogs)
		}
		seen := max(0, i-x.delay)
		r := reading{at: s.duration(i), pressure: s.pressure[seen], served: s.ready[seen], replicas: replicas, ready: ready, min: *a.Min}
		if floors != nil {
			r.min = max(r.min, min(floors[i], a.Max))
		}
		if r.pressure != 0 || s.total[seen] != 0 {
			x.lastBusy = i
		}
		switch {
		case r.min == 0 && i-x.lastBusy >= x.idleAfter:
			replicas = 0
		case math.IsNaN(r.pressure):
			replicas = max(replicas, r.min)
		default:
			r.min = max(r.min, 1)
			replicas = x.scaler.scale(r)
		}
		ready = -x.warm.add(r.at, -replicas)
		if s.replicas[i], s.ready[i] = replicas, ready; queued && !math.IsNaN(s.total[i]) {
			s.serve(i, x.backlogs)
		}
	}
	x.next, x.replicas, x.ready = max(x.next, end), replicas, ready
}

// coast passes over the ticks from i on in which the replicas, which are all ready, would stay as they
// are. It returns the last of them, which must still be run so that the windows hear of it, or else i.
func (x *simulation) coast(i, end int, floors []int, replicas int) int {
	if i < x.delay || replicas < max(1, *x.autoscaler.Min) {
		return i
	}
	low, high := x.scaler.calm(replicas)
	if *x.autoscaler.Min == 0 {
		low = max(low, slack) // no load at all starts the clock of scaling to zero
	}
	s, calm := x.simulator, 0
	for k, pressure := range s.pressure[i-x.delay : end-x.delay] {
		if !(pressure >= low && pressure <= high) || floors != nil && floors[i+k] > replicas {
			break
		}
		s.replicas[i+k], s.ready[i+k], calm = replicas, replicas, k
	}
	return i + calm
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

// serve works on the queues in tick i, with the replicas that are ready.
func (s *simulator) serve(i int, backlogs []backlog) {
	if s.services == nil {
		return
	}
	var sum service
	for q := range backlogs {
		b := &backlogs[q]
		done, wait := b.serve(i, float64(s.ready[i]))
		sum.waited, sum.worked, sum.longestWait = sum.waited+done*wait, sum.worked+done, max(sum.longestWait, wait)
		if wait*(1+reserve) > b.maxWait {
			sum.nearlyLate = max(sum.nearlyLate, done, 2*slack)
		}
		if wait > b.maxWait {
			sum.late = max(sum.late, done, 2*slack)
		}
	}
	s.services[i] = sum
}

// A service is the work on the queues in one tick.
type service struct {
	late, nearlyLate            float64 // the work that waited too long, and that would have with the reserve
	waited, worked, longestWait float64
}

// short reports whether the replicas of the latest run fell short in tick i. In a gap they did not.
func (s *simulator) short(i int) bool {
	return s.direct[i]-float64(s.ready[i]) > slack || s.services != nil && s.services[i].late > slack
}
