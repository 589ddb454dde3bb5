package evaluate

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/floorcast/floorcast/schedule"
)

func TestVerdicts(t *testing.T) {
	const ticks = 7 * 24 * 60
	// A result is replica-minutes in thousands, then the minutes short on the earlier and the later part.
	type result [3]int
	for name, c := range map[string]struct {
		floors, tuned, alone result // today's is {100, 200, 200}
		finding              Finding
		advised              Strategy
		says                 string
	}{
		"a saving that needs floors":       {result{108, 9, 9}, result{85, 190, 205}, result{100, 200, 200}, Cheaper, Tuned, "today's risk for 15% less"},
		"a saving that needs no floors":    {result{108, 190, 190}, result{85, 190, 190}, result{86, 190, 190}, NoUse, FixedMinimum, "That needs no forecast"},
		"a saving that was luck":           {result{108, 190, 190}, result{85, 190, 400}, result{100, 200, 200}, NoUse, Reactive, "did not hold up"},
		"safety, with the contract's own":  {result{108, 9, 10}, result{99, 140, 140}, result{130, 9, 9}, Safer, Floors, "95% less time short of capacity, for 8% more"},
		"safety, with leaner floors":       {result{160, 0, 0}, result{103, 20, 20}, result{190, 0, 0}, Safer, Tuned, "90% less time short of capacity, for 3% more"},
		"safety that a minimum also gives": {result{108, 9, 9}, result{108, 9, 9}, result{109, 9, 9}, NoUse, Reactive, "That needs no forecast"},
	} {
		t.Run(name, func(t *testing.T) {
			s := &search{
				simulator: newSimulator(&demand{tick: time.Minute, total: make([]float64, 2*ticks)}, 0, ticks),
				today:     Autoscaler{Kind: HPA, Target: 0.7, Min: new(2)}, tried: map[Strategy][]trial{},
			}
			record := func(strategy Strategy, target float64, r result) trial {
				part := func(short int) tally {
					return tally{ticks: ticks, paid: 1000 * r[0], needed: 60_000, short: risk{short, float64(short)}}
				}
				return s.record(strategy, Settings{Target: target, Min: 2}, part(r[1]), part(r[2]))
			}
			v := judge{
				search: s, workload: &Workload{Contract: schedule.Contract{Signals: unit}},
				now: record(Reactive, 0.7, result{100, 200, 200}), floors: record(Floors, 0.7, c.floors),
				tuned: record(Tuned, 0.85, c.tuned), stopped: record(Stopped, 0.85, result{80, 900, 900}),
				simple: []trial{record(FixedMinimum, 0.8, c.alone)},
			}.verdict()
			assert.Equal(t, c.finding, v.Finding)
			assert.Equal(t, c.advised, v.Advised)
			text := v.Headline + strings.Join(v.Reasons, " ")
			assert.Contains(t, text, c.says)
			assert.Equal(t, c.advised == Tuned, strings.Contains(text, "900 minutes short"), "the shortage if floorcast stops")
		})
	}
}
