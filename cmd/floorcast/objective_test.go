package main

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/floorcast/floorcast/evaluate"
	"github.com/floorcast/floorcast/internal/demo"
	v1 "github.com/floorcast/floorcast/proto/floorcast/v1"
)

func TestAWrongObjectiveIsRefusedWithTheWayOut(t *testing.T) {
	const signals = "signals: [{query: q, capacity: 80}]"
	for want, flags := range map[string][]string{
		`"100%" is not an objective; give the share of minutes`: {"--capacity", "80", "--objective", "100%"},
		"from 90% to 99.99%":           {"--config", backtestConfig(t, "- {name: shop, "+signals+", objective: 89%}")},
		"or --objective, not both":     {"--capacity", "80", "--objective", "99.5%", "--quantile", "0.9"},
		"aims is --target":             {"--capacity", "80", "--objective", "99.5%", "--utilization", "0.7"},
		"aims in autoscaler.target":    {"--config", backtestConfig(t, "- {name: shop, "+signals+", objective: 99%, utilization: 0.7}")},
		"such as 0.9, or leave it out": {"--config", backtestConfig(t, "- {name: shop, "+signals+", utilization: 0}")},
	} {
		status, _, stderr := backtestCSV(t, "", flags...)
		assert.NotZero(t, status, want)
		assert.Contains(t, stderr, want)
	}
}

func TestAFlagReplacesTheConfigsWayOfSizing(t *testing.T) {
	settings := func(key string, flags ...string) evaluate.Settings {
		config := backtestConfig(t, "- {name: shop, signals: [{query: q, capacity: 80}], "+key+"}")
		return backtestJSON(t, backtestRows("shop", demo.Shop(), 2), append(flags, "--config", config)...).Results[0].Scaling.Trial(evaluate.Floors).Settings
	}
	assert.Equal(t, evaluate.Settings{Objective: 0.99, Target: 0.6, Min: 1}, settings("utilization: 0.6, quantile: 0.9", "--objective", "99%"))
	assert.Equal(t, evaluate.Settings{Utilization: 0.8, Target: 0.8, Min: 1}, settings("objective: 99.9%", "--utilization", "0.8"))
}

func TestStatusShowsTheBudgetThatIsLeft(t *testing.T) {
	var out bytes.Buffer
	printWorkloads(&out, []*v1.Workload{
		{Name: "kept", Objective: &v1.Objective{Share: 0.995, BudgetLeft: new(0.42)}},
		{Name: "new", Objective: &v1.Objective{Share: 0.999}},
		{Name: "plain"},
	})
	assert.Regexp(t, `OBJECTIVE +BUDGET\n.* 99.5% +42%\n.* 99.9% +-\n.* - +-\n`, out.String())
}
