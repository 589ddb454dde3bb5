package api

import (
	"testing"
	"time"

	"connectrpc.com/connect"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"

	v1 "github.com/floorcast/floorcast/proto/floorcast/v1"
)

func TestAPlanRestsOnTheStoredHistory(t *testing.T) {
	f, week := start(t, threeWorkloads), durationpb.New(7*24*time.Hour)
	hours := func(r *v1.GetPlanRequest) float64 {
		reply, err := f.rpc().GetPlan(t.Context(), r)
		require.NoError(t, err)
		assert.Equal(t, week.AsDuration(), reply.To.AsTime().Sub(reply.From.AsTime()))
		assert.Contains(t, reply.Headline, "replica-hours")
		return reply.Result.Fields["total"].GetStructValue().Fields["replica_hours"].GetNumberValue()
	}
	checkout := []string{"checkout", "checkout"}
	one := hours(&v1.GetPlanRequest{Workloads: checkout, Horizon: week})
	assert.Greater(t, one, 7*24.0)
	assert.Greater(t, hours(&v1.GetPlanRequest{Horizon: week}), one)
	assert.Less(t, hours(&v1.GetPlanRequest{Workloads: checkout, Horizon: week, Capacity: 1e6}), one)

	for says, r := range map[string]*v1.GetPlanRequest{
		"a day to a year":       {Horizon: durationpb.New(400 * 24 * time.Hour)},
		"above the usual price": {CommitPrice: "140%"},
		"no event is named":     {Event: "nope"},
		"100% a month":          {Growth: new(8.0)},
		"not an objective":      {Objective: "high"},
	} {
		_, err := f.rpc().GetPlan(t.Context(), r)
		assert.Equal(t, connect.CodeInvalidArgument, connect.CodeOf(err), says)
		assert.ErrorContains(t, err, says)
	}
	_, err := f.rpc().GetPlan(t.Context(), &v1.GetPlanRequest{Workloads: []string{"nope"}})
	assert.Equal(t, connect.CodeNotFound, connect.CodeOf(err))
}
