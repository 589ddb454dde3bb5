//go:build e2e

package e2e

import (
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/internal/testbed"
	v1 "github.com/floorcast/floorcast/proto/floorcast/v1"
)

const (
	historySteps   = 28 * 24 * 60
	callsPerSecond = 2000
)

func fleetConfig(source, target string) string {
	return fmt.Sprintf(`sources: {main: {prometheus: {url: %q}}}
workloads:
  - name: $app
    for_each: app
    signals: [{query: "sum by (app) (rate(requests_total[2m]))", capacity: 80}]
    max: 60
    mode: enforce
    target: %s
`, source, target)
}

// BenchmarkFleet runs a fleet on a generated source, and pushes its floors to a webhook.
func BenchmarkFleet(b *testing.B) {
	for _, size := range []int{100, 1000, 10_000, 30_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			source, hook := generatedPrometheus(b, size), count(b, func(http.ResponseWriter, *http.Request) {})
			site := newSite(b, "", fleetConfig(source.URL, fmt.Sprintf("{webhook: {url: %q, secret: benchmark}}", hook.URL)))
			(&trial{b, site, size, source, hook}).run()
		})
	}
}

// BenchmarkObjectives is [BenchmarkFleet] with an objective for each workload. It measures the steady
// state once all are tuned.
func BenchmarkObjectives(b *testing.B) {
	for _, size := range []int{200, 10_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			source, hook := generatedPrometheus(b, size), count(b, func(http.ResponseWriter, *http.Request) {})
			config := fleetConfig(source.URL, fmt.Sprintf("{webhook: {url: %q, secret: benchmark}}", hook.URL))
			t := &trial{b, newSite(b, "", config+"    objective: 99.5%\n    autoscaler: {target: 0.9}\n"), size, source, hook}
			binary(b)
			b.ReportMetric(0, "ns/op")
			began, s := time.Now(), t.site.serve()
			t.awaitWorkloads(s, size, forecasted(began))
			b.ReportMetric(time.Since(began).Seconds(), "s/cold-start")
			t.awaitWorkloads(s, size, tunedSince(began))
			b.ReportMetric(time.Since(began).Seconds(), "s/all-tuned")
			b.ReportMetric(s.cpuSeconds(), "cpu-s/all-tuned")
			s.awaitCycles(0)
			t.steadyState(s, 5) // in which each budget is counted once

			require.Zero(b, s.Stop(syscall.SIGTERM))
			began, s = time.Now(), t.site.serve()
			t.awaitWorkloads(s, size, tunedSince(began))
			b.ReportMetric(time.Since(began).Seconds(), "s/restart-to-tuned")
		})
	}
}

func tunedSince(since time.Time) func(*v1.Workload) bool {
	return func(w *v1.Workload) bool { return forecasted(since)(w) && w.GetObjective().GetTunedThrough() != nil }
}

// BenchmarkRealFleet runs 200 workloads on a real Prometheus and a real API server.
func BenchmarkRealFleet(b *testing.B) {
	const size = 200
	k, now := testbed.StartKube(b), series.Align(time.Now(), time.Minute)
	var metrics []testbed.Metric
	for n := range size {
		name, at := fleetLoad(n)
		load := series.Missing(now.Add(-historySteps*time.Minute), now.Add(30*time.Minute), time.Minute)
		for i := range load.Values {
			load.Values[i] = at(load.Time(i))
		}
		metrics = append(metrics, testbed.Metric{Name: fmt.Sprintf("requests_total{app=%q}", name), Load: load, Counter: true})
		k.Autoscaled("fleet", name, 2, 60)
	}
	k.Grant("fleet", "floorcast-hpa")
	source := proxy(b, testbed.StartPrometheus(b, testbed.PrometheusOptions{Metrics: metrics}).URL, http.DefaultTransport)
	transport, err := rest.TransportFor(k.Config(k.User))
	require.NoError(b, err)
	cluster := proxy(b, k.Config(k.User).Host, transport)
	kubeconfig := filepath.Join(b.TempDir(), "kubeconfig")
	require.NoError(b, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{"c": {Server: cluster.URL}}, Contexts: map[string]*clientcmdapi.Context{"c": {Cluster: "c"}}, CurrentContext: "c",
	}, kubeconfig))

	site := newSite(b, kubeconfig, fleetConfig(source.URL, "{hpa: {namespace: fleet, name: $app}}"))
	s := (&trial{b, site, size, source, cluster}).run()

	site.run("pause", "--all", "--for", "1h", "--reason", "a cycle in which nothing changes")
	before := cluster.requests.Load()
	s.awaitCycles(0)
	b.ReportMetric(float64(cluster.requests.Load()-before), "target-requests/quiet-cycle")
}

func proxy(b *testing.B, to string, transport http.RoundTripper) *counted {
	u, err := url.Parse(to)
	require.NoError(b, err)
	p := httputil.NewSingleHostReverseProxy(u)
	p.Transport, p.FlushInterval = transport, -1
	return count(b, p.ServeHTTP)
}

// A trial measures one fleet, from a cold start to a restart.
type trial struct {
	*testing.B
	site           *site
	size           int
	source, target *counted
}

