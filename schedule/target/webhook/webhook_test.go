package webhook_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/target"
	"github.com/floorcast/floorcast/schedule/target/webhook"
)

var raise = schedule.Write{Min: 7, From: 2, Marks: &schedule.Marks{Baseline: 2}, Cause: "A ramp is due."}

type request struct {
	header http.Header
	body   []byte
}

// receiver answers with each status in turn, and then with the last.
func receiver(t *testing.T, statuses ...int) (*httptest.Server, chan request) {
	requests := make(chan request, 10)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		status := statuses[min(len(requests), len(statuses)-1)]
		requests <- request{r.Header, body}
		w.Header().Set("Location", "/elsewhere")
		w.Header().Set("Retry-After", "0")
		http.Error(w, r.URL.String(), status)
	}))
	t.Cleanup(server.Close)
	return server, requests
}

func TestARetryIsTheSameSignedMessage(t *testing.T) {
	const secret = "whsec_c2VjcmV0LW9mLXRoZS10ZXN0cw=="
	file := filepath.Join(t.TempDir(), "secret")
	require.NoError(t, os.WriteFile(file, []byte(secret+"\r\n"), 0o600))
	server, requests := receiver(t, 503, 429, 200)
	require.NoError(t, webhook.New(target.Webhook{URL: server.URL, SecretFile: file}, "web").Apply(t.Context(), raise))
	require.Len(t, requests, 3)

	verifier, err := standardwebhooks.NewWebhook(secret)
	require.NoError(t, err)
	first := <-requests
	for _, r := range []request{first, <-requests, <-requests} {
		require.NoError(t, verifier.Verify(r.body, r.header))
		assert.Equal(t, first.header.Get("Webhook-Id"), r.header.Get("Webhook-Id"))
	}
	var p webhook.Payload
	require.NoError(t, json.Unmarshal(first.body, &p))
	assert.Equal(t, webhook.Payload{Type: webhook.TypeSet, Timestamp: p.Timestamp, Workload: "web", Floor: 7, Previous: new(2), Cause: raise.Cause}, p)
}

func TestAReleaseWithAPlainSecret(t *testing.T) {
	server, requests := receiver(t, 204)
	require.NoError(t, webhook.New(target.Webhook{URL: server.URL, Secret: "plain words"}, "web").Apply(t.Context(), schedule.Write{From: schedule.Unknown}))
	r := <-requests
	verifier, err := standardwebhooks.NewWebhookRaw([]byte("plain words"))
	require.NoError(t, err)
	require.NoError(t, verifier.Verify(r.body, r.header))
	assert.Regexp(t, `"type":"floor.released".*"floor":0,"cause"`, string(r.body))
}

func TestFailuresNameTheirCauseAndNoSecret(t *testing.T) {
	for status, want := range map[int]struct {
		requests int
		text     string
	}{302: {1, "redirects are not followed"}, 401: {1, "same secret"}, 404: {1, "404 Not Found"}, 500: {4, "500 Internal Server Error"}} {
		server, requests := receiver(t, status)
		err := webhook.New(target.Webhook{URL: server.URL + "/hunter2?key=hunter2"}, "web").Apply(t.Context(), raise)
		require.ErrorContains(t, err, want.text)
		assert.NotContains(t, err.Error(), "hunter2")
		assert.Len(t, requests, want.requests)
	}

	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer server.Close()
	err := webhook.New(target.Webhook{URL: server.URL + "/hunter2"}, "web").Apply(t.Context(), raise)
	require.ErrorContains(t, err, "cannot reach the receiver")
	assert.NotContains(t, err.Error(), "hunter2")

	err = webhook.New(target.Webhook{Secret: "whsec_hunter2!"}, "web").Check(t.Context())
	require.ErrorContains(t, err, "base64")
	assert.NotContains(t, err.Error(), "hunter2")
}
