package aws

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/target"
)

func TestAPatchOfTheMaximumLeavesTheMinimumAlone(t *testing.T) {
	lift := schedule.Retuning{Max: new(40)}
	group, err := GroupPatches(target.Group{Name: "web"}, lift)
	require.NoError(t, err)
	require.Len(t, group, 1)
	assert.JSONEq(t, `{"AutoScalingGroupName": "web", "MaxSize": 40}`, group[0].Body)

	service, err := ServicePatches(target.Service{Cluster: "shop", Service: "web"}, lift)
	require.NoError(t, err)
	require.Len(t, service, 1)
	assert.JSONEq(t, `{"ServiceNamespace": "ecs", "ScalableDimension": "ecs:service:DesiredCount", "ResourceId": "service/shop/web", "MaxCapacity": 40}`, service[0].Body)
}
