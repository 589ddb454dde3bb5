package evaluate

import (
	"fmt"
	"slices"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/schedule"
)

// tomorrow returns the outlook at the end of the period, and its floors.
func (r *replay) tomorrow() (Tomorrow, series.Series) {
	own, now := r.own, r.period.To
	ahead := make([]schedule.DayAhead, len(r.playbacks))
	for i, p := range r.playbacks {
		if p.advance(now) == nil {
			ahead[i] = p.follower.DayAhead(&own.contract, p.reading(now), now)
		}
		if ahead[i].Knowledge != schedule.Forecasted {
			return Tomorrow{Warnings: []string{fmt.Sprintf("there is no forecast of %q, which has too few recent samples", p.Name)}}, series.Series{}
		}
	}
	prospect := schedule.Outlook(&own.contract, ahead, own.state, nil, own.inputs.Target, now)

	floors := series.Series{Start: prospect.Start, Step: prospect.Step}
	for _, floor := range prospect.Floors {
		floors.Values = append(floors.Values, float64(floor))
	}
	t := Tomorrow{Peak: slices.Max(prospect.Floors)}
	t.PeakAt = floors.Time(slices.Index(prospect.Floors, t.Peak)).In(r.location())
	for _, w := range prospect.Warnings {
		t.Warnings = append(t.Warnings, w.String())
	}
	return t, floors
}
