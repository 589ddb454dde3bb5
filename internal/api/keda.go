package api

import (
	"cmp"
	"context"
	"fmt"

	"connectrpc.com/connect"

	"github.com/floorcast/floorcast/internal/service"
	keda "github.com/floorcast/floorcast/proto/externalscaler"
)

const scalerMetric = "floorcast-floor"

// scaler is KEDA's external scaler. An error from it keeps a ScaledObject's other triggers from
// scaling down, so it answers for every known workload, with or without a decision.
type scaler struct{ *Server }

// admit checks the caller. KEDA sends no header, so a token may be in the trigger's metadata.
func (s scaler) admit(ctx context.Context, ref *keda.ScaledObjectRef) error {
	v, metadata := visitFrom(ctx), ref.GetScalerMetadata()
	// Under a key that ends in FromEnv, KEDA sends the value of that variable of the scaled container.
	v.token = cmp.Or(metadata["token"], metadata["tokenFromEnv"], v.token)
	if _, err := s.keys.current().identify(v); err != nil {
		return connect.NewError(err.Code(), fmt.Errorf("%w; put a read token in the trigger's metadata as `token` or `tokenFromEnv`, or give KEDA a client certificate", err.Unwrap()))
	}
	return nil
}

// status finds the workload that the trigger names or, failing a name, that is called like the ScaledObject.
func (s scaler) status(ctx context.Context, ref *keda.ScaledObjectRef) (*service.Status, error) {
	if err := s.admit(ctx, ref); err != nil {
		return nil, err
	}
	if name := ref.GetScalerMetadata()["workload"]; name != "" {
		return find(s.service, name)
	}
	if st, err := s.service.Status(ref.GetNamespace() + "/" + ref.GetName()); err == nil {
		return st, nil
	}
	st, err := find(s.service, ref.GetName())
	if err != nil {
		return nil, fmt.Errorf("the trigger's metadata has no `workload`, and the ScaledObject's name does not stand in: %w", err)
	}
	return st, nil
}

func (s scaler) IsActive(ctx context.Context, ref *keda.ScaledObjectRef) (*keda.IsActiveResponse, error) {
	st, err := s.status(ctx, ref)
	if err != nil {
		return nil, err
	}
	return &keda.IsActiveResponse{Result: st.Pulled > 0}, nil
}

// StreamIsActive says when the workload becomes active, and leaves the opposite to KEDA's polls.
// Before 2.18, KEDA acts on a streamed false whatever the other triggers say, and can so empty a
// busy workload.
func (s scaler) StreamIsActive(ctx context.Context, ref *keda.ScaledObjectRef, stream *connect.ServerStream[keda.IsActiveResponse]) error {
	first, err := s.status(ctx, ref)
	if err != nil {
		return coded(err)
	}
	if err := stream.Send(nil); err != nil { // the headers, since a message may be days away
		return err
	}
	var active bool
	return s.streams.follow(ctx, s.service, first.Name, func() error {
		st, err := s.service.Status(first.Name)
		if err != nil {
			return err
		}
		was := active
		if active = st.Pulled > 0; !active || was {
			return nil
		}
		return stream.Send(&keda.IsActiveResponse{Result: true})
	})
}

// GetMetricSpec answers anyone, for any workload, with the same constant. KEDA asks when it builds
// the HPA, and silently leaves out a trigger that fails then, even after the fault is mended.
func (scaler) GetMetricSpec(context.Context, *keda.ScaledObjectRef) (*keda.GetMetricSpecResponse, error) {
	return &keda.GetMetricSpecResponse{MetricSpecs: []*keda.MetricSpec{{MetricName: scalerMetric, TargetSize: 1, TargetSizeFloat: 1}}}, nil
}

func (s scaler) GetMetrics(ctx context.Context, r *keda.GetMetricsRequest) (*keda.GetMetricsResponse, error) {
	st, err := s.status(ctx, r.ScaledObjectRef)
	if err != nil {
		return nil, err
	}
	value := &keda.MetricValue{MetricName: scalerMetric, MetricValue: int64(st.Pulled), MetricValueFloat: float64(st.Pulled)}
	return &keda.GetMetricsResponse{MetricValues: []*keda.MetricValue{value}}, nil
}
