package api

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"
	"connectrpc.com/grpchealth"
	"connectrpc.com/grpcreflect"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/reflect/protoreflect"

	v1 "github.com/floorcast/floorcast/proto/floorcast/v1"
	"github.com/floorcast/floorcast/proto/floorcast/v1/floorcastv1connect"
)

func TestEveryProtocolGivesTheSameFloor(t *testing.T) {
	f := start(t, threeWorkloads)
	for name, rpc := range map[string]floorcastv1connect.FloorcastServiceClient{
		"connect":  f.rpc(),
		"get":      f.rpc(connect.WithHTTPGet()),
		"json":     f.rpc(connect.WithProtoJSON()),
		"grpc-web": f.rpc(connect.WithGRPCWeb()),
		"grpc":     floorcastv1connect.NewFloorcastServiceClient(f.h2c(), f.URL(), connect.WithGRPC()),
	} {
		reply, err := rpc.GetFloor(t.Context(), &v1.GetFloorRequest{Workload: "checkout"})
		require.NoError(t, err, name)
		assert.Equal(t, []int32{24, 26, 2}, []int32{reply.Floor, reply.Pulled, reply.Baseline}, name)
	}
	_, body := f.post("GetFloor", `{"workload": "idle"}`)
	assert.Regexp(t, `"floor": ?0\b`, body)

	reflection := grpcreflect.NewClient(f.h2c(), f.URL(), connect.WithGRPC()).NewStream(t.Context())
	names, err := reflection.ListServices()
	require.NoError(t, err)
	assert.Contains(t, names, protoreflect.FullName(floorcastv1connect.FloorcastServiceName))
	for _, name := range names {
		_, err := reflection.FileContainingSymbol(name)
		assert.NoError(t, err, name)
	}
	_, err = reflection.Close()
	assert.NoError(t, err)
}

func TestNoFloorIsServedBeforeTheFirstDecision(t *testing.T) {
	f := prepare(t, threeWorkloads)
	f.serve()
	checker := grpchealth.NewClient(f.http, f.URL())
	for _, want := range []struct {
		status int
		health grpchealth.Status
	}{{http.StatusServiceUnavailable, grpchealth.StatusNotServing}, {http.StatusOK, grpchealth.StatusServing}} {
		assert.Equal(t, http.StatusOK, statusOf(f.do("GET", "/healthz", "")))
		assert.Equal(t, want.status, statusOf(f.do("GET", "/readyz", "")))
		assert.Equal(t, want.status, statusOf(f.post("GetFloor", `{"workload":"checkout"}`)))
		assert.Equal(t, want.status, statusOf(f.post("GetOutlook", `{"workload":"checkout"}`)))
		health, err := checker.Check(t.Context(), &grpchealth.CheckRequest{})
		require.NoError(t, err)
		assert.Equal(t, want.health, health.Status)
		f.cycle(0)
	}
}

func TestListWorkloadsIsWholeUnlessPaged(t *testing.T) {
	rpc := start(t, threeWorkloads).rpc()
	for size, want := range map[int32]string{0: "checkout idle watched |", 2: "checkout idle | watched |", 3: "checkout idle watched |"} {
		var got []string
		for request, more := (&v1.ListWorkloadsRequest{PageSize: size}), true; more; more = request.PageToken != "" {
			page, err := rpc.ListWorkloads(t.Context(), request)
			require.NoError(t, err)
			got = append(append(got, each(page.Workloads, (*v1.Workload).GetName)...), "|")
			request.PageToken = page.NextPageToken
		}
		assert.Equal(t, want, strings.Join(got, " "))
	}
}

func TestForecastHasDefaults(t *testing.T) {
	reply, err := start(t, threeWorkloads).rpc().GetForecast(t.Context(), &v1.GetForecastRequest{Workload: "checkout"})
	require.NoError(t, err)
	signal := reply.Signals[0]
	assert.Equal(t, noon, signal.Start.AsTime())
	assert.Equal(t, defaultQuantiles, each(signal.Quantiles, (*v1.Quantile).GetQuantile))
	assert.Equal(t, []float64{165, 165, 165, 165, 165, 165}, signal.Quantiles[0].Values)
}

