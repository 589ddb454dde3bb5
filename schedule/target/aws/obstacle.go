package aws

import (
	"context"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
)

// Obstacle gives the group's or the service's own reason why instances or tasks do not start.
func (t *Target) Obstacle(ctx context.Context) (string, error) { return t.resource.obstacle(ctx) }

func (g *group) obstacle(ctx context.Context) (string, error) {
	c, err := g.client(ctx)
	if err != nil {
		return "", err
	}
	out, err := c.DescribeScalingActivities(ctx, &autoscaling.DescribeScalingActivitiesInput{AutoScalingGroupName: &g.ref.Name, MaxRecords: sdk.Int32(20)})
	if err != nil {
		return "", explain("autoscaling:DescribeScalingActivities", err)
	}
	// Those under way come first, and then the newest. A failure from before a success is over.
	for _, a := range out.Activities {
		if a.StatusCode == types.ScalingActivityStatusCodeSuccessful {
			break
		}
		if a.StatusMessage != nil {
			return "the group reports: " + *a.StatusMessage, nil
		}
	}
	return "", nil
}

func (s *service) obstacle(ctx context.Context) (string, error) {
	state, err := s.state(ctx, false)
	if err != nil || state.lastEvent == "" {
		return "", err
	}
	return "the service's latest event is: " + state.lastEvent, nil
}
