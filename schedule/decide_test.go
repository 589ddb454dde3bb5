package schedule_test

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/forecast/calendar"
	"github.com/floorcast/floorcast/forecast/recur"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/schedule"
)

func TestTheFloorRule(t *testing.T) {
	type contract = schedule.Contract
	peak := func(expected, high float64) []schedule.SignalInput {
		return []schedule.SignalInput{{Knowledge: schedule.Forecasted, Peak: schedule.Peak{Expected: expected, High: high}, Backlog: math.NaN()}}
	}
	queue := []schedule.Signal{{Queue: &schedule.Queue{PerMessage: 500 * time.Millisecond, MaxWait: time.Minute}}}
	database := []schedule.Ceiling{{Name: "database", PerReplica: 20, Limit: 500}}
	for name, tc := range map[string]struct {
		contract contract
		signals  []schedule.SignalInput
		baseline int
		floor    int
		cause    schedule.ReasonKind
	}{
		"expected load runs at the utilization": {contract{}, peak(500, 600), 0, 9, schedule.ReasonForecast},
		"a bad case still fits":                 {contract{}, peak(500, 900), 0, 12, schedule.ReasonForecast},
		"an exact fit costs no more":            {contract{}, peak(168, 0), 0, 3, schedule.ReasonForecast},
		"a trace of load allows zero":           {contract{}, peak(0, 0.01), 0, 0, schedule.ReasonBaseline},
		"vast load does not overflow":           {contract{}, peak(1e300, 1e300), 0, schedule.MaxReplicas, schedule.ReasonForecast},
		"the largest signal wins": {
			contract{Signals: []schedule.Signal{{Capacity: 80}, {Name: "cores", Capacity: 2}}}, append(peak(100, 100), peak(14, 15)...), 0, 10, schedule.ReasonForecast,
		},
		"a backlog alone":            {contract{Signals: queue}, []schedule.SignalInput{{Backlog: 3600}}, 0, 30, schedule.ReasonBacklog},
		"a backlog adds to arrivals": {contract{Signals: queue}, []schedule.SignalInput{{Backlog: 3600, Knowledge: schedule.Forecasted, Peak: schedule.Peak{Expected: 14}}}, 0, 40, schedule.ReasonBacklog},
		"an unknown backlog":         {contract{Signals: queue}, peak(14, 14), 0, 10, schedule.ReasonForecast},
		"spare":                      {contract{Spare: 1}, peak(500, 600), 0, 10, schedule.ReasonSpare},
		"7 in 3 zones":               {contract{Zones: 3}, peak(392, 0), 0, 11, schedule.ReasonZones},
		"7 in 2 zones, and a spare":  {contract{Zones: 2, Spare: 1}, peak(392, 0), 0, 15, schedule.ReasonSpare},
		"min":                        {contract{Min: 4}, peak(10, 10), 2, 4, schedule.ReasonMin},
		"baseline":                   {contract{Min: 4}, peak(10, 10), 6, 6, schedule.ReasonBaseline},
		"max":                        {contract{Max: 5}, peak(500, 600), 0, 5, schedule.ReasonMax},
		"ceiling":                    {contract{Max: 40, Ceilings: database}, peak(5000, 0), 0, 25, schedule.ReasonCeiling},
		"the baseline outranks caps": {contract{Max: 5}, peak(500, 600), 7, 7, schedule.ReasonBaseline},
	} {
		t.Run(name, func(t *testing.T) {
			c := tc.contract
			c.Utilization = 0.7
			if c.Signals == nil {
				c.Signals = []schedule.Signal{{Capacity: 80}}
			}
			in := schedule.Inputs{Signals: tc.signals, Target: schedule.TargetStatus{Baseline: tc.baseline}}
			d, _ := schedule.Decide(&c, schedule.State{}, in, monday)
			assert.Equal(t, tc.floor, d.Floor)
			assert.Equal(t, tc.cause, d.Cause().Kind)
		})
	}
}

func TestFallLimitsCanBeSet(t *testing.T) {
	w := newWorld(t, atomic, 3)
	w.contract.Fall = schedule.Fall{Hold: 20 * time.Minute, Fraction: 0.5, Interval: 2 * time.Minute}
	w.run(40, 1)
	assert.Equal(t, map[int]int{20: 20, 22: 10, 24: 7}, changes(40, w.run(7, 40)))
}

