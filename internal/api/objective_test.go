package api

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "github.com/floorcast/floorcast/proto/floorcast/v1"
)

func TestAWorkloadShowsItsObjectiveAndWhatStandsInItsWay(t *testing.T) {
	const steady = `signals: [{source: steady, query: "90", capacity: 10}], step: 10m, history: 3d`
	f := start(t, `
cycle: "@every 10m"
sources:
  steady: {prometheus: {url: "http://unused.test"}}
workloads:
  - {name: capped, `+steady+`, objective: 99.5%, max: 8}
  - {name: kept, `+steady+`, objective: 99.5%, max: 40}
  - {name: plain, `+steady+`}
`)
	list, err := f.rpc().ListWorkloads(t.Context(), &v1.ListWorkloadsRequest{})
	require.NoError(t, err)
	capped, kept, plain := list.Workloads[0], list.Workloads[1], list.Workloads[2]
	assert.Nil(t, plain.Objective)

	assert.Equal(t, []float64{0.995, 1, 1}, []float64{kept.Objective.Share, kept.Objective.GetKept(), kept.Objective.GetBudgetLeft()})
	assert.InDelta(t, 72, kept.Objective.GetBudgetMinutes(), 1e-6, "0.5% of ten days")
	assert.Empty(t, kept.Problems)

	assert.Equal(t, "cap", capped.Objective.Obstacle)
	assert.Negative(t, capped.Objective.GetBudgetLeft())
	explained, err := f.rpc().Explain(t.Context(), &v1.ExplainRequest{Workload: "capped"})
	require.NoError(t, err)
	assert.Contains(t, strings.Join(explained.Lines, "\n"), "The objective of 99.5% cannot be kept")
}
