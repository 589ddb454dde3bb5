package schedule

import (
	"cmp"
	"math"
	"time"
)

// askNeeds raises the floor to the largest thing that the contract or a person asks for.
func (x *deciding) askNeeds() {
	c := x.c
	if c.Min > 0 {
		x.ask(Reason{Kind: ReasonMin, Replicas: c.Min})
	}
	lost := false
	for i := range c.Signals {
		in := &SignalInput{}
		if i < len(x.in.Signals) {
			in = &x.in.Signals[i]
		}
		x.askSignal(&c.Signals[i], in)
		lost = lost || in.Knowledge == NoForecast
	}
	x.noteObjective()
	x.keep(lost)
	x.askScheduled()
	if x.pin != nil {
		x.ask(x.pin.reason(ReasonPin))
	}
}

// keep holds the floor at which a forecast was lost. What a window or a pin adds later is
// not kept, so that it still ends when it should.
func (x *deciding) keep(lost bool) {
	s := x.s
	if !lost {
		s.Keeping, s.Kept = false, 0
		return
	}
	if !s.Keeping || s.Floor < s.Kept {
		s.Keeping, s.Kept = true, s.Floor
	}
	if s.Kept > 0 {
		x.ask(Reason{Kind: ReasonKept, Replicas: s.Kept})
	}
}

func (x *deciding) askSignal(sig *Signal, in *SignalInput) {
	if in.Knowledge == NoForecast && len(in.Notes) == 0 {
		x.note(Reason{Kind: ReasonNoForecast, Name: sig.Name, Detail: "its history has not been read yet"})
	}
	failed := in.Failure != ""
	for _, r := range in.Notes {
		r.Name = sig.Name
		if r.Kind == ReasonStale || r.Kind == ReasonExpired {
			r.Detail, failed = in.Failure, false
		}
		x.note(r)
	}
	if failed {
		x.note(Reason{Kind: ReasonStale, Name: sig.Name, Time: in.Measured, Detail: in.Failure})
	}

	backlog := sig.Queue != nil && in.Backlog > 0 && !math.IsInf(in.Backlog, 0)
	if in.Knowledge != Forecasted && !backlog {
		return
	}
	var load float64
	if in.Knowledge == Forecasted {
		load = x.askForecast(sig, in)
	}
	if s := &in.Surge; s.Rule != "" {
		surge := x.c.load(sig, s.Peak)
		load = max(load, surge)
		x.ask(Reason{
			Kind: ReasonSurge, Name: sig.Name, Replicas: replicas(surge), Detail: s.Rule, Time: s.Start,
			Expected: s.Expected, High: s.High, Capacity: sig.FullAt(),
		})
	}
	if backlog {
		cleared := float64(sig.Queue.MaxWait) / float64(sig.Queue.PerMessage)
		load += in.Backlog / cleared
		x.ask(Reason{Kind: ReasonBacklog, Name: sig.Name, Replicas: replicas(load), Value: in.Backlog, Capacity: cleared})
	}
	n := replicas(load)
	if x.c.Zones > 1 && n > 0 {
		n = x.c.withZones(n)
		x.ask(Reason{Kind: ReasonZones, Name: sig.Name, Replicas: n, Value: float64(x.c.Zones)})
	}
	if x.c.Spare > 0 {
		x.ask(Reason{Kind: ReasonSpare, Name: sig.Name, Replicas: n + x.c.Spare, Value: float64(x.c.Spare)})
	}

	var ramp Reason
	for _, later := range in.Later {
		if r := x.ramp(sig.Name, x.c.need(sig, x.withMargin(later.Peak, in.Estimate.Usual)), later.After, x.c.Lead); r.Replicas > ramp.Replicas {
			ramp = r
		}
	}
	if ramp.Replicas > x.d.Floor {
		x.ask(ramp)
	}
}

func (x *deciding) askScheduled() {
	c := x.c
	if len(c.Windows) > 0 {
		early := c.Warmup + c.cycle()
		clock := readClock(x.d.At, c.Calendar.Location())
		for i := range c.Windows {
			w := &c.Windows[i]
			x.askFrom(Reason{Kind: ReasonWindow, Name: w.Name, Replicas: w.Min}, w.opensIn(clock, c.Calendar), early)
		}
	}
	for e := range Occurrences(c.Events, x.d.At, x.d.At.Add(c.Lead+LongestRamp)) {
		if e.Min > 0 {
			x.askFrom(Reason{Kind: ReasonEvent, Name: e.Name, Replicas: e.Min, Time: e.To}, e.From.Sub(x.d.At), c.Lead)
		}
	}
}

// askFrom asks for a minimum that starts after wait, from early before that, or sooner if the
// owner's scale-up rate needs longer.
func (x *deciding) askFrom(r Reason, wait, early time.Duration) {
	if wait <= 0 || wait < early {
		x.ask(r)
	} else if len(x.in.Target.ScaleUp) > 0 && wait < early+LongestRamp {
		if ramp := x.ramp(r.Name, r.Replicas, wait-early, early); ramp.Replicas > x.d.Floor {
			x.ask(ramp)
		}
	}
}

// load returns the replicas that a peak fills, unrounded.
func (c *Contract) load(sig *Signal, p Peak) float64 {
	return max(p.Expected/cmp.Or(c.Utilization, 1), p.High) / sig.FullAt()
}

// need returns the replicas for a peak, with those for a lost zone and the spare ones.
func (c *Contract) need(sig *Signal, p Peak) int {
	return c.withZones(replicas(c.load(sig, p))) + c.Spare
}

// Need returns the replicas that run a steady load on signal i at the contract's utilization, or at
// [DefaultUtilization], before any minimum or cap.
func (c *Contract) Need(i int, load float64) int {
	return c.need(&c.Signals[i], Peak{High: load / cmp.Or(c.Utilization, DefaultUtilization)})
}

// Fills returns how many replicas a load would keep full.
func (s *Signal) Fills(load float64) float64 { return load / s.FullAt() }

// withZones returns the least fleet that, spread evenly, keeps n when its largest zone is lost:
// 7 in 3 zones takes 11, which is 4 + 4 + 3.
func (c *Contract) withZones(n int) int {
	if c.Zones < 2 {
		return n
	}
	return n + (n+c.Zones-2)/(c.Zones-1)
}

// FullAt returns the load at which one replica is full, also for a queue.
func (s *Signal) FullAt() float64 {
	if s.Queue != nil {
		return 1 / s.Queue.PerMessage.Seconds()
	}
	return s.Capacity
}

// Replicas returns how many replicas fit under the ceiling.
func (c Ceiling) Replicas() int { return int(min(c.Limit/c.PerReplica+roundoff, MaxReplicas)) }

func (c Ceiling) reason() Reason {
	return Reason{Kind: ReasonCeiling, Name: c.Name, Replicas: c.Replicas(), Value: c.Limit, Capacity: c.PerReplica}
}

const (
	// roundoff keeps 168 / (80 × 0.7), which comes out a hair over 3, from costing a fourth replica.
	roundoff = 1e-9
	// negligible is a need that counts as none. A forecast of no load is seldom exactly 0, and
	// would otherwise keep a workload from scaling to zero.
	negligible = 1e-3
)

func replicas(load float64) int {
	if !(load > negligible) {
		return 0
	}
	return int(math.Ceil(min(load-roundoff, MaxReplicas)))
}