func TestWhatStopsAFall(t *testing.T) {
	for kind, stop := range map[schedule.ReasonKind]func(*world){
		schedule.ReasonGuard:       func(w *world) { w.inputs.Guards[0] = schedule.True },
		schedule.ReasonGuardUnread: func(w *world) { w.inputs.Guards[0] = schedule.Unreadable },
		schedule.ReasonRollout:     func(w *world) { w.target.Rollout = true },
		schedule.ReasonFreeze:      func(w *world) { w.override(schedule.Freeze, 0, 2*time.Hour) },
	} {
		t.Run(string(kind), func(t *testing.T) {
			w := newWorld(t, atomic, 3)
			w.contract.Guards, w.inputs.Guards = []schedule.Guard{{Name: "deploy"}}, []schedule.Truth{schedule.False}
			stop(w)
			assert.Equal(t, []int{10}, w.run(10, 1), "it stops no rise")
			assert.Empty(t, changes(10, w.run(0, 60)))
			assert.Equal(t, kind, w.last.Decision.Cause().Kind)

			w.inputs.Guards[0], w.target.Rollout, w.inputs.Overrides = schedule.False, false, nil
			assert.Equal(t, map[int]int{0: 8, 5: 6}, changes(10, w.wait(6)))
		})
	}
}

func TestEachUnreadableGuardGetsSixHours(t *testing.T) {
	w := newWorld(t, atomic, 3)
	w.contract.Guards = []schedule.Guard{{Name: "deploy"}, {Name: "incident"}}
	w.inputs.Guards = []schedule.Truth{schedule.Unreadable, schedule.False}
	w.run(10, 1)
	assert.Equal(t, map[int]int{359: 8}, changes(10, w.run(0, 360)))
	assert.True(t, w.last.Decision.Alerting(schedule.AlertGuard))
	w.inputs.Guards[1] = schedule.Unreadable
	assert.Equal(t, map[int]int{360: 6}, changes(8, w.run(0, 361)))
}

func TestAGuardStopsRisesButNotAPin(t *testing.T) {
	w := newWorld(t, atomic, 3)
	w.contract.Guards = []schedule.Guard{{Name: "database", Blocks: schedule.Rises}}
	assert.Equal(t, []int{10}, w.run(10, 1), "an unreadable one stops nothing")
	w.inputs.Guards = []schedule.Truth{schedule.True}
	assert.Equal(t, []int{10}, w.run(20, 1))
	w.override(schedule.Pin, 15, time.Minute)
	assert.Equal(t, []int{15}, w.run(20, 1))
	assert.Equal(t, 12, w.run(0, 6)[5])
}

func TestPinsAndCapsExpire(t *testing.T) {
	w := newWorld(t, atomic, 3)
	w.contract.Max = 20
	w.override(schedule.Pin, 30, 10*time.Minute)
	assert.Equal(t, []int{20}, w.run(5, 1))
	assert.Contains(t, w.last.Decision.Summary(), "cap override")
	w.override(schedule.Cap, 50, 16*time.Minute)
	assert.Equal(t, map[int]int{0: 30, 14: 23, 16: 20, 21: 15}, changes(20, w.run(5, 22)))

	w.contract.Max = 8
	assert.Equal(t, []int{8}, w.run(5, 1), "a lowered cap waits for no step")
	assert.Equal(t, schedule.ReasonMax, w.last.Decision.Cause().Kind)
}

func TestWithNoForecastTheFloorStaysAndSchedulesApply(t *testing.T) {
	w := newWorld(t, atomic, 3)
	w.contract.Windows = []schedule.Window{{From: 14 * time.Hour, To: 15 * time.Hour, Min: 8}}
	w.contract.Events = []schedule.Event{{Range: series.Range{From: monday.Add(4 * time.Hour), To: monday.Add(5 * time.Hour)}, Min: 7, Multiplier: 3}}
	w.run(6, 1)
	w.inputs.Signals = nil
	assert.Equal(t, map[int]int{116: 8, 184: 6, 230: 7, 304: 6}, changes(6, w.wait(600)))
	assert.True(t, w.last.Decision.Alerting(schedule.AlertNoForecast))
}

