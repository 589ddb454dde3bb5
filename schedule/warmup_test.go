package schedule_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/floorcast/floorcast/schedule"
)

var firstLook = time.Date(2027, 1, 4, 8, 0, 0, 0, time.UTC)

func TestTheMeterTimesScaleUps(t *testing.T) {
	const rollout = 1
	for name, test := range map[string]struct {
		looks   [][3]int // asked and ready, a minute apart
		minutes []float64
	}{
		"within a cycle":             {[][3]int{{2, 2}, {4, 4}}, []float64{0.5}},
		"waits for a node":           {[][3]int{{2, 2}, {6, 2}, {6, 3}, {6, 3}, {6, 6}}, []float64{3.5}},
		"each step of a ramp":        {[][3]int{{2, 2}, {3, 2}, {4, 2}, {5, 3}, {5, 4}, {5, 5}}, []float64{2.5, 2.5, 2.5}},
		"beside a pod that is stuck": {[][3]int{{4, 3}, {6, 3}, {6, 5}, {6, 5}, {6, 5}, {8, 7}}, []float64{1.5, 0.5}},
		"given up":                   {[][3]int{{2, 2}, {6, 2}, {2, 2}, {2, 2}}, nil},
		"under way at the start":     {[][3]int{{6, 2}, {6, 6}}, nil},
		"a pod that fails and heals": {[][3]int{{4, 4}, {4, 3}, {4, 4}}, nil},
		"during a rollout":           {[][3]int{{2, 2}, {4, 2}, {4, 2, rollout}, {4, 4}}, nil},
		"readiness is not known":     {[][3]int{{2, 2}, {4, schedule.Unknown}, {4, 4}}, nil},
	} {
		var m schedule.WarmupMeter
		var minutes []float64
		for i, look := range test.looks {
			o := &schedule.Observation{Replicas: look[0], Ready: look[1], Rollout: look[2] == rollout}
			if took := m.Observe(o, firstLook.Add(time.Duration(i)*time.Minute)); took > 0 {
				minutes = append(minutes, took.Minutes())
			}
		}
		assert.Equal(t, test.minutes, minutes, name)
	}
}

func TestAStuckScaleUpIsOverdueAndNoWarmup(t *testing.T) {
	var m schedule.WarmupMeter
	m.Observe(&schedule.Observation{Replicas: 2, Ready: 2}, firstLook)
	for minute := 1; minute <= 90; minute++ {
		m.Observe(&schedule.Observation{Replicas: 4, Ready: 2}, firstLook.Add(time.Duration(minute)*time.Minute))
		assert.Equal(t, minute > 5, m.Overdue(5*time.Minute), minute)
	}
	assert.Zero(t, m.Observe(&schedule.Observation{Replicas: 4, Ready: 4}, firstLook.Add(91*time.Minute)))
	assert.False(t, m.Overdue(0))
}

func TestTheWarmupIsThatOfTheRamp(t *testing.T) {
	var w schedule.Warmups
	days := 0
	addDay := func(slowest time.Duration) {
		for i := range 30 {
			took := 20 * time.Second
			if i == 3 {
				took = slowest
			}
			w, _ = w.With(took, firstLook.AddDate(0, 0, days).Add(time.Duration(i)*time.Minute))
		}
		days++
	}
	const estimate = 15 * time.Minute
	assert.Equal(t, estimate, w.Warmup(estimate))
	addDay(12 * time.Minute)
	assert.Equal(t, 12*time.Minute, w.Warmup(time.Minute), "one day lengthens it")
	assert.Equal(t, estimate, w.Warmup(estimate), "but does not shorten it")
	for _, minutes := range []time.Duration{11, 50, 12, 1} {
		addDay(minutes * time.Minute)
	}
	assert.Equal(t, 12*time.Minute, w.Warmup(estimate), "one bad day in five does not count")
	for range 14 {
		addDay(0)
	}
	assert.Equal(t, 30*time.Second, w.Warmup(estimate))
	assert.Len(t, w, 14)
}
