package main

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/internal/api"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/demo"
	"github.com/floorcast/floorcast/internal/service"
	"github.com/floorcast/floorcast/internal/store"
)

const viewerToken = "a-token-that-may-read"

// startOnCall serves the demo's shop, from a data folder whose path is too long for a socket's address.
func startOnCall(t *testing.T) (dir, url string, stop func()) {
	t.Setenv("FLOORCAST_TOKEN", "")
	dir = filepath.Join(t.TempDir(), strings.Repeat("long", 30))
	kept, err := store.Open(dir)
	require.NoError(t, err)
	now := func() time.Time { return time.Date(2026, 3, 11, 12, 0, 0, 0, time.UTC) }
	c, err := demo.Config(now())
	require.NoError(t, err)
	c.Workloads, c.API.Tokens = c.Workloads[:1], []config.Token{{Name: "viewer", Role: config.Read, Token: viewerToken}}
	svc, err := service.New(t.Context(), service.Options{Config: c, Store: kept, Targets: &demo.Targets{Now: now}, Now: now})
	require.NoError(t, err)
	require.NoError(t, svc.Cycle(t.Context()))
	server := api.New(svc, api.Options{})
	require.NoError(t, server.Listen("127.0.0.1:0"))
	require.NoError(t, server.ListenSocket(dir))
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- server.Serve(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		assert.NoError(t, <-done)
		assert.NoError(t, kept.Close())
	})
	t.Cleanup(stop)
	return dir, server.URL(), stop
}

func TestOnCallCommandsThroughTheSocket(t *testing.T) {
	dir, _, _ := startOnCall(t)
	do := func(line string) string {
		status, stdout, stderr := runWithInput(t, "", append(strings.Fields(line), "--data-dir", dir)...)
		require.Zero(t, status, stderr)
		t.Logf("$ floorcast %s\n%s", line, stdout)
		return stdout
	}
	assert.Regexp(t, `shop +ok +enforce`, do("status"))
	assert.Contains(t, do("status --attention"), "No workload needs attention")

	pinned := do("override pin shop 75 --for 2h --reason launch")
	assert.Contains(t, pinned, "pin at 75 for shop until 2026-03-11T14:00:00Z")
	const raise = `kubectl patch hpa shop -n simulated --type=merge -p '{"spec":{"maxReplicas":75}}'`
	assert.Contains(t, pinned, raise)
	assert.Contains(t, do("explain shop"), raise)
	do("override cap shop 80 --reason launch")
	do("freeze --all --until 2026-03-11T15:00+01:00 --reason incident")
	do("pause shop --reason upgrade")
	assert.Regexp(t, `\(all\) +freeze +2026-03-11T14:00:00Z .*incident`, do("override list shop"))

	do("override undo " + regexp.MustCompile(`override undo (\w+)`).FindStringSubmatch(pinned)[1])
	var listed struct{ Overrides []struct{ Kind string } }
	require.NoError(t, json.Unmarshal([]byte(do("override list --format json")), &listed))
	assert.Len(t, listed.Overrides, 3)
	assert.Contains(t, do("audit shop"), "undone: pin at 75")
	assert.Equal(t, 3, strings.Count(do("audit --limit 2"), "\n"))
	orders := do("audit --kind override,release")
	assert.Regexp(t, `\(all\) +override .*\[many workloads\] Override \w+ set: freeze`, orders)
	assert.NotContains(t, orders, "the floor")

	const selected = "workloads named sh* in simulated"
	assert.Contains(t, do("override pin --name sh* --namespace simulated 9 --from 2026-03-12T06:00Z --for 2h --reason sale"),
		"pin at 9 from 2026-03-12T06:00:00Z for "+selected+" until 2026-03-12T08:00:00Z")
	assert.Contains(t, do("override list shop"), selected)
	assert.Contains(t, do("audit"), "set: pin at 9 for "+selected+" from 2026-03-12T06:00:00Z")
}

func TestOnCallCommandsSayWhyTheyFail(t *testing.T) {
	dir, url, stop := startOnCall(t)
	token := filepath.Join(t.TempDir(), "token")
	require.NoError(t, os.WriteFile(token, []byte(viewerToken+"\n"), 0o600))
	fails := func(want int, says, line string, flags ...string) {
		status, _, stderr := runWithInput(t, "", append(strings.Fields(line), flags...)...)
		assert.Equal(t, want, status, line)
		assert.Contains(t, stderr, says, line)
	}
	for line, says := range map[string]string{
		"freeze --reason x":                  "one workload, or --all",
		"freeze shop --all --reason x":       "one workload, or --all",
		"freeze shop --label a=b --reason x": "one workload, or --all",
		"pause shop":                         "--reason",
		"override pin shop --reason x":       "number of replicas",
		"explain shop --at 03:10":            "with its zone",
		"status --format yaml":               "use table or json",
		"status --server localhost:0":        "must be a URL",
		"pause shop --reason x --for 0s":     "from 1s",
		"pause shop --reason x --until 2h":   "with its zone",
	} {
		fails(2, says, line, "--data-dir", dir)
	}
	fails(1, "workloads with tier=glod: not found", "freeze --label tier=glod --reason x", "--data-dir", dir)
	fails(1, "FLOORCAST_TOKEN", "status", "--server", url)
	fails(1, `"nope": not found`, "status nope", "--server", url, "--token-file", token)
	t.Setenv("FLOORCAST_TOKEN", viewerToken)
	fails(1, "may only read", "freeze shop --reason x", "--server", url)
	stop()
	fails(1, "cannot reach floorcast at "+url, "status", "--server", url)
	fails(1, "no service is running", "status", "--data-dir", dir)
}