func TestOneSignalWithNoForecastStopsFalls(t *testing.T) {
	w := newWorld(t, atomic, 3)
	w.contract.Signals = append(w.contract.Signals, schedule.Signal{Name: "cores", Capacity: 100})
	w.inputs.Signals = append(needing(2), needing(10)...)
	w.wait(1)
	assert.Empty(t, changes(10, w.run(2, 60)))
	assert.Equal(t, []int{12}, w.run(12, 1))
}

func TestWindows(t *testing.T) {
	berlin := berlinCalendar(t)
	weekdays := recur.Days{Weekdays: recur.MonToFri}
	const h = time.Hour
	for name, tc := range map[string]struct {
		window schedule.Window
		from   string   // two days are watched from this UTC date
		edges  []string // when the window is raised and dropped, in UTC
	}{
		"weekdays, early by the warm-up": {schedule.Window{Days: weekdays, From: 8*h + h/2, To: 19 * h}, "2026-03-06", []string{"06 07:27", "06 18:00"}},
		"the last working day":           {schedule.Window{Days: recur.Days{Weekdays: recur.MonToFri, Working: true, Last: recur.SetOf(1)}, From: 18 * h, To: 20 * h}, "2026-02-26", []string{"27 16:57", "27 19:00"}},
		"not on a holiday":               {schedule.Window{Days: recur.Days{SkipHolidays: true}, From: 8 * h, To: 9 * h}, "2026-04-03", []string{"04 05:57", "04 07:00"}},
		"across midnight":                {schedule.Window{Days: recur.Days{Weekdays: recur.SetOf(time.Friday)}, From: 22 * h, To: 2 * h}, "2026-03-06", []string{"06 20:57", "07 01:00"}},
		"started in mid-window":          {schedule.Window{Days: recur.Days{Weekdays: recur.SetOf(time.Thursday)}, From: 22 * h, To: 2 * h}, "2026-03-06", []string{"06 00:00", "06 01:00"}},
		"early into the day before":      {schedule.Window{Days: recur.Days{Weekdays: recur.SetOf(time.Saturday)}, To: 24 * h}, "2026-03-06", []string{"06 22:57", "07 23:00"}},
		"a 23-hour day":                  {schedule.Window{From: 8 * h, To: 9 * h}, "2026-03-28", []string{"28 06:57", "28 08:00", "29 05:57", "29 07:00"}},
		"a 25-hour day":                  {schedule.Window{From: 8 * h, To: 9 * h}, "2026-10-24", []string{"24 05:57", "24 07:00", "25 06:57", "25 08:00"}},
		"starts in the skipped hour":     {schedule.Window{From: 2*h + h/2, To: 5 * h}, "2026-03-28", []string{"28 01:27", "28 04:00", "29 00:57", "29 03:00"}},
		"starts in the repeated hour":    {schedule.Window{From: 2*h + h/2, To: 5 * h}, "2026-10-24", []string{"24 00:27", "24 03:00", "25 00:27", "25 04:00"}},
		"ends in the repeated hour":      {schedule.Window{Days: recur.Days{Weekdays: recur.SetOf(time.Sunday)}, From: h, To: 2*h + h/2}, "2026-10-24", []string{"24 22:57", "25 02:00"}},
	} {
		t.Run(name, func(t *testing.T) {
			c := contract()
			tc.window.Min = 10
			c.Windows, c.Calendar = []schedule.Window{tc.window}, berlin
			start, err := time.Parse(time.DateOnly, tc.from)
			require.NoError(t, err)
			var edges []string
			floor := 0
			for now := start; now.Before(start.Add(48 * h)); now = now.Add(time.Minute) {
				if d, _ := schedule.Decide(c, schedule.State{}, schedule.Inputs{Signals: needing(0)}, now); d.Floor != floor {
					edges, floor = append(edges, now.Format("02 15:04")), d.Floor
				}
			}
			assert.Equal(t, tc.edges, edges)
		})
	}
}

func TestAKeepaliveScalesToZeroAtNight(t *testing.T) {
	w := newWorld(t, atomic, 0)
	w.contract.Windows = []schedule.Window{{From: 8 * time.Hour, To: 18 * time.Hour, Min: 1}}
	assert.Equal(t, map[int]int{0: 1, 365: 0, 1197: 1}, changes(0, w.run(0, 1440)))
}

