package backtest

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/evaluate"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/target"
)

// shown is a target that only shows one observation.
type shown struct {
	schedule.Target
	observation schedule.Observation
}

func (s shown) Open(target.Ref, string) (schedule.Target, error)      { return s, nil }
func (s shown) Observe(context.Context) (schedule.Observation, error) { return s.observation, nil }

func TestAGroupIsReplayedAsItsTargetShowsIt(t *testing.T) {
	c, err := config.Parse("test.yaml", strings.NewReader(`
sources: {main: {prometheus: {url: "http://prometheus.invalid"}}}
workloads: [{name: web, signals: [{query: q, capacity: 50}], max: 90, target: {asg: {name: web}}}]`))
	require.NoError(t, err)
	source := fleet(1, 13, 5*time.Minute, func() {})[0]
	source.Config = c.Workloads[0]
	group := shown{observation: schedule.Observation{
		Min: 12, Max: 70, Marks: &schedule.Marks{Baseline: 3, Previous: 12, Floor: 12},
		Reaction: schedule.Reaction{Kind: schedule.TargetTracking, Warmup: 6 * time.Minute, Aims: []schedule.Aim{
			{Metric: "cpu", Unit: schedule.CPUPercent, Value: 50, Spec: `{"TargetValue": 50}`, Path: "/TargetValue"},
		}},
	}}
	r, err := Run(t.Context(), source, Options{Targets: group})
	require.NoError(t, err)

	s, paste := r.Scaling, r.Verdict.Paste
	assert.Equal(t, schedule.TargetTracking, s.Kind)
	assert.Equal(t, []float64{360, 70}, []float64{s.WarmupSeconds, float64(s.Max)})
	assert.Equal(t, evaluate.Settings{Target: 0.5, Min: 3}, s.Trial(evaluate.Reactive).Settings, "the minimum is the owner's, not the floor")
	assert.Equal(t, []string{"that a replica is full at 100% CPU, so that the autoscaler aims at 50% of capacity"}, r.Verdict.Assumed)
	assert.NotContains(t, paste.Floorcast, "  target:", "floorcast goes on reading that from the group")
	require.Len(t, paste.Patches, 2)
	assert.JSONEq(t, `{"AutoScalingGroupName": "web", "MinSize": 2}`, paste.Patches[0].Body)
	assert.JSONEq(t, `{"TargetValue": 90}`, paste.Patches[1].Body)
}

func TestAdviceUndoesTheShadowModeThatOutranksAnOverlay(t *testing.T) {
	const annotate = "kubectl -n shop annotate --overwrite horizontalpodautoscalers.autoscaling web floorcast.io/mode=enforce\n"
	for name, c := range map[string]struct {
		own  config.Spec
		want string
	}{
		"no mode":                        {},
		"enforced":                       {config.Spec{Mode: config.Enforce}, ""},
		"an annotation":                  {config.Spec{Mode: config.Shadow}, annotate},
		"an annotation under a contract": {config.Spec{Annotated: &config.Spec{Mode: config.Shadow}}, annotate},
		"a contract":                     {config.Spec{Mode: config.Shadow, Annotated: &config.Spec{}}, "# Set mode: enforce in its ScalingContract.\n"},
	} {
		c.own.Target = &target.Ref{HPA: &target.Object{Namespace: "shop", Name: "web"}}
		assert.Empty(t, enforcement(c.own), "%s, in the config", name)
		c.own.Derived = &config.Spec{}
		assert.Equal(t, c.want, enforcement(c.own), name)
	}
}
