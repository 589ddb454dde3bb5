package kube

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"

	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/target"
)

func TestACacheNeverGoesBackBehindOurWrite(t *testing.T) {
	name := target.Object{Namespace: "shop", Name: "web"}
	at := func(version string) *unstructured.Unstructured {
		return &unstructured.Unstructured{Object: map[string]any{"metadata": map[string]any{"namespace": "shop", "name": "web", "resourceVersion": version}}}
	}
	m := &InformerCache[hpa]{}
	watched := cacheStore[hpa]{m}
	list := func(version string) { m.replace([]*Object[hpa]{slim[hpa](at(version))}, version) }

	list("8")
	m.advance(at("10"))
	require.NoError(t, watched.Update(at("9")))
	assert.Equal(t, "10", m.Get(name).version, "after a late event")
	list("9")
	assert.Equal(t, "10", m.Get(name).version, "after a late list")
	require.NoError(t, watched.Update(at("11")))
	m.advance(at("10"))
	assert.Equal(t, "11", m.Get(name).version, "after a late reply")
	list("3")
	assert.Equal(t, "3", m.Get(name).version, "after etcd is restored")
	require.NoError(t, watched.Delete(at("4")))
	m.advance(at("5"))
	assert.Nil(t, m.Get(name))
}

func connect(t testing.TB, handler http.HandlerFunc) *Cluster {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	c, err := Connect(&rest.Config{Host: server.URL}, slog.New(slog.DiscardHandler), nil)
	require.NoError(t, err)
	t.Cleanup(c.Close)
	return c
}

func TestAnUnreachableClusterIsNoMissingTarget(t *testing.T) {
	c := connect(t, func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "restarting", http.StatusServiceUnavailable)
	})
	_, err := c.HPA(target.Object{Namespace: "shop", Name: "web"}).Observe(t.Context())
	require.ErrorContains(t, err, "unable to handle the request")
	assert.NotErrorIs(t, err, schedule.ErrTargetMissing)
}

func TestACacheThatLosesItsWatchServesNothingStale(t *testing.T) {
	lost := make(chan struct{})
	c := connect(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		select {
		case <-lost:
			w.WriteHeader(http.StatusUnauthorized)
			return
		default:
		}
		if r.FormValue("watch") == "" {
			fmt.Fprint(w, `{"kind":"List","metadata":{"resourceVersion":"1"},"items":[{"kind":"Any","metadata":{"namespace":"shop","name":"web"}}]}`)
			return
		}
		fmt.Fprint(w, `{"type":"BOOKMARK","object":{"kind":"Any","metadata":{"resourceVersion":"2"}}}`)
		w.(http.Flusher).Flush()
		<-lost
	})
	web := c.HPA(target.Object{Namespace: "shop", Name: "web"})
	_, err := web.Observe(t.Context())
	close(lost)
	require.NoError(t, err)
	assert.EventuallyWithT(t, func(c *assert.CollectT) {
		_, err := web.Observe(t.Context())
		assert.ErrorContains(c, err, "does not accept the credentials")
	}, time.Minute, 10*time.Millisecond)
}

func TestRESTConfigHasNoDefault(t *testing.T) {
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	t.Setenv("KUBECONFIG", "")
	_, err := RESTConfig()
	require.ErrorContains(t, err, "set KUBECONFIG")

	path := filepath.Join(t.TempDir(), "config")
	t.Setenv("KUBECONFIG", path)
	_, err = RESTConfig()
	require.ErrorContains(t, err, "does not exist")
	require.NoError(t, os.WriteFile(path, []byte("users: [{user: {token: hunter2}, name: [}]"), 0o600))
	_, err = RESTConfig()
	require.Error(t, err)
	assert.NotContains(t, err.Error(), "hunter2")
}

// BenchmarkFleet observes 10,000 HPAs and their Deployments, of 6 kB each.
func BenchmarkFleet(b *testing.B) {
	const fleet = 10_000
	bulk := strings.Repeat("x", 6000)
	c := connect(b, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if r.FormValue("watch") != "" {
			w.(http.Flusher).Flush()
			<-r.Context().Done()
			return
		}
		from, _ := strconv.Atoi(r.FormValue("continue"))
		var items []string
		for i := from; i < from+pageSize; i++ {
			items = append(items, fmt.Sprintf(`{"apiVersion":"v1","kind":"Any","metadata":{"namespace":"shop","name":"web-%d","uid":"%036[1]d","resourceVersion":"1",
				"annotations":{"applied":%q,"floorcast.io/marks":"v=1 instance=prod baseline=3 previous=8 floor=10 resets=0 rise=1798879800"}},
				"spec":{"minReplicas":10,"maxReplicas":40,"replicas":10,"scaleTargetRef":{"kind":"Deployment","name":"web-%[1]d"}}}`, i, bulk))
		}
		next := ""
		if from+pageSize < fleet {
			next = strconv.Itoa(from + pageSize)
		}
		fmt.Fprintf(w, `{"apiVersion":"v1","kind":"List","metadata":{"resourceVersion":"1","continue":%q},"items":[%s]}`, next, strings.Join(items, ","))
	})
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc) / 1e6
	}
	cycle := func() {
		for i := range fleet {
			o, err := c.HPA(target.Object{Namespace: "shop", Name: "web-" + strconv.Itoa(i)}).Observe(b.Context())
			if err != nil || o.Replicas != 10 {
				b.Fatal(o, err)
			}
		}
	}
	before := heap()
	cycle()
	held := heap() - before
	for b.Loop() {
		cycle()
	}
	b.ReportMetric(held, "MB-held")
}