func (t *trial) run() *server {
	binary(t)
	t.ReportMetric(0, "ns/op")
	began := time.Now()
	s := t.site.serve()
	t.awaitWorkloads(s, 1, forecasted(began))
	t.ReportMetric(time.Since(began).Seconds(), "s/first-floor")
	t.awaitWorkloads(s, t.size, forecasted(began))
	t.ReportMetric(time.Since(began).Seconds(), "s/cold-start")
	t.ReportMetric(s.cpuSeconds(), "cpu-s/cold-start")
	t.ReportMetric(float64(t.source.busiest.Load()), "source-requests-at-once")

	s.awaitCycles(0)
	minutes := 3.0
	if testing.Short() {
		minutes = 1
	}
	t.steadyState(s, minutes)
	t.callsDuringACycle(s)
	name, _ := fleetLoad(0)
	t.ReportMetric(millisecondsOf(func() { get(t, s.url+"/") }), "ms/fleet-page")
	t.ReportMetric(millisecondsOf(func() { get(t, s.url+"/workloads/"+name) }), "ms/workload-page")
	require.Zero(t, s.Stop(syscall.SIGTERM))
	t.ReportMetric(t.diskBytes()/float64(t.size*historySteps), "B/sample")

	began = time.Now()
	s = t.site.serve()
	t.awaitWorkloads(s, t.size, func(w *v1.Workload) bool { return w.Floor != nil })
	t.ReportMetric(time.Since(began).Seconds(), "s/restart-to-stored")
	t.awaitWorkloads(s, t.size, forecasted(began.Truncate(time.Second)))
	t.ReportMetric(time.Since(began).Seconds(), "s/restart-to-fresh")
	return s
}

func forecasted(since time.Time) func(*v1.Workload) bool {
	return func(w *v1.Workload) bool {
		return len(w.GetSignals()) > 0 && w.GetSignals()[0].Expected != nil && !w.GetDecidedAt().AsTime().Before(since.Truncate(time.Second))
	}
}

func (t *trial) awaitWorkloads(s *server, n int, done func(*v1.Workload) bool) {
	for deadline := time.Now().Add(30*time.Minute + time.Duration(t.size)*2*time.Second); ; time.Sleep(100*time.Millisecond + time.Duration(t.size)*200*time.Microsecond) {
		if len(slices.DeleteFunc(s.workloads(), func(w *v1.Workload) bool { return !done(w) })) >= n {
			return
		}
		require.True(t, time.Now().Before(deadline), "gave up waiting for %d floors", n)
	}
}

// steadyState watches whole cycles, with a scrape of /metrics in each.
func (t *trial) steadyState(s *server, minutes float64) {
	const sum, cycles = "floorcast_cycle_duration_seconds_sum", "floorcast_cycle_duration_seconds_count"
	process, err := procfs.NewProc(s.Pid())
	require.NoError(t, err)
	time.Sleep(untilSecond(45))
	first := get(t, s.url+"/metrics")
	last, used, reads, writes := first, s.cpuSeconds(), t.source.requests.Load(), t.target.requests.Load()
	var memory uint64
	for range int(minutes) {
		for range 60 {
			time.Sleep(time.Second)
			status, err := process.NewStatus()
			require.NoError(t, err)
			memory = max(memory, status.RssAnon)
		}
		last = get(t, s.url+"/metrics")
	}
	t.ReportMetric((s.cpuSeconds()-used)/(60*minutes), "cores")
	t.ReportMetric(float64(memory)/1e6, "MB")
	t.ReportMetric((valueIn(t, last, sum)-valueIn(t, first, sum))/(valueIn(t, last, cycles)-valueIn(t, first, cycles)), "s/cycle")
	t.ReportMetric(float64(t.source.requests.Load()-reads)/minutes, "source-requests/cycle")
	t.ReportMetric(float64(t.target.requests.Load()-writes)/minutes, "target-requests/cycle")
}

func (s *server) cpuSeconds() float64 {
	process, err := procfs.NewProc(s.Pid())
	require.NoError(s.t, err)
	stat, err := process.Stat()
	require.NoError(s.t, err)
	return stat.CPUTime()
}

func untilSecond(second time.Duration) time.Duration {
	return (time.Until(time.Now().Truncate(time.Minute).Add(second*time.Second)) + time.Minute) % time.Minute
}

// callsDuringACycle calls GetFloor at a fixed rate, however slow the answers, from the start of
// a cycle to its end, and for at least a second. The rest of ten seconds, with the work that a cycle
// puts off, is reported apart.
func (t *trial) callsDuringACycle(s *server) {
	const sum = "floorcast_cycle_duration_seconds_sum"
	// The source and the targets run in this process too, and must not keep the callers waiting.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(runtime.NumCPU() + 2))
	before := s.metric(sum)
	latencies := make([]time.Duration, 10*callsPerSecond)
	var calls sync.WaitGroup
	time.Sleep(untilSecond(0))
	began := time.Now()
	for i := range latencies {
		time.Sleep(time.Until(began.Add(time.Duration(i) * time.Second / callsPerSecond)))
		sent := time.Now()
		calls.Go(func() {
			name, _ := fleetLoad(i % t.size)
			if s.floor(name) < 0 {
				t.Errorf("%s has no floor", name)
			}
			latencies[i] = time.Since(sent)
		})
	}
	calls.Wait()
	during := latencies[:min(len(latencies)-callsPerSecond, int(max(1, s.metric(sum)-before)*callsPerSecond))]
	t.ReportMetric(p99(during), "ms/GetFloor-p99")
	t.ReportMetric(p99(latencies[len(during):]), "ms/GetFloor-p99-after")
}

// p99 is in milliseconds, and sorts latencies.
func p99(latencies []time.Duration) float64 {
	slices.Sort(latencies)
	return latencies[len(latencies)*99/100].Seconds() * 1000
}

func millisecondsOf(call func()) float64 {
	began := time.Now()
	call()
	return time.Since(began).Seconds() * 1000
}

// diskBytes is the space that the data folder takes, with its cached trackers and its slack.
func (t *trial) diskBytes() (total float64) {
	require.NoError(t, filepath.Walk(t.site.dataDir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			total += 512 * float64(info.Sys().(*syscall.Stat_t).Blocks)
		}
		return err
	}))
	return total
}
