package api

import (
	"fmt"
	"log/slog"
	"net/http"
	"strings"

	"connectrpc.com/connect"
	"connectrpc.com/grpchealth"
	"connectrpc.com/grpcreflect"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/sync/semaphore"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/storeapi"
	"github.com/floorcast/floorcast/proto/externalscaler/externalscalerconnect"
	v1 "github.com/floorcast/floorcast/proto/floorcast/v1"
	"github.com/floorcast/floorcast/proto/floorcast/v1/floorcastv1connect"
)

var services = []string{floorcastv1connect.FloorcastServiceName, externalscalerconnect.ExternalScalerName, grpchealth.HealthV1ServiceName}

func (s *Server) routes(pages func(*Server) Pages) http.Handler {
	options := connect.WithHandlerOptions(
		connect.WithReadMaxBytes(maxRequestBytes),
		connect.WithCompressMinBytes(1<<10),
		connect.WithCodec(jsonCodec("json")),
		connect.WithCodec(jsonCodec("json; charset=utf-8")),
		connect.WithInterceptors(connect.UnaryInterceptorFunc(withCodes)),
	)
	mux := http.NewServeMux()

	// Anyone may ask for health, and the scaler finds its credential in the message.
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", s.readyz)
	mux.Handle(grpchealth.NewHandler(health{s}, options))
	mux.Handle(externalscalerconnect.NewExternalScalerHandler(scaler{s}, options))

	// Writes have a bound of their own, so that readers cannot keep the person on call waiting.
	reads, writes := semaphore.NewWeighted(maxCalls), semaphore.NewWeighted(maxCalls)
	prefix, rpc := floorcastv1connect.NewFloorcastServiceHandler(&calls{s.service, s.streams, s.backtests, s.reports}, options)
	methods := v1.File_floorcast_v1_floorcast_proto.Services().Get(0).Methods()
	for i := range methods.Len() {
		method := methods.Get(i)
		switch path := prefix + string(method.Name()); {
		case method.Options().(*descriptorpb.MethodOptions).GetIdempotencyLevel() != descriptorpb.MethodOptions_NO_SIDE_EFFECTS:
			mux.Handle(path, s.require(config.Write, s.bounded(writes, rpc)))
		case method.IsStreamingServer() || path == floorcastv1connect.FloorcastServiceGetFloorProcedure:
			mux.Handle(path, s.require(config.Read, rpc))
		default:
			mux.Handle(path, s.require(config.Read, s.bounded(reads, rpc)))
		}
	}
	mux.Handle(prefix, s.require(config.Read, http.NotFoundHandler()))

	read := func(pattern string, h http.Handler) { mux.Handle(pattern, s.require(config.Read, s.bounded(reads, h))) }
	reflector := grpcreflect.NewStaticReflector(services...)
	read(grpcreflect.NewHandlerV1(reflector, options))
	read(grpcreflect.NewHandlerV1Alpha(reflector, options))
	s.service.Metrics().MustRegister(s.reports)
	read("GET /metrics", promhttp.HandlerFor(s.service.Metrics(), promhttp.HandlerOpts{
		ErrorLog: slog.NewLogLogger(s.log.Handler(), slog.LevelError), ErrorHandling: promhttp.ContinueOnError,
	}))
	if pages != nil {
		s.mountPages(mux, pages(s), reads, writes)
	}
	return s.guard(s.withBulkCalls(http.MaxBytesHandler(mux, 2*maxRequestBytes)))
}

// withBulkCalls adds the calls that read and import whole histories, on the socket alone.
func (s *Server) withBulkCalls(next http.Handler) http.Handler {
	prefix, bulk := storeapi.NewHandler(s.service.Stored())
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if visitFrom(r.Context()).socket && strings.HasPrefix(r.URL.Path, prefix) {
			bulk.ServeHTTP(w, r)
		} else {
			next.ServeHTTP(w, r)
		}
	})
}
