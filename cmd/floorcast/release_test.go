package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/internal/testbed"
	"github.com/floorcast/floorcast/schedule/target/webhook"
)

func TestAReleaseWithNoStoreTellsAWebhookAndSaysWhatItMissed(t *testing.T) {
	testbed.NoAWS(t)
	t.Setenv("KUBECONFIG", os.DevNull)
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	t.Chdir(t.TempDir())
	var got atomic.Pointer[webhook.Payload]
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var p webhook.Payload
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&p))
		got.Store(&p)
	}))
	defer receiver.Close()
	require.NoError(t, os.WriteFile("floorcast.yaml", fmt.Appendf(nil, `
sources: {main: {prometheus: {url: %[1]q}}}
workloads:
  - {name: shop, signals: [{query: load, capacity: 80}], objective: 99.5%%, baseline: 3, max: 40, mode: enforce, target: {webhook: {url: %[1]q}}}
`, receiver.URL), 0o600))

	var out strings.Builder
	status := run(t.Context(), strings.Fields("release --now --config floorcast.yaml --data-dir floorcast.yaml/data"), nil, &out, &out)
	assert.Equal(t, 1, status)
	assert.Regexp(t, `(?s)going on without the store.*shop: its target carries no marks, and nothing could be stored`, out.String())
	require.NotNil(t, got.Load(), out.String())
	assert.Equal(t, webhook.TypeReleased, got.Load().Type)
	assert.Equal(t, 3, got.Load().Floor)
}
