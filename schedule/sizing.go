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
	Rise     float64 // how far the load gets above its level within a lead, at its usual sharpest; 0 if not known
	Foreseen float64 // load that must be covered whatever the margin, as it is seen to be coming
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
	return rise * math.Pow(gap/rise, damping)
}

// withMargin returns the peak that the contract provides for: p itself if it is sized by hand, and
// else with the margin in place of the bad case.
func (x *deciding) withMargin(p Peak, rise float64) Peak {
	if !x.c.SizedByHand() {
		p.High = p.Expected + x.d.Margin*headroom(p, rise)
	}
	return p
}

// askForecast asks for a signal's peak, and returns the replicas that it fills.
func (x *deciding) askForecast(sig *Signal, in *SignalInput) float64 {
	e := in.Estimate
	if x.c.SizedByHand() || e == (Estimate{}) {
		e = Estimate{Peak: in.Peak}
	}
	load := x.c.load(sig, x.withMargin(e.Peak, e.Rise))
	x.ask(Reason{
		Kind: ReasonForecast, Name: sig.Name, Replicas: replicas(load),
		Expected: e.Expected, High: e.High, Value: e.Rise, Capacity: sig.capacity(),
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
	return fmt.Sprintf("in the next %s, %s should peak at %s, and at %s in a bad case (p%s). %s. With a margin of %s: (%s + %s × %s) ÷ %s a replica = %s, which rounds up to %s",
		prose.Duration(d.Lead), r.signal(), number(r.Expected), number(r.High), number(100*d.Quantile), weighed,
		number(d.Margin), number(r.Expected), number(d.Margin), number(room), number(r.Capacity), share((r.Expected+d.Margin*room)/r.Capacity),
		count(r.Replicas))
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
