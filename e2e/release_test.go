//go:build e2e

package e2e

import (
	"crypto/tls"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/internal/testbed"
	v1 "github.com/floorcast/floorcast/proto/floorcast/v1"
)

func TestE2EFloorsBelongToTheirTarget(t *testing.T) {
	cluster, prometheus := testbed.StartKube(t), steady(t)
	cluster.Namespace("shop")
	for name, test := range map[string]func(*testing.T, shop){
		"a forgotten floor is reported and released":   forgottenFloor,
		"a release needs no data folder":               releaseWithoutAFolder,
		"a cap survives a rename and leader election":  capIsCarried,
		"two copies of one instance notice each other": copiesNotice,
		"an outage of the API server is reported":      apiServerOutage,
	} {
		t.Run(name, func(t *testing.T) {
			k := cluster.For(t)
			k.Kubectl("delete", "-n", "shop", "hpa,configmaps,leases", "--all")
			k.Autoscaled("shop", "web", 3, 40)
			test(t, shop{newSite(t, k.Admin, webConfig(prometheus, 10)), k, prometheus})
		})
	}
}

// raise leaves the HPA at 10, with no service running.
func (s shop) raise() {
	s.t.Helper()
	s.k.Kubectl("delete", "-n", "shop", "hpa/web")
	s.k.Autoscaled("shop", "web", 3, 40)
	s.dataDir = s.t.TempDir()
	s.write(webConfig(s.prometheus, 10))
	s.run("serve", "--once", "--config", s.config)
	require.Equal(s.t, 10, s.minimum())
}

func forgottenFloor(t *testing.T, s shop) {
	enforced := webConfig(s.prometheus, 10)
	shadow := strings.Replace(enforced, "enforce", "shadow", 1)
	removed := strings.NewReplacer("name: web\n", "name: other\n", "    target: "+webTarget+"\n", "").Replace(shadow)
	for _, config := range []string{shadow, removed} {
		for _, served := range []bool{true, false} {
			s.raise()
			s.write(config)
			empty := s.elsewhere()
			if served {
				running := empty.serve()
				eventually(t, "the alert", func() bool { return strings.Contains(empty.run("status"), "neither enforces nor remembers") })
				running.awaitCycles(2)
				require.Equal(t, 10, s.minimum())
				assert.Contains(t, empty.run("release", "--now"), "released; the minimum is 3")
				assert.NotContains(t, empty.run("status"), "neither enforces nor remembers")
				running.Stop(syscall.SIGTERM)
			} else {
				assert.Contains(t, empty.run("release", "--config", s.config, "--now"), "released; the minimum is 3")
			}
			require.Equal(t, 3, s.minimum())
			s.elsewhere().run("resume", "--config", s.config)
			assert.NotContains(t, s.marks(), "released")
		}
	}

	s.raise()
	denied := newSite(t, s.k.User, strings.Replace(shadow, "name: web}", "name: another}", 1))
	output, err := denied.try("release", "--config", denied.config, "--now")
	require.Error(t, err)
	assert.Contains(t, output, "could not be searched")
}

func releaseWithoutAFolder(t *testing.T, s shop) {
	for _, file := range []string{"history.db", "control.db"} {
		s.raise()
		require.NoError(t, os.WriteFile(filepath.Join(s.dataDir, file), []byte("damaged"), 0o600))
		assert.Contains(t, s.run("release", "--config", s.config, "--now"), file)
		assert.Equal(t, 3, s.minimum())
	}

	for _, dir := range []func() string{func() string { return s.dataDir }, t.TempDir} {
		s.raise()
		full := exec.Command("sh", "-c", `ulimit -f 0 && exec "$@"`, "sh", binary(t), "release", "--now", "--config", s.config, "--data-dir", dir())
		full.Env = append(os.Environ(), s.env...)
		output, err := full.CombinedOutput()
		require.NoError(t, err, "%s", output)
		assert.Equal(t, 3, s.minimum())
	}

	s.raise()
	s.dataDir = filepath.Join(s.config, "cannot be made")
	s.run("release", "--config", s.config, "--now")
	assert.Equal(t, 3, s.minimum())
}

func capIsCarried(t *testing.T, s shop) {
	running := s.serve()
	s.override("override", "cap", "web", "6")
	renamed := strings.Replace(webConfig(s.prometheus, 10), "name: web\n", "name: store\n", 1)
	for _, config := range []string{renamed, renamed + "leader_election: {namespace: shop}", webConfig(s.prometheus, 10)} {
		running.Stop(syscall.SIGTERM)
		s.write(config)
		running = s.serve()
		eventually(t, "a leader", func() bool { return running.metric("floorcast_leader") == 1 })
		running.awaitCycles(2)
		require.Contains(t, s.run("status"), "cap at 6")
		require.Equal(t, 6, s.minimum())
	}
}

func copiesNotice(t *testing.T, s shop) {
	s.serve()
	s.awaitMinimum(10)
	other := newSite(t, s.k.Admin, webConfig(s.prometheus, 5))
	running := other.serve()
	for _, site := range []*site{s.site, other} {
		eventually(t, "the alert", func() bool { return strings.Contains(site.run("status"), "same instance name") })
	}
	running.awaitCycles(3)
	assert.Equal(t, 10, s.minimum())
}

func apiServerOutage(t *testing.T, s shop) {
	backend, err := url.Parse(s.k.Config(s.k.Admin).Host)
	require.NoError(t, err)
	var down atomic.Bool
	proxy := httputil.NewSingleHostReverseProxy(backend)
	proxy.Transport = &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}} // the test's own server
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Set("Authorization", "Bearer "+s.k.Config(s.k.Admin).BearerToken); down.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(front.Close)
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, os.WriteFile(kubeconfig, []byte(`{current-context: a, contexts: [{name: a, context: {cluster: a}}], clusters: [{name: a, cluster: {server: "`+front.URL+`"}}]}`), 0o600))
	pulled := func(floor int) string {
		return strings.Replace(webConfig(s.prometheus, floor), webTarget, "{pull: {tolerance: 0}}", 1) + "leader_election: {namespace: shop}"
	}
	site := newSite(t, kubeconfig, pulled(10))
	running := site.serve()
	eventually(t, "the floor", func() bool { return running.workloads()[0].Pulled == 10 })

	down.Store(true)
	eventually(t, "the alert", func() bool {
		return strings.Contains(site.run("status"), "no replica has been seen to renew the Lease")
	})
	site.write(pulled(20))
	running.awaitCycles(8)
	require.EqualValues(t, 20, running.workloads()[0].Pulled, site.run("status")+site.run("explain", "web"))
	assert.Equal(t, v1.Health_HEALTH_FAILING, running.workloads()[0].Health)

	down.Store(false)
	eventually(t, "health", func() bool { return running.workloads()[0].Health == v1.Health_HEALTH_OK })
	assert.EqualValues(t, 20, running.workloads()[0].Pulled)
}
