package api

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"connectrpc.com/connect"
	"connectrpc.com/grpchealth"
)

func (s *Server) readyz(w http.ResponseWriter, _ *http.Request) {
	if !s.service.Ready() {
		http.Error(w, "the first cycle has not finished", http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}

// health answers gRPC's health check as /readyz does.
type health struct{ *Server }

func (h health) Check(_ context.Context, r *grpchealth.CheckRequest) (*grpchealth.CheckResponse, error) {
	switch {
	case r.Service != "" && !slices.Contains(services, r.Service):
		return nil, connect.NewError(connect.CodeNotFound, fmt.Errorf("there is no service %.100q", r.Service))
	case h.service.Ready():
		return &grpchealth.CheckResponse{Status: grpchealth.StatusServing}, nil
	}
	return &grpchealth.CheckResponse{Status: grpchealth.StatusNotServing}, nil
}
