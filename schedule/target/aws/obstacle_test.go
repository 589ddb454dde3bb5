package aws_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/schedule/target"
	"github.com/floorcast/floorcast/schedule/target/aws"
)

func TestObstacles(t *testing.T) {
	const (
		failed, succeeded = "<StatusCode>Failed</StatusCode><StatusMessage>No capacity.</StatusMessage>", "<StatusCode>Successful</StatusCode>"
		underWay          = "<StatusCode>PreInService</StatusCode>"
	)
	for want, activities := range map[string][]string{"the group reports: No capacity.": {underWay, failed, succeeded}, "": {underWay, succeeded, failed}} {
		startStub(t, map[string]answer{"DescribeScalingActivities": always(members("Activities", activities...))})
		got, err := aws.New(time.Hour).Group(target.Group{Name: "web"}).Obstacle(t.Context())
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}

	startStub(t, map[string]answer{
		"DescribeScalingActivities": failing("AccessDenied"),
		"DescribeServices":          always(`"services":[{"serviceName":"web","events":[{"message":"unable to place a task"},{"message":"steady"}]}]`),
	})
	_, err := aws.New(time.Hour).Group(target.Group{Name: "web"}).Obstacle(t.Context())
	require.ErrorContains(t, err, "allow autoscaling:DescribeScalingActivities")
	got, err := aws.New(time.Hour).Service(target.Service{Cluster: "prod", Service: "web"}).Obstacle(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "the service's latest event is: unable to place a task", got)
}