func TestBadRequestsNameTheirFault(t *testing.T) {
	f := start(t, threeWorkloads)
	const freeze = `"kind":"OVERRIDE_KIND_FREEZE"`
	for _, c := range []struct{ call, body, code, says string }{
		{"GetFloor", `{}`, "invalid_argument", "is missing"},
		{"GetFloor", `{"workload":"nope"}`, "not_found", "nope"},
		{"GetFloor", `{"workload":"` + strings.Repeat("x", maxRequestBytes) + `"}`, "resource_exhausted", "65536"},
		{"GetForecast", `{"workload":"idle","quantiles":[90]}`, "invalid_argument", "between 0 and 1"},
		{"GetForecast", `{"workload":"idle","horizon":"99999999s"}`, "invalid_argument", "at most"},
		{"ListWorkloads", `{"pageToken":"!"}`, "invalid_argument", "nextPageToken"},
		{"ListAuditEntries", `{"workload":"nope"}`, "not_found", "nope"},
		{"Explain", `{"workload":"idle","at":"2099-01-01T00:00:00Z"}`, "invalid_argument", "future"},
		{"Backtest", `{"workload":"idle","from":"2001-01-01T00:00:00Z"}`, "failed_precondition", "period"},
		{"Release", `{}`, "invalid_argument", "either"},
		{"Release", `{"worklaod":"idle","all":true}`, "invalid_argument", "worklaod"},
		{"CreateOverride", `{` + freeze + `,"reason":"x","duration":"60s"}`, "invalid_argument", "either"},
		{"CreateOverride", `{` + freeze + `,"all":true,"reason":"x"}`, "invalid_argument", "must end"},
		{"CreateOverride", `{` + freeze + `,"all":true,"reason":" ","duration":"60s"}`, "invalid_argument", "reason"},
		{"CreateOverride", `{` + freeze + `,"all":true,"reason":"a\nb","duration":"60s"}`, "invalid_argument", "one line"},
		{"CreateOverride", `{` + freeze + `,"all":true,"reason":"x","duration":"9999999s"}`, "invalid_argument", "90 days"},
		{"DeleteOverride", `{"id":"nope"}`, "not_found", "expired"},
	} {
		_, body := f.post(c.call, c.body)
		assert.Contains(t, body, `"`+c.code+`"`, c.call)
		assert.Contains(t, body, c.says, c.call)
	}
	assert.Empty(t, f.service.Overrides(""))
}

func TestAnOverrideIsExplainedAuditedAndUndone(t *testing.T) {
	f := start(t, threeWorkloads)
	rpc, ctx := f.rpc(), t.Context()
	f.cycle(time.Minute)
	pinned := f.pin("checkout", 30)
	assert.EqualValues(t, 30, pinned.Workloads[0].GetFloor())
	assert.Equal(t, "oncall via local", pinned.Override.By)

	for at, want := range map[time.Time]string{{}: "a minimum of 30 is pinned", noon.Add(time.Second): "needs 24 replicas"} {
		explained, err := rpc.Explain(ctx, &v1.ExplainRequest{Workload: "checkout", At: stamp(at)})
		require.NoError(t, err)
		assert.Contains(t, explained.Lines[0], want)
	}

	request := &v1.ListAuditEntriesRequest{Workload: "checkout", PageSize: 1}
	newest, err := rpc.ListAuditEntries(ctx, request)
	require.NoError(t, err)
	assert.Contains(t, each(newest.Entries, (*v1.AuditEntry).GetBy), "oncall via local")
	request.PageToken = newest.NextPageToken
	older, err := rpc.ListAuditEntries(ctx, request)
	require.NoError(t, err)
	assert.Contains(t, each(older.Entries, (*v1.AuditEntry).GetFloor), int32(24))
	assert.NotContains(t, each(older.Entries, (*v1.AuditEntry).GetFloor), int32(30))

	undone, err := rpc.DeleteOverride(ctx, &v1.DeleteOverrideRequest{Id: pinned.Override.Id})
	require.NoError(t, err)
	assert.Empty(t, undone.Workloads[0].Overrides)

	released, err := rpc.Release(ctx, &v1.ReleaseRequest{Workload: "checkout", Now: true})
	require.NoError(t, err)
	assert.EqualValues(t, 2, released.Workloads[0].Pulled)
	_, err = rpc.Resume(ctx, &v1.ResumeRequest{All: true})
	require.NoError(t, err)
	f.cycle(time.Minute)
	floor, err := rpc.GetFloor(ctx, &v1.GetFloorRequest{Workload: "checkout"})
	require.NoError(t, err)
	assert.EqualValues(t, 26, floor.Pulled)
}

func TestBacktestsAreSharedAndBounded(t *testing.T) {
	f := start(t, threeWorkloads)
	reply, err := f.rpc().Backtest(t.Context(), &v1.BacktestRequest{Workload: "checkout"})
	require.NoError(t, err)
	assert.NotEmpty(t, reply.Headline)
	assert.Contains(t, reply.Result.Fields, "scaling")

	b, never := NewBacktests(f.service), time.Time{}
	first, err := b.Run(t.Context(), "checkout", never, never)
	require.NoError(t, err)
	require.True(t, b.admitted.TryAcquire(maxBacktests))
	again, err := b.Run(t.Context(), "checkout", never, never)
	require.NoError(t, err)
	assert.Same(t, first, again)
	f.reload(threeWorkloads)
	_, err = b.Run(t.Context(), "checkout", never, never)
	assert.ErrorIs(t, err, ErrBusy, "a reload drops the result, and the queue is full")
}
