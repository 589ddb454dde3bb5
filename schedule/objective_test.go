package schedule_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/schedule"
)

func TestAnObjectiveIsReadAsPeopleWriteIt(t *testing.T) {
	for text, want := range map[string]schedule.Objective{"99.5%": 0.995, " 99.5 % ": 0.995, "99.5": 0.995, "0.995": 0.995, "90%": 0.9, "99.99%": 0.9999} {
		got, err := schedule.ParseObjective(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
	for _, text := range []string{"", "%", "89.9%", "99.995%", "100%", "1", "0.995%", "99,5%", "NaN", "-99%", "high"} {
		_, err := schedule.ParseObjective(text)
		assert.ErrorContains(t, err, "from 90% to 99.99%", text)
	}
}

// The headroom of this estimate is 3200^0.6 × 100^0.4 = 800.
var (
	estimated = schedule.SignalInput{
		Knowledge: schedule.Forecasted, Peak: schedule.Peak{Expected: 900, High: 1500},
		Estimate: schedule.Estimate{Peak: schedule.Peak{Expected: 1000, High: 4200}, Usual: schedule.Usual{Rise: 100}},
	}
	tunedAt = time.Date(2026, 3, 2, 8, 0, 0, 0, time.UTC)
	tuning  = schedule.Tuning{
		Margin: 1.5, Through: tunedAt, Replayed: 240 * time.Hour, Target: 0.9, Kept: 0.99534, Budget: schedule.Budget{Allowed: 72, Spent: 40},
	}
)

func sized(objective schedule.Objective, utilization, quantile float64) *schedule.Contract {
	return &schedule.Contract{
		Signals: []schedule.Signal{{Capacity: 100}}, Objective: objective, Utilization: utilization, Quantile: quantile, Lead: 10 * time.Minute,
	}
}

func TestEachWayOfSizing(t *testing.T) {
	foreseen := estimated
	foreseen.Estimate.Foreseen = 3000
	for name, c := range map[string]struct {
		contract *schedule.Contract
		signal   schedule.SignalInput
		tuning   schedule.Tuning
		want     int
	}{
		"the default margin":        {sized(0, 0, 0), estimated, tuning, 16},
		"an objective":              {sized(0.995, 0, 0), estimated, tuning, 22},
		"an objective, not tuned":   {sized(0.995, 0, 0), estimated, schedule.Tuning{}, 16},
		"a rise outside the margin": {sized(0.995, 0, 0), foreseen, tuning, 30},
		"a utilization":             {sized(0, 0.5, 0), foreseen, tuning, 18},
		"a quantile":                {sized(0, 0, 0.9), foreseen, tuning, 15},
	} {
		require.NoError(t, c.contract.Validate(), name)
		d, _ := schedule.Decide(c.contract, schedule.State{}, schedule.Inputs{Signals: []schedule.SignalInput{c.signal}, Tuning: c.tuning}, tunedAt)
		assert.Equal(t, c.want, d.Floor, name)
	}
}

func TestAWideMarginStopsAboveAUsualDaysPeak(t *testing.T) {
	wide := tuning
	wide.Margin = 5
	for highest, want := range map[float64]string{
		0:    "(1000 + 5 × 800) ÷ 100 a replica = 50,",
		1000: "max(1000 + 2 × 800, 1.2 × 1000) ÷ 100 a replica = 26, which rounds up to 26",
		3000: "max(1000 + 2 × 800, 1.2 × 3000) ÷ 100 a replica = 36, which rounds up to 36",
		9000: "(1000 + 5 × 800) ÷ 100 a replica = 50, which rounds up to 50",
	} {
		in := estimated
		in.Estimate.Usual.Highest = highest
		d, _ := schedule.Decide(sized(0.999, 0, 0), schedule.State{}, schedule.Inputs{Signals: []schedule.SignalInput{in}, Tuning: wide}, tunedAt)
		assert.Contains(t, strings.NewReplacer("3,0", "30", "1,0", "10").Replace(strings.Join(d.Explain(), "\n")), want)
	}
}

func TestAStoredDecisionExplainsItsObjective(t *testing.T) {
	d, _ := schedule.Decide(sized(0.995, 0, 0), schedule.State{}, schedule.Inputs{Signals: []schedule.SignalInput{estimated}, Tuning: tuning}, tunedAt)
	data, err := json.Marshal(d)
	require.NoError(t, err)
	var stored schedule.Decision
	require.NoError(t, json.Unmarshal(data, &stored))
	text := strings.Join(stored.Explain(), "\n")
	for _, want := range []string{"3200^0.6 × 100^0.4 = 800", "(1000 + 1.5 × 800) ÷ 100 a replica = 22,", "objective of 99.5%", "it kept 99.53%", "72 minutes short, 40 are spent"} {
		assert.Contains(t, strings.NewReplacer("3,2", "32", "1,0", "10").Replace(text), want)
	}
	assert.Empty(t, stored.Alerts())
}

func TestUnderAnObjectiveAFloorFallsInOneStepUnlessTheOwnerSaysOtherwise(t *testing.T) {
	for fraction, want := range map[float64]int{0: 22, 0.25: 75} {
		c, in := sized(0.995, 0, 0), schedule.Inputs{Signals: []schedule.SignalInput{estimated}, Tuning: tuning}
		c.Fall.Fraction = fraction
		d, state := schedule.Decide(c, schedule.State{Started: true, Floor: 100}, in, tunedAt)
		assert.Equal(t, 100, d.Floor, "held")
		d, _ = schedule.Decide(c, state, in, tunedAt.Add(schedule.DefaultFallHold))
		assert.Equal(t, want, d.Floor)
	}
}
