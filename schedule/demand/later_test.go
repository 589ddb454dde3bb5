package demand_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/schedule"
)

func TestALaterEventIsWarnedOfAlikeOnEveryDay(t *testing.T) {
	quietSundays := func(at time.Time) float64 {
		if at.Weekday() == time.Sunday {
			return shop(at) / 4
		}
		return shop(at)
	}
	wholeDay := func(name string, days int) schedule.Event {
		from := monday.Add(-12*time.Hour).AddDate(0, 0, days)
		return schedule.Event{Name: name, Range: series.Range{From: from, To: from.Add(day)}, Multiplier: 3}
	}
	for _, asked := range []time.Duration{day, 5*day + 12*time.Hour} { // on a Tuesday, and as a Sunday begins
		r := newReplay(t, quietSundays, 0)
		r.contract.Max, r.contract.Events = 40, []schedule.Event{wholeDay("friday", 32), wholeDay("sunday", 34)}
		r.now = monday.Add(asked)
		warnings := r.outlook().Warnings
		require.Len(t, warnings, 1, asked)
		assert.Equal(t, "friday", warnings[0].Event)
		assert.InDelta(t, 60, warnings[0].Needed, 6)
	}
}
