package api

import (
	"context"
	"time"

	v1 "github.com/floorcast/floorcast/proto/floorcast/v1"
)

// clockSkew is how far a caller's "now" may be ahead of the service's.
const clockSkew = time.Minute

func (c *calls) Explain(_ context.Context, r *v1.ExplainRequest) (*v1.ExplainResponse, error) {
	at := instant(r.At)
	if r.Workload == "" {
		return nil, errNoWorkload
	}
	if at.After(c.service.Now().Add(clockSkew)) {
		return nil, invalidf("%s is in the future, and only a decision that was made can be explained", at.Format(time.RFC3339))
	}
	d, err := c.service.Explain(r.Workload, at)
	if err != nil {
		return nil, err
	}
	response := &v1.ExplainResponse{
		Workload: r.Workload, DecidedAt: stamp(d.At), Lines: d.Explain(),
		Floor: int32(d.Floor), Previous: int32(d.Previous), Wanted: int32(d.Wanted), Baseline: int32(d.Baseline),
	}
	for i, reason := range d.Reasons {
		response.Reasons = append(response.Reasons, &v1.Reason{
			Kind: string(reason.Kind), Name: reason.Name, Replicas: int32(reason.Replicas), Text: reason.String(), Decisive: i == d.Decider,
		})
	}
	if st, err := c.service.Status(r.Workload); err == nil && st.Decision.At.Equal(d.At) {
		response.Mode, response.RaiseCommand = modes[st.Mode], RaiseCommand(st)
		// A workload with no forecast has no surges, and its reasons already say why.
		forecasts, _ := c.service.Forecast(r.Workload, time.Second, defaultQuantiles)
		for _, f := range forecasts {
			response.Surges = append(response.Surges, surgeMessages(f)...)
		}
	}
	return response, nil
}
