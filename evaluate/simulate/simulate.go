// Package simulate runs a reactive autoscaler over a load, under floors: an HPA, queue workers, or one of AWS's
// policies. It knows nothing of forecasts, does no I/O and reads no clock.
package simulate

import (
	"cmp"
	"math"
	"time"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/schedule"
)

const (
	// MostReplicas stands in for a missing maximum. A load that needs more is refused.
	MostReplicas = 10_000_000
	// Slack absorbs rounding: 0.7 × 10 is 7.000000000000001, and must not need an eighth replica.
	Slack = 1e-9
)

// WholeReplicas returns the replicas that it takes to serve x full ones.
func WholeReplicas(x float64) int { return int(math.Ceil(min(x, MostReplicas) - Slack)) }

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

// A Simulator runs autoscalers over one load. It reuses its buffers, so that a search may run hundreds.
type Simulator struct {
	*Load
	Warmup time.Duration
	trace
	pressure []float64 // see [reading]; it depends on the run only where there are queues
}

// A trace is one run, tick by tick.
type trace struct {
	Replicas, Ready []int     // paid for, and serving
	services        []service // nil without queues
}

// New returns a simulator in which a replica serves a warm-up after it is asked for.
func New(d *Load, warmup time.Duration) *Simulator {
	n := len(d.Total)
	s := &Simulator{Load: d, Warmup: warmup, pressure: d.direct, trace: trace{Replicas: make([]int, n), Ready: make([]int, n)}}
	if len(d.queues) > 0 {
		s.pressure, s.services = make([]float64, n), make([]service, n)
	}
	return s
}

// React runs the autoscaler a, which has its defaults, under floors, which may be nil.
func (s *Simulator) React(a Autoscaler, floors []int) {
	s.Begin(a).Advance(len(s.Total), floors)
}

// Alone runs the floors with no autoscaler. Of a, only the bounds count.
func (s *Simulator) Alone(a Autoscaler, floors []int) {
	s.begin(passive{}, a).Advance(len(s.Total), floors)
}

// Begin starts a run of the autoscaler a, which has its defaults, for floors that are not known yet.
func (s *Simulator) Begin(a Autoscaler) *Run { return s.begin(s.scalerOf(a), a) }

// Foresight returns the least floors that have a share of the load served in every tick.
func (s *Simulator) Foresight(share float64) []int {
	floors := make([]int, len(s.Total))
	ahead := highWater{span: s.Duration(s.Ticks(s.Warmup) + 1)}
	for i := range floors {
		last := len(floors) - 1 - i
		floors[last] = ahead.add(s.Duration(i), WholeReplicas(share*series.Highest(s.Total[last:last+1])))
	}
	return floors
}

func (s *Simulator) scalerOf(a Autoscaler) scaler {
	if a.Kind == schedule.HPA || a.Kind == schedule.QueueWorkers {
		return newHPA(a, s.Tick)
	}
	return newAWSPolicy(a, s.Tick)
}

// A Run is one run that is under way. Its simulator can have no other meanwhile.
type Run struct {
	simulator        *Simulator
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
func (s *Simulator) begin(scaler scaler, a Autoscaler) *Run {
	replicas := min(max(WholeReplicas(s.first()/a.Target), *a.Min), a.Max)
	if _, ok := scaler.(passive); ok {
		replicas = *a.Min
	}
	return &Run{
		simulator: s, scaler: scaler, autoscaler: a,
		delay: s.Ticks(valueOr(a.MetricDelay, time.Minute)), idleAfter: s.Ticks(cmp.Or(a.IdleAfter, 5*time.Minute)),
		warm: highWater{span: s.Duration(s.Ticks(s.Warmup) + 1)}, backlogs: s.backlogs(),
		replicas: replicas, ready: replicas,
	}
}

// Running returns the replicas that are paid for after the last tick that has run.
func (x *Run) Running() int { return x.replicas }

// Advance runs the ticks before end. A replica is paid for from when it is asked for, and serves a
// warm-up later; the newest go first. In a gap the scaler sees nothing and only the floor acts.
func (x *Run) Advance(end int, floors []int) {
	s, a := x.simulator, &x.autoscaler
	replicas, ready, queued := x.replicas, x.ready, len(x.backlogs) > 0
	for i := x.next; i < end; i++ {
		if replicas == ready && !queued {
			i = x.coast(i, end, floors, replicas)
		}
		if s.Ready[i] = ready; queued {
			s.pressure[i] = s.pressureAt(i, x.backlogs)
		}
		seen := max(0, i-x.delay)
		r := reading{at: s.Duration(i), pressure: s.pressure[seen], served: s.Ready[seen], replicas: replicas, ready: ready, min: *a.Min}
		if floors != nil {
			r.min = max(r.min, min(floors[i], a.Max))
		}
		if r.pressure != 0 || s.Total[seen] != 0 {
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
		if s.Replicas[i], s.Ready[i] = replicas, ready; queued && !math.IsNaN(s.Total[i]) {
			s.serve(i, x.backlogs)
		}
	}
	x.next, x.replicas, x.ready = max(x.next, end), replicas, ready
}

// coast passes over the ticks from i on in which the replicas, which are all ready, would stay as they
// are. It returns the last of them, which must still be run so that the windows hear of it, or else i.
func (x *Run) coast(i, end int, floors []int, replicas int) int {
	if i < x.delay || replicas < max(1, *x.autoscaler.Min) {
		return i
	}
	low, high := x.scaler.calm(replicas)
	if *x.autoscaler.Min == 0 {
		low = max(low, Slack) // no load at all starts the clock of scaling to zero
	}
	s, calm := x.simulator, 0
	for k, pressure := range s.pressure[i-x.delay : end-x.delay] {
		if !(pressure >= low && pressure <= high) || floors != nil && floors[i+k] > replicas {
			break
		}
		s.Replicas[i+k], s.Ready[i+k], calm = replicas, replicas, k
	}
	return i + calm
}

// pressureAt returns the replicas that the load fills at the start of tick i. For a queue, that is
// the workers that would clear its backlog in the longest wait.
func (s *Simulator) pressureAt(i int, backlogs []backlog) float64 {
	pressure := s.direct[i]
	for q := range backlogs {
		pressure = max(pressure, backlogs[q].workers(i))
	}
	return pressure
}

// serve works on the queues in tick i, with the replicas that are ready.
func (s *Simulator) serve(i int, backlogs []backlog) {
	if s.services == nil {
		return
	}
	var sum service
	for q := range backlogs {
		b := &backlogs[q]
		done, wait := b.serve(i, float64(s.Ready[i]))
		sum.waited, sum.worked, sum.longestWait = sum.waited+done*wait, sum.worked+done, max(sum.longestWait, wait)
		if wait*(1+Reserve) > b.maxWait {
			sum.nearlyLate = max(sum.nearlyLate, done, 2*Slack)
		}
		if wait > b.maxWait {
			sum.late = max(sum.late, done, 2*Slack)
		}
	}
	s.services[i] = sum
}

// A service is the work on the queues in one tick.
type service struct {
	late, nearlyLate            float64 // the work that waited too long, and that would have with the reserve
	waited, worked, longestWait float64
}

// Short reports whether the replicas of the latest run fell short in tick i. In a gap they did not.
func (s *Simulator) Short(i int) bool {
	return s.direct[i]-float64(s.Ready[i]) > Slack || s.services != nil && s.services[i].late > Slack
}
