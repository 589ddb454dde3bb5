package evaluate

import (
	"fmt"
	"strings"
	"time"

	"github.com/floorcast/floorcast/internal/prose"
	"github.com/floorcast/floorcast/schedule"
)

// A Finding is the conclusion of a backtest.
type Finding string

// The findings.
const (
	Cheaper  Finding = "cheaper"   // floors keep the objective for less than today, and beat retuning the autoscaler alone
	Safer    Finding = "safer"     // floors cut the risk, or keep an objective that is missed today, for less than retuning the autoscaler alone would take
	NoUse    Finding = "no-use"    // floors do not help
	TooShort Finding = "too-short" // too little was replayed to tell
	Unscaled Finding = "unscaled"  // there is no capacity, so only the forecast was scored
)

// Helps reports whether the finding is in favour of floors.
func (f Finding) Helps() bool { return f == Cheaper || f == Safer }

// A Verdict is a finding with its reasons in plain words. Its figures are of the later part.
type Verdict struct {
	Finding  Finding  `json:"finding"`
	Headline string   `json:"headline"`
	Reasons  []string `json:"reasons"`
	// Objective is what the verdict answers: the workload's own, or else today's risk.
	Objective schedule.Objective `json:"objective,omitempty"`
	CloseCall bool               `json:"close_call"`        // other days like these could well give another finding
	Assumed   []string           `json:"assumed,omitempty"` // what was not known, and was taken for granted

	// Advised is the strategy to follow, which is [Reactive] for no change, and the gain is its own.
	Advised Strategy `json:"advised,omitempty"`
	Gain
	SavingRange Range   `json:"saving_range"`
	HoursToday  float64 `json:"replica_hours_today_per_30_days"`
	Alone       Gain    `json:"retuning_alone"` // of the best advice that needs no floors; zero if that is to change nothing

	Paste Paste `json:"paste,omitzero"`
}

// Changes reports whether the advice is to change anything.
func (v Verdict) Changes() bool { return v.Advised != "" && v.Advised != Reactive }

// Grounds returns the reasons, led by what the figures take for granted.
func (v Verdict) Grounds() []string {
	if len(v.Assumed) == 0 {
		return v.Reasons
	}
	return append([]string{"Assumed: " + strings.Join(v.Assumed, "; ") + "."}, v.Reasons...)
}

// A Gain is how much better a strategy does than today's. It is negative where it costs or risks more.
// Its saving allows for the noise that samples of over a minute hide.
type Gain struct {
	Saving         float64 `json:"saving"` // a share of today's replica-hours
	HoursSaved     float64 `json:"replica_hours_saved_per_30_days"`
	MoneySaved     float64 `json:"cost_saved_per_30_days"`
	MinutesAvoided float64 `json:"minutes_short_avoided_per_30_days"`
}

// A Range is where a share most likely lies.
type Range struct {
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}

const (
	// leastPart is the measured time that each part needs: no weekend fills it.
	leastPart = 60 * time.Hour
	month     = 30 * day
)

func (c *comparison) verdict(finding Finding, advised, tuned, stopped *trial, reality *Reality) Verdict {
	b := brief{comparison: c, advised: advised, tuned: tuned, stopped: stopped}
	v := Verdict{Objective: c.goal, Assumed: c.replay.assumed()}
	if earlier, later := c.Duration(c.now.earlier.Ticks), c.Duration(c.now.later.Ticks); min(earlier, later) < leastPart {
		v.Finding, v.Headline = TooShort, "Too short to tell."
		v.Reasons = []string{b.unchanged(), fmt.Sprintf("Settings are chosen on one part of the replay and checked on the other. "+
			"Each needs %s of samples, and they have %s and %s. Twelve days of history are enough.", prose.Span(leastPart), prose.Span(earlier), prose.Span(later))}
		return v
	}
	v.Finding, v.Advised, v.Gain, v.Alone = finding, advised.Strategy, c.gain(advised), c.gain(c.bestAlone())
	v.HoursToday, v.Paste = c.now.Later.ReplicaHours*c.perMonth(), paste(c.replay.Workload, c.today, advised.Trial)

	drawn, others := c.doubt(finding, advised)
	b.saving = Range{min(drawn.Low, v.Saving), max(drawn.High, v.Saving)}
	if c.rough != nil && advised != c.now {
		b.saving.Low = min(b.saving.Low, c.rough.leastSaving(advised))
	}
	v.SavingRange, v.CloseCall, v.Headline, v.Reasons = b.saving, others > closeShare, b.headline(finding), b.reasons(finding)
	if v.CloseCall {
		v.Headline += " It is a close call."
		v.Reasons = append(v.Reasons, fmt.Sprintf("The finding rests on a few minutes, or on a small difference in cost: %s of random draws from these days give another. "+
			"A longer replay, with --from, may settle it.", prose.Percent(others)))
	}
	if reality.Disagrees() {
		v.Headline += " But first check the settings: the simulation is far from your real replicas."
	}
	return v
}

func (c *comparison) perMonth() float64 {
	return share(float64(month), float64(c.Duration(c.now.later.Ticks)))
}

func (c *comparison) gain(t *trial) Gain {
	hours := c.promise(t) * c.now.Later.ReplicaHours * c.perMonth()
	return Gain{c.promise(t), hours, hours * c.price, (c.now.Later.MinutesShort - t.Later.MinutesShort) * c.perMonth()}
}
