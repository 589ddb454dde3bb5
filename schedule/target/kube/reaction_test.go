package kube

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/floorcast/floorcast/schedule"
)

func TestAnHPAHasAToleranceForEachDirection(t *testing.T) {
	var u unstructured.Unstructured
	require.NoError(t, yaml.Unmarshal([]byte(`spec: {behavior: {scaleUp: {tolerance: "0"}, scaleDown: {tolerance: 250m}}}`), &u.Object))
	o := slim[hpa](&u)
	require.NoError(t, o.Err)
	behavior := o.Body.Spec.Behavior.Reaction().Behavior
	assert.Equal(t, []*float64{new(0.0), new(0.25)}, []*float64{behavior.ScaleUp.Tolerance, behavior.ScaleDown.Tolerance})
}

func TestEverySpellingOfATriggerHasItsAim(t *testing.T) {
	var spec ScaledObjectSpec
	require.NoError(t, yaml.Unmarshal([]byte(`triggers:
- {type: cpu, metadata: {type: AverageValue, value: 500m}}
- {type: apache-kafka, metadata: {lagThreshold: "40"}}`), &spec))
	assert.Equal(t, []schedule.Aim{
		{Metric: "cpu", Unit: schedule.Cores, Value: 0.5, Path: "/spec/triggers/0/metadata/value"},
		{Metric: "apache-kafka", Unit: schedule.Load, Value: 40, Path: "/spec/triggers/1/metadata/lagThreshold"},
	}, spec.Reaction().Aims)
}

func TestAnHPAsTargetMayHaveABinarySuffix(t *testing.T) {
	var aims hpaAims
	require.NoError(t, yaml.Unmarshal([]byte(`[{type: Pods, pods: {metric: {name: bytes}, target: {averageValue: 2Ki}}}]`), &aims))
	assert.Equal(t, schedule.Load, aims[0].Unit)
	assert.Equal(t, 2048.0, aims[0].Value)
}
