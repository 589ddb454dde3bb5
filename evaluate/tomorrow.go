package evaluate

import (
	"fmt"
	"slices"

	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/schedule"
)

// tomorrow returns the outlook at the end of the period, and its floors.
func (r *replay) tomorrow() (Tomorrow, series.Series) {
	own, now := r.variants[0], r.period.To
	dayAhead := make([]forecast.Forecast, len(r.followers))
	for i, f := range r.followers {
		err := f.advance(now)
		if err == nil {
			dayAhead[i], err = schedule.DayAhead(&own.contract, f.tracker, now)
		}
		if err != nil {
			return Tomorrow{Warnings: []string{fmt.Sprintf("there is no forecast of %q: %v", f.Name, err)}}, series.Series{}
		}
	}
	status := own.inputs.Target
	status.Floor = own.state.Floor
	prospect := schedule.Outlook(&own.contract, dayAhead, status, now)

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
