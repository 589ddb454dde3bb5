package schedule

import (
	"cmp"
	"fmt"
	"math"

	"github.com/floorcast/floorcast/internal/prose"
)

// SizedByHand reports whether the owner has set a utilization or a quantile. If not, a floor is the
// expected peak and a margin, which an objective tunes.
func (c *Contract) SizedByHand() bool { return c.Utilization != 0 || c.Quantile != 0 }

// BadCase returns the quantile that is forecast beside the median.
func (c *Contract) BadCase() float64 { return cmp.Or(c.Quantile, DefaultQuantile) }

// An Estimate is a forecast of the highest load over the lead.
type Estimate struct {
	Peak
	Usual    Usual
	Foreseen float64 // load that must be covered whatever the margin, as it is seen to be coming
}

// Usual is what the load does on a usual day. Each value is 0 if it is not known.
type Usual struct {
	Rise    float64 // how far the load gets above its level within a lead, at its sharpest
	Highest float64
}

// damping is the power of the gap between the bad case and the expected peak that a margin follows.
// With 1, which is a fixed quantile, the wildest hours take most of the money and prevent few
// minutes of shortage. On real traces, 0.5 to 0.7 do about equally well.
const damping = 0.6

// headroom returns the load that a margin of 1 adds to the expected peak: a weighted geometric mean
// of the gap to the bad case and the usual sharp rise.
func headroom(p Peak, rise float64) float64 {
	gap := max(0, p.High-p.Expected)
	if rise <= 0 {
		return gap
	}
	return rise * math.Exp(damping*math.Log(gap/rise)) // twice as fast as math.Pow
}

// The part of a margin above wideMargin lifts a floor to no more than ample times a usual day's peak.
// The widest margins thus tend to a fixed minimum, which is the cheapest cover for spikes that come
// without warning, where they would otherwise multiply the wildest hours' headroom.
const wideMargin, ample = 2, 1.2

// provided returns the load for which a margin provides.
func provided(p Peak, usual Usual, margin float64) float64 {
	room := headroom(p, usual.Rise)
	if margin <= wideMargin || usual.Highest <= 0 {
		return p.Expected + margin*room
	}
	return min(p.Expected+margin*room, max(p.Expected+wideMargin*room, ample*usual.Highest))
}

// withMargin returns the peak that the contract provides for: p itself if it is sized by hand, and
// else with the margin in place of the bad case.
func (x *deciding) withMargin(p Peak, usual Usual) Peak {
	if !x.c.SizedByHand() {
		p.High = provided(p, usual, x.d.Margin)
	}
	return p
}

// askForecast asks for a signal's peak, and returns the replicas that it fills.
func (x *deciding) askForecast(sig *Signal, in *SignalInput) float64 {
	e := in.Estimate
	if x.c.SizedByHand() || e == (Estimate{}) {
		e = Estimate{Peak: in.Peak}
	}
	load := x.c.load(sig, x.withMargin(e.Peak, e.Usual))
	x.ask(Reason{
		Kind: ReasonForecast, Name: sig.Name, Replicas: replicas(load),
		Expected: e.Expected, High: e.High, Value: e.Usual.Rise, Usual: e.Usual.Highest, Capacity: sig.FullAt(),
	})
	if foreseen := sig.Fills(e.Foreseen); foreseen > load {
		x.ask(Reason{Kind: ReasonRise, Name: sig.Name, Replicas: replicas(foreseen), High: e.Foreseen})
		return foreseen
	}
	return load
}

// marginArithmetic works through a [ReasonForecast] that was not sized by hand.
func (d *Decision) marginArithmetic(r Reason) string {
	gap, room := r.High-r.Expected, headroom(Peak{r.Expected, r.High}, r.Value)
	weighed := "The headroom is the gap between them, " + number(room)
	if r.Value > 0 {
		weighed = fmt.Sprintf("The headroom blends that gap with the usual sharp rise of %s: %s^%g × %s^%g = %s",
			number(r.Value), number(gap), damping, number(r.Value), 1-damping, number(room))
	}
	load := provided(Peak{r.Expected, r.High}, Usual{r.Value, r.Usual}, d.Margin)
	limit, sum := "", fmt.Sprintf("(%s + %s × %s)", number(r.Expected), number(d.Margin), number(room))
	if load < provided(Peak{r.Expected, r.High}, Usual{Rise: r.Value}, d.Margin) {
		limit = fmt.Sprintf(", whose part above %d lifts the floor only as far as %g times a usual day's peak of %s", wideMargin, ample, number(r.Usual))
		sum = fmt.Sprintf("max(%s + %d × %s, %g × %s)", number(r.Expected), wideMargin, number(room), ample, number(r.Usual))
	}
	return fmt.Sprintf("in the next %s, %s should peak at %s, and at %s in a bad case (p%s). %s. With a margin of %s%s: %s ÷ %s a replica = %s, which rounds up to %s",
		prose.Duration(d.Lead), r.signal(), number(r.Expected), number(r.High), number(100*d.Quantile), weighed,
		number(d.Margin), limit, sum, number(r.Capacity), share(load/r.Capacity), count(r.Replicas))
}

// sizing says in a few words how the contract sizes a floor.
func (c *Contract) sizing() string {
	switch {
	case c.Objective != 0:
		return "an objective of " + c.Objective.String()
	case c.SizedByHand():
		return fmt.Sprintf("%s utilization, room for p%s", prose.Percent(cmp.Or(c.Utilization, 1)), number(100*c.BadCase()))
	}
	return "the default margin"
}
