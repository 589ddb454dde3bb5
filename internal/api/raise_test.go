package api

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/internal/service"
	"github.com/floorcast/floorcast/schedule"
)

func TestRaiseCommand(t *testing.T) {
	const hpa = "target: {hpa: {namespace: shop, name: web}}"
	for keys, want := range map[string]string{
		hpa: `kubectl patch hpa web -n shop --type=merge -p '{"spec":{"maxReplicas":30}}'`,
		hpa + ", ceilings: [{name: db, per_replica: 20, limit: 500}]": `kubectl patch hpa web -n shop --type=merge -p '{"spec":{"maxReplicas":25}}'`,
		hpa + ", ceilings: [{name: db, per_replica: 20, limit: 400}]": "",
		"target: {keda: {namespace: shop, name: web}}":                `kubectl patch scaledobject web -n shop --type=merge -p '{"spec":{"maxReplicaCount":30}}'`,
		`target: {asg: {name: "it's $HOME", region: eu-west-1}}`:      `aws autoscaling update-auto-scaling-group '--auto-scaling-group-name=it'"'"'s $HOME' --max-size=30 --region=eu-west-1`,
		"target: {ecs: {cluster: c, service: s}}":                     "aws application-autoscaling register-scalable-target --service-namespace=ecs --scalable-dimension=ecs:service:DesiredCount --resource-id=service/c/s --max-capacity=30",
	} {
		c, err := parse(threeWorkloads + `  - {name: web, signals: [{query: "1", capacity: 1}], max: 50, ` + keys + "}")
		require.NoError(t, err)
		st := &service.Status{Config: c.Workloads[3], Decision: schedule.Decision{Wanted: 30}, TargetStatus: schedule.TargetStatus{Bounded: true, Max: 20}}
		assert.Empty(t, RaiseCommand(st))
		st.Decision.Reasons = []schedule.Reason{{Kind: schedule.ReasonTargetMax, Replicas: 20}}
		assert.Equal(t, want, RaiseCommand(st))
	}
}

func TestRaiseCommandCoversTheComingPeakAndBothCaps(t *testing.T) {
	c, err := parse(threeWorkloads + `  - {name: web, signals: [{query: "1", capacity: 1}], max: 20, target: {hpa: {namespace: shop, name: web}}}`)
	require.NoError(t, err)
	st := &service.Status{
		Name: "web", Config: c.Workloads[3], TargetStatus: schedule.TargetStatus{Bounded: true, Max: 20},
		Decision: schedule.Decision{At: noon, Wanted: 22, Reasons: []schedule.Reason{{Kind: schedule.ReasonTargetMax, Replicas: 20}}},
		Ceilings: []schedule.CeilingWarning{{Needed: 45}, {Event: "next month's sale", Needed: 90}},
	}
	const patch = `kubectl patch hpa web -n shop --type=merge -p '{"spec":{"maxReplicas":`
	assert.Equal(t, patch+`45}}' && floorcast override cap web 45 --for=24h '--reason=the coming peak passes max'`, RaiseCommand(st))
	st.Overrides = []schedule.Override{{Workload: "web", Kind: schedule.Cap, Replicas: 30, Expires: noon.Add(time.Hour)}}
	assert.Equal(t, patch+`30}}'`, RaiseCommand(st))
}
