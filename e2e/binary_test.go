//go:build e2e

package e2e

import (
	"flag"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"connectrpc.com/connect"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/internal/testbed"
	v1 "github.com/floorcast/floorcast/proto/floorcast/v1"
	"github.com/floorcast/floorcast/proto/floorcast/v1/floorcastv1connect"
)

var (
	givenBinary = flag.String("binary", "", "the floorcast to run, such as a release to compare with (default: build this tree)")
	binaryDir   string
)

func TestMain(m *testing.M) {
	var err error
	if binaryDir, err = os.MkdirTemp("", "floorcast-e2e-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(binaryDir)
	// A release searches the default AWS Region, which must never be that of whoever runs the tests.
	for name, value := range map[string]string{"AWS_REGION": "", "AWS_DEFAULT_REGION": "", "AWS_PROFILE": "", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull} {
		if err := os.Setenv(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}

var build = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("go", "build", "-o", binaryDir, "../cmd/floorcast").CombinedOutput()
})

func binary(t testing.TB) string {
	t.Helper()
	if *givenBinary != "" {
		return *givenBinary
	}
	output, err := build()
	require.NoError(t, err, "%s", output)
	return filepath.Join(binaryDir, "floorcast")
}

// A site is a config file and a data folder, from which floorcast is run.
type site struct {
	t               testing.TB
	config, dataDir string
	env             []string
}

// newSite writes a config. kubeconfig is the only cluster that floorcast can reach; "" is none.
func newSite(t testing.TB, kubeconfig, config string) *site {
	t.Helper()
	s := &site{
		t: t, config: filepath.Join(t.TempDir(), "floorcast.yaml"), dataDir: t.TempDir(),
		env: []string{"KUBECONFIG=" + kubeconfig, "KUBERNETES_SERVICE_HOST=", "AWS_EC2_METADATA_DISABLED=true"},
	}
	s.write(config)
	return s
}

func (s *site) write(config string) {
	s.t.Helper()
	require.NoError(s.t, os.WriteFile(s.config, []byte(config), 0o600))
}

// elsewhere is the same config on a machine with an empty data folder.
func (s *site) elsewhere() *site {
	other := *s
	other.dataDir = s.t.TempDir()
	return &other
}

// try runs one command on the site's data folder.
func (s *site) try(args ...string) (string, error) {
	cmd := exec.CommandContext(s.t.Context(), binary(s.t), append(args, "--data-dir", s.dataDir)...)
	cmd.Env = append(os.Environ(), s.env...)
	output, err := cmd.CombinedOutput()
	return string(output), err
}

func (s *site) run(args ...string) string {
	s.t.Helper()
	output, err := s.try(args...)
	require.NoError(s.t, err, output)
	return output
}

// A server is a running `floorcast serve`.
type server struct {
	*testbed.Process
	t   testing.TB
	url string
	api floorcastv1connect.FloorcastServiceClient // speaks gRPC
}

func (s *site) serve() *server {
	s.t.Helper()
	return start(s.t, s.env, "serve", "--config", s.config, "--data-dir", s.dataDir)
}

func start(t testing.TB, env []string, args ...string) *server {
	t.Helper()
	address := testbed.FreeAddr(t)
	s := &server{t: t, url: "http://" + address, Process: testbed.Start(t, env, binary(t), append(args, "--listen", address)...)}
	transport := &http.Transport{Protocols: new(http.Protocols)}
	transport.Protocols.SetUnencryptedHTTP2(true)
	s.api = floorcastv1connect.NewFloorcastServiceClient(&http.Client{Transport: transport}, s.url, connect.WithGRPC())
	testbed.AwaitHTTP(t, http.DefaultClient, s.url+"/healthz")
	return s
}

// floor returns the workload's floor, or -1 while it has none.
func (s *server) floor(workload string) int {
	resp, err := s.api.GetFloor(s.t.Context(), &v1.GetFloorRequest{Workload: workload})
	if err != nil {
		return -1
	}
	return int(resp.GetFloor())
}

func (s *server) workloads() []*v1.Workload {
	s.t.Helper()
	resp, err := s.api.ListWorkloads(s.t.Context(), &v1.ListWorkloadsRequest{})
	require.NoError(s.t, err)
	return resp.GetWorkloads()
}

// awaitCycles waits until n more cycles have begun and ended.
func (s *server) awaitCycles(n int) {
	s.t.Helper()
	const cycles = "floorcast_cycle_duration_seconds_count"
	want := s.metric(cycles) + float64(n) + 1
	eventually(s.t, "more cycles", func() bool { return s.metric(cycles) >= want })
}

func eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(testbed.Patience); !done(); time.Sleep(100 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "gave up waiting for %s", what)
	}
}

// history is nine days of load up to the present minute, from a function of the time since then.
func history(load func(sinceNow time.Duration) float64) series.Series {
	now := series.Align(time.Now(), time.Minute)
	s := series.Missing(now.AddDate(0, 0, -9), now, time.Minute)
	for i := range s.Values {
		s.Values[i] = load(s.Time(i).Sub(now))
	}
	return s
}

// steady starts a Prometheus in which the gauge `load` has long been 700.
func steady(t testing.TB) testbed.Server {
	t.Helper()
	load := history(func(time.Duration) float64 { return 700 })
	return testbed.StartPrometheus(t, testbed.PrometheusOptions{Metrics: []testbed.Metric{{Name: "load", Load: load}}})
}

// webConfig holds the HPA shop/web at the given floor, under the load of [steady]. It ends inside its workload.
func webConfig(prometheus testbed.Server, floor int) string {
	return fmt.Sprintf(`cycle: "@every 1s"
sources:
  main:
    prometheus: {url: %q}
workloads:
  - name: web
    signals: [{query: load, capacity: %g}]
    utilization: 0.7
    fall: {hold: 1s, interval: 1s}
    max: 40
    mode: enforce
    target: {hpa: {namespace: shop, name: web}}
`, prometheus.URL, 1000/(float64(floor)-0.5))
}
