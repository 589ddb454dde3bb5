package schedule

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestAReleaseDoesNotClaimThatLessIsNeeded(t *testing.T) {
	step := Reason{Kind: ReasonStep, Value: 0.25, Replicas: 23}
	d := Decision{Previous: 30, Floor: 23, Reasons: []Reason{step}}
	assert.Contains(t, strings.Join(d.Explain(), "\n"), "Less is needed, but one step")

	d.Reasons = []Reason{{Kind: ReasonReleased}, step}
	text := strings.Join(d.Explain(), "\n")
	assert.Contains(t, text, "going back to its baseline, but one step")
	assert.NotContains(t, text, "is needed")
}

func TestNoFloorIsKeptBeforeTheFirst(t *testing.T) {
	c := &Contract{Min: 2, Max: 10, Signals: []Signal{{Name: "load", Capacity: 100}}}
	d, _ := Decide(c, State{}, Inputs{}, time.Unix(1e9, 0))
	assert.Equal(t, 2, d.Floor)
	assert.True(t, d.Alerting(AlertNoForecast))
	assert.NotContains(t, strings.Join(d.Explain(), "\n"), "is kept")
}
