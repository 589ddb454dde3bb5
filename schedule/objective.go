package schedule

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/floorcast/floorcast/internal/prose"
)

// An Objective is the share of minutes in which the ready replicas must meet demand. 0 is none.
type Objective float64

// The objectives that may be set. Below the least, floors have nothing to do. Above the most, ten
// days of history hold too few minutes to tell whether it is kept.
const (
	LeastObjective Objective = 0.9
	MostObjective  Objective = 0.9999
)

// ParseObjective reads "99.5%". It also takes 99.5 and 0.995, which can mean nothing else.
func ParseObjective(text string) (Objective, error) {
	digits, marked := strings.CutSuffix(strings.TrimSpace(text), "%")
	v, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
	if marked || v > 1 {
		v /= 100
	}
	if o := Objective(math.Round(v*1e9) / 1e9); err == nil && o.valid() {
		return o, nil
	}
	return 0, fmt.Errorf("%q is not an objective; %s", text, objectiveRange)
}

const objectiveRange = "give the share of minutes that must not be short, from 90% to 99.99%, such as 99.5%"

func (o Objective) valid() bool { return o >= LeastObjective && o <= MostObjective }

func (o Objective) String() string {
	return strconv.FormatFloat(math.Round(float64(o)*1e9)/1e7, 'f', -1, 64) + "%"
}

// MarshalText writes o as people do.
func (o Objective) MarshalText() ([]byte, error) { return []byte(o.String()), nil }

// UnmarshalText is [ParseObjective].
func (o *Objective) UnmarshalText(text []byte) (err error) {
	*o, err = ParseObjective(string(text))
	return err
}

// A Tuning is what a replay of a workload's history found for its objective. The package evaluate
// makes one. With the zero value, floors keep the last margin, or take [DefaultMargin].
type Tuning struct {
	Margin   float64       `json:"margin"`
	Through  time.Time     `json:"through"`            // the end of the history that was replayed
	Replayed time.Duration `json:"replayed"`           // how much of it had samples and forecasts
	Target   float64       `json:"target"`             // that of the autoscaler in the replay
	Kept     float64       `json:"kept"`               // the share of minutes that these floors kept in it, one freak day aside
	Obstacle Obstacle      `json:"obstacle,omitempty"` // why that is less than the objective
	Budget   Budget        `json:"budget"`
}

// Tuned reports whether there was enough history to choose a margin.
func (t Tuning) Tuned() bool { return t.Replayed > 0 }

// An Obstacle is why no floors keep an objective.
type Obstacle string

// The obstacles.
const (
	ObstacleCap    Obstacle = "cap"    // demand is above a cap
	ObstacleSurges Obstacle = "surges" // load rises without warning, and too far for a margin
)

// A Budget is the minutes short that an objective allows over the last days, and those that were.
type Budget struct {
	Allowed float64 `json:"allowed"`
	Spent   float64 `json:"spent"`
	// Counted is the share of the time for which Spent comes from the replicas that really were ready
	// under enforced floors. For the rest, it comes from the replay.
	Counted float64 `json:"counted"`
}

// Left returns the share of the budget that is not spent. It is negative once the budget is overspent.
func (b Budget) Left() float64 {
	if b.Allowed == 0 {
		return 1
	}
	return 1 - b.Spent/b.Allowed
}

// overspent is the share by which a budget is overspent before that is a problem. The cheapest floors
// spend nearly all of it, so chance alone often takes ten days a little over.
const overspent = 0.5

// takeMargin settles the margin of this decision.
func (x *deciding) takeMargin() {
	s, t := x.s, &x.in.Tuning
	switch {
	case x.c.Objective == 0:
		s.Tuned, s.Margin = false, 0
	case !t.Through.IsZero():
		s.Tuned, s.Margin = true, t.Margin
	}
	switch {
	case s.Tuned:
		x.d.Margin = s.Margin
	case !x.c.SizedByHand():
		x.d.Margin = DefaultMargin
	}
}

// noteObjective records how the objective bears on the decision.
func (x *deciding) noteObjective() {
	if x.c.Objective == 0 {
		return
	}
	t := &x.in.Tuning
	x.d.Objective, x.d.Tuning = x.c.Objective, *t
	switch {
	case t.Through.IsZero():
		x.note(Reason{Kind: ReasonTuning, Value: x.d.Margin})
	case !t.Tuned():
		x.note(Reason{Kind: ReasonUntuned})
	case t.Obstacle != "":
		x.note(Reason{Kind: ReasonUnreachable, Name: x.c.Objective.String(), Value: t.Kept, Detail: string(t.Obstacle)})
	case t.Budget.Left() < -overspent:
		x.note(Reason{Kind: ReasonOverBudget, Name: x.c.Objective.String(), Value: t.Budget.Spent, Capacity: t.Budget.Allowed})
	}
}

func (r Reason) objectiveWords() string {
	switch r.Kind {
	case ReasonTuning:
		return fmt.Sprintf("history is yet to be replayed for the objective, and until then the margin is %s", number(r.Value))
	case ReasonUntuned:
		return "the floors are the default ones until there are three days of history to tune them to the objective"
	case ReasonOverBudget:
		return fmt.Sprintf("the objective of %s is missed: %.0f minutes were short in the last days, where it allows %s; if that goes on, the margin rises",
			r.Name, r.Value, number(r.Capacity))
	case ReasonUnreachable:
		why := "load rises too sharply, and without warning; shorten the warm-up, or lower the autoscaler's target"
		if Obstacle(r.Detail) == ObstacleCap {
			why = "demand is above a cap; raise the max, the ceiling or the target's own maximum"
		}
		can := "but %s can"
		if r.Value < float64(LeastObjective) {
			can = "since only %s of minutes are met"
		}
		return fmt.Sprintf("the objective of %s cannot be kept, "+can+": %s", r.Name, keptShare(r.Value), why)
	}
	return ""
}

// keptShare rounds down to a hundredth of a per cent, so that it can be set as an objective.
func keptShare(share float64) Objective { return Objective(math.Floor(share*1e4+roundoff) / 1e4) }

// explainObjective says where the margin comes from, and what is left of the budget.
func (d *Decision) explainObjective() []string {
	t := &d.Tuning
	if !t.Tuned() {
		return nil
	}
	source := "by the replay"
	if t.Budget.Counted > 0 {
		source = fmt.Sprintf("by the ready replicas for %s of the time, and by the replay for any other", prose.Percent(t.Budget.Counted))
	}
	return []string{
		fmt.Sprintf("The margin of %s is for the objective of %s. In a replay of the %s days before %s, under an autoscaler that aims at %s, it kept %s.",
			number(t.Margin), d.Objective, number(math.Round(10*t.Replayed.Hours()/24)/10), stamp(t.Through), prose.Percent(t.Target), keptShare(t.Kept)),
		fmt.Sprintf("Of a budget of %s minutes short, %.0f are spent, %s.", number(math.Round(10*t.Budget.Allowed)/10), t.Budget.Spent, source),
	}
}
