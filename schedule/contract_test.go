package schedule_test

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/schedule"
)

func TestValidateNamesTheField(t *testing.T) {
	require.NoError(t, contract().Validate())
	type c = *schedule.Contract
	hour := series.Range{From: monday, To: monday.Add(time.Hour)}
	for field, spoil := range map[string]func(c){
		"signals":                      func(c c) { c.Signals = nil },
		"signals[0].capacity":          func(c c) { c.Signals[0].Capacity = math.NaN() },
		"signals[1].name":              func(c c) { c.Signals = append(c.Signals, c.Signals[0]) },
		"signals[0].queue.per_message": func(c c) { c.Signals[0].Queue = &schedule.Queue{MaxWait: time.Minute} },
		"utilization":                  func(c c) { c.Utilization = 70 },
		"quantile":                     func(c c) { c.Quantile = 1 },
		"lead":                         func(c c) { c.Warmup = time.Hour },
		"min":                          func(c c) { c.Min = 101 },
		"baseline":                     func(c c) { c.Baseline = new(-1) },
		"fall.fraction":                func(c c) { c.Fall.Fraction = 25 },
		"ceilings[0].per_replica":      func(c c) { c.Ceilings = []schedule.Ceiling{{Limit: 500}} },
		"ceilings[0].limit":            func(c c) { c.Ceilings = []schedule.Ceiling{{PerReplica: 500, Limit: 20}} },
		"windows[0].from":              func(c c) { c.Windows = []schedule.Window{{From: 25 * time.Hour, Min: 1}} },
		"windows[1].min":               func(c c) { c.Windows = []schedule.Window{{Min: 1}, {Min: 101}} },
		"events[0].to":                 func(c c) { c.Events = []schedule.Event{{Range: series.Range{From: monday}, Min: 1}} },
		"events[0].min":                func(c c) { c.Events = []schedule.Event{{Range: hour}} },
		"events[0].multiplier":         func(c c) { c.Events = []schedule.Event{{Range: hour, Multiplier: 0.5}} },
		"guards[0].blocks":             func(c c) { c.Guards = []schedule.Guard{{Blocks: "up"}} },
		"guards":                       func(c c) { c.Guards = make([]schedule.Guard, schedule.MaxGuards+1) },
	} {
		t.Run(field, func(t *testing.T) {
			c := contract()
			spoil(c)
			var fault *schedule.FieldError
			require.ErrorAs(t, c.Validate(), &fault)
			assert.Equal(t, field, fault.Field)
			assert.EqualError(t, c.Validate(), fault.Error(), "one fault gives one error")
		})
	}
}

func TestAnOverrideNeedsAReasonAndAnEnd(t *testing.T) {
	later := monday.Add(time.Hour)
	for message, o := range map[string]schedule.Override{
		`kind is "hold"`:          {Kind: "hold", Reason: "x", Expires: later},
		"replicas is 0; a pin":    {Kind: schedule.Pin, Reason: "x", Expires: later},
		"a freeze takes none":     {Kind: schedule.Freeze, Replicas: 3, Reason: "x", Expires: later},
		"reason is empty":         {Kind: schedule.Pause, Expires: later},
		"every override must end": {Kind: schedule.Pause, Reason: "x", Created: monday},
	} {
		assert.ErrorContains(t, o.Validate(), message)
	}
}

func TestFindings(t *testing.T) {
	fields := func(c *schedule.Contract, baseline int) (fields []string) {
		for _, f := range c.Findings(baseline, monday) {
			fields = append(fields, f.Field)
		}
		return fields
	}
	c := contract()
	c.Review = monday.Truncate(day)
	assert.Empty(t, fields(c, 2), "a review is not overdue on its day")
	c.Review = c.Review.Add(-day)
	assert.Equal(t, []string{"review", "min"}, fields(c, 1))

	c = contract()
	c.Windows = []schedule.Window{{From: 8 * time.Hour, To: 18 * time.Hour, Min: 1}}
	assert.Empty(t, fields(c, 0))
	assert.Equal(t, []string{"min"}, fields(c, 1), "a window of 1 changes nothing")
	c.Events = []schedule.Event{{Range: series.Range{From: monday, To: monday.Add(day)}, Min: 200}}
	assert.Equal(t, []string{"events[0].min"}, fields(c, 0))
}

func TestTextFromOutsideStaysOnItsLine(t *testing.T) {
	r := schedule.Reason{Kind: schedule.ReasonFreeze, Name: "a\nb", Detail: "\x1b[2J", Time: monday}
	assert.Equal(t, "falls are frozen by a b until Mon 2 Mar 12:00 UTC (\uFFFD[2J)", r.String())
}
