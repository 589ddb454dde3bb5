package api

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"connectrpc.com/connect"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"
	"k8s.io/client-go/rest"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/ingest"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/service"
	"github.com/floorcast/floorcast/internal/store"
	v1 "github.com/floorcast/floorcast/proto/floorcast/v1"
	"github.com/floorcast/floorcast/proto/floorcast/v1/floorcastv1connect"
	"github.com/floorcast/floorcast/schedule/target/driver"
)

// The floors of these are 24, 0 and 5.
const threeWorkloads = `
sources:
  steady: {prometheus: {url: "http://unused.test"}}
workloads:
  - {name: checkout, signals: [{source: steady, query: "165", capacity: 10}], step: 10m, history: 3d, utilization: 0.7, mode: enforce, baseline: 2, max: 40}
  - {name: idle, signals: [{source: steady, query: "0", capacity: 10}], step: 10m, history: 3d, mode: enforce, min: 0, max: 40}
  - {name: watched, signals: [{source: steady, query: "33", capacity: 10}], step: 10m, history: 3d, utilization: 0.7, baseline: 3}
`

var noon = time.Date(2026, 3, 11, 12, 0, 0, 0, time.UTC)

// steady answers "LOAD" with that constant load, and "LOAD COUNT" with a fleet under the label app.
type steady struct{}

func (steady) Settle(string, time.Duration) time.Duration { return 0 }

func (steady) Read(_ context.Context, query string, from, to time.Time, step time.Duration) (ingest.Result, error) {
	load, members := 0.0, 1
	if n, err := fmt.Sscan(query, &load, &members); n == 0 {
		return ingest.Result{}, err
	}
	s := series.Missing(from, to, step)
	for i := range s.Values {
		s.Values[i] = load
	}
	var result ingest.Result
	for i := range members {
		result.Series = append(result.Series, ingest.Labelled{Labels: map[string]string{"app": strconv.Itoa(i)}, Series: s})
	}
	return result, nil
}

// A fixture is a real service behind a server on loopback.
type fixture struct {
	*Server
	t    testing.TB
	dir  string
	http *http.Client
	stop func()

	mu     sync.Mutex
	now    time.Time
	logged strings.Builder
}

// prepare makes a service that has run no cycle, and a server that does not listen.
func prepare(t testing.TB, text string) *fixture {
	f := &fixture{t: t, dir: t.TempDir(), now: noon, http: &http.Client{Transport: &http.Transport{}}}
	kept, err := store.Open(f.dir)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, kept.Close()) })
	log := slog.New(slog.NewTextHandler(f, &slog.HandlerOptions{Level: slog.LevelDebug}))
	targets := driver.New(driver.Options{Log: log, Kubernetes: func() (*rest.Config, error) { return nil, errors.New("no cluster") }})
	t.Cleanup(targets.Close)
	c, err := parse(text)
	require.NoError(t, err)
	svc, err := service.New(t.Context(), service.Options{Config: c, Store: kept, Targets: targets, Log: log, Now: f.clock})
	require.NoError(t, err)
	f.Server = New(svc, Options{Log: log, Pages: pagesOf(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, CallerFrom(r.Context()))
	})})
	return f
}

func pagesOf(page http.HandlerFunc) func(*Server) Pages {
	return func(*Server) Pages { return Pages{page, refuse} }
}

func start(t testing.TB, text string) *fixture {
	f := prepare(t, text)
	f.cycle(0)
	f.serve()
	return f
}

func parse(text string) (*config.Config, error) {
	c, err := config.Parse("test.yaml", strings.NewReader(text))
	if err == nil {
		c.Sources["steady"] = config.Source{Custom: steady{}}
	}
	return c, err
}

func (f *fixture) serve() {
	require.NoError(f.t, f.Listen("127.0.0.1:0"))
	require.NoError(f.t, f.ListenSocket(f.dir))
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- f.Serve(ctx) }()
	f.stop = sync.OnceFunc(func() {
		f.http.CloseIdleConnections()
		cancel()
		assert.NoError(f.t, <-done)
	})
	f.t.Cleanup(f.stop)
}

func (f *fixture) clock() time.Time {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.now
}

func (f *fixture) Write(p []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.logged.Write(p)
}

func (f *fixture) cycle(after time.Duration) {
	f.mu.Lock()
	f.now = f.now.Add(after)
	f.mu.Unlock()
	require.NoError(f.t, f.service.Cycle(f.t.Context()))
}

func (f *fixture) reload(text string) {
	require.NoError(f.t, f.service.Reload(func() (*config.Config, error) { return parse(text) }))
}

func (f *fixture) rpc(options ...connect.ClientOption) floorcastv1connect.FloorcastServiceClient {
	return floorcastv1connect.NewFloorcastServiceClient(f.http, f.URL(), options...)
}

// h2c returns a client that speaks HTTP/2 in the clear, as gRPC's own do.
func (f *fixture) h2c() *http.Client {
	transport := &http.Transport{Protocols: new(http.Protocols)}
	transport.Protocols.SetUnencryptedHTTP2(true)
	f.t.Cleanup(transport.CloseIdleConnections)
	return &http.Client{Transport: transport}
}

// do makes a request with headers given as name, value, and returns the status and the body.
func (f *fixture) do(method, path, body string, headers ...string) (int, string) {
	r, err := http.NewRequestWithContext(f.t.Context(), method, f.URL()+path, strings.NewReader(body))
	require.NoError(f.t, err)
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	r.Host = r.Header.Get("Host")
	response, err := f.http.Do(r)
	require.NoError(f.t, err)
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	require.NoError(f.t, err)
	return response.StatusCode, string(reply)
}

func (f *fixture) post(call, body string, headers ...string) (int, string) {
	return f.do(http.MethodPost, "/floorcast.v1.FloorcastService/"+call, body, append(headers, "Content-Type", "application/json")...)
}

func (f *fixture) pin(workload string, replicas int32) *v1.CreateOverrideResponse {
	reply, err := f.rpc().CreateOverride(f.t.Context(), &v1.CreateOverrideRequest{
		Workload: workload, Kind: v1.OverrideKind_OVERRIDE_KIND_PIN, Replicas: replicas, Reason: "a launch", By: "oncall",
		Expiry: &v1.CreateOverrideRequest_Duration{Duration: durationpb.New(time.Hour)},
	})
	require.NoError(f.t, err)
	return reply
}

// replace writes a file in one step, as a mounted Secret changes.
func replace(t testing.TB, dir, name, text string) string {
	path := filepath.Join(dir, name)
	require.NoError(t, os.WriteFile(path+".new", []byte(text), 0o600))
	require.NoError(t, os.Rename(path+".new", path))
	return path
}

func statusOf(status int, _ string) int { return status }