func TestARiseKeepsToTheOwnersRateByStartingEarly(t *testing.T) {
	pods, percent := schedule.RiseLimit{Replicas: 2, Period: 2 * time.Minute}, schedule.RiseLimit{Percent: 50, Period: 2 * time.Minute}
	for name, tc := range map[string]struct {
		limits  []schedule.RiseLimit
		fastest bool
		most    func(int) int
		first   int // the minute of the first rise; the window is due at 57
	}{
		"replicas":    {[]schedule.RiseLimit{pods}, false, func(n int) int { return n + 2 }, 41},
		"per cent":    {[]schedule.RiseLimit{percent}, false, func(n int) int { return n + (n+1)/2 }, 49},
		"the slowest": {[]schedule.RiseLimit{percent, pods}, false, func(n int) int { return n + 2 }, 41},
		"the fastest": {[]schedule.RiseLimit{pods, percent}, true, func(n int) int { return n + max(2, (n+1)/2) }, 49},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, atomic, 3)
			w.target.ScaleUp, w.target.Fastest = tc.limits, tc.fastest
			w.contract.Windows = []schedule.Window{{From: 13 * time.Hour, To: 19 * time.Hour, Min: 20}}
			minimums := w.run(0, 60)
			for i := 2; i < len(minimums); i++ {
				require.LessOrEqual(t, minimums[i], tc.most(minimums[i-2]))
			}
			assert.Contains(t, []int{56, 57}, slices.Index(minimums, 20))
			assert.InDelta(t, tc.first, slices.IndexFunc(minimums, func(n int) bool { return n > 3 }), 2)
		})
	}
}

func TestASuddenNeedKeepsToTheRateFromTheRunningReplicas(t *testing.T) {
	w := newWorld(t, atomic, 3)
	w.target.ScaleUp, w.target.Replicas = []schedule.RiseLimit{{Replicas: 1, Period: 15 * time.Second}}, 10
	assert.Equal(t, []int{14, 18, 20}, w.run(20, 3))

	w.target.ScaleUp = []schedule.RiseLimit{{}}
	assert.Equal(t, []int{20}, w.run(30, 1), "scaling up is disabled")
}

func TestAPulledFloorBeatsTheTolerance(t *testing.T) {
	assert.Equal(t, 26, schedule.PullValue(24, 0.1))
	assert.Equal(t, 24, schedule.PullValue(24, 0))
	assert.Zero(t, schedule.PullValue(0, 0.1))

	ignored := func(value, running int) bool { return 100*value <= 110*running }
	for floor := 1; floor <= 500; floor++ {
		value := schedule.PullValue(floor, schedule.DefaultTolerance)
		require.GreaterOrEqual(t, value, floor)
		require.False(t, ignored(value, floor-1))
		require.True(t, value == floor || ignored(value-1, floor-1), "no smaller value would do")
	}
}

func berlinCalendar(t testing.TB) *calendar.Calendar {
	loc, err := time.LoadLocation("Europe/Berlin")
	require.NoError(t, err)
	c, err := calendar.New(loc, "DE", nil)
	require.NoError(t, err)
	return c
}

func BenchmarkDecide(b *testing.B) {
	berlin := berlinCalendar(b)
	full := contract()
	full.Min, full.Spare, full.Zones, full.Calendar = 2, 1, 3, berlin
	full.Windows = []schedule.Window{{From: 8 * time.Hour, To: 19 * time.Hour, Min: 10}}
	full.Ceilings = []schedule.Ceiling{{Name: "database", PerReplica: 20, Limit: 500}}
	full.Guards = []schedule.Guard{{Name: "deploy"}}
	for name, c := range map[string]*schedule.Contract{"plain": contract(), "full": full} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			in := schedule.Inputs{Signals: needing(0), Guards: []schedule.Truth{schedule.False}}
			var state schedule.State
			for i := 0; b.Loop(); i++ {
				in.Signals[0].Peak.Expected = float64(i % 1440)
				_, state = schedule.Decide(c, state, in, monday.Add(time.Duration(i%10080)*time.Minute))
			}
		})
	}
}

func BenchmarkStep(b *testing.B) {
	w := newWorld(b, atomic, 3)
	w.run(10, 2)
	sit := schedule.Situation{Instance: w.instance, Intent: w.intent, Ownership: w.ownership, Observation: w.observe()}
	b.ReportAllocs()
	for b.Loop() {
		schedule.Step(w.contract, w.state, w.inputs, sit, w.now)
	}
}
