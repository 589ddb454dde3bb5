//go:build e2e

package driver_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/assert"

	"github.com/floorcast/floorcast/schedule/target"
	"github.com/floorcast/floorcast/schedule/target/webhook"
)

func TestE2EWebhook(t *testing.T) {
	const secret = "whsec_c2VjcmV0LW9mLXRoZS10ZXN0cw=="
	verifier := must(standardwebhooks.NewWebhook(secret))(t)
	w := &wire{isWrite: func(*http.Request) bool { return true }}
	testContract(t, system{blind: true, wire: w, create: func(t *testing.T, _ string, minimum int) fixture {
		var floor atomic.Int64
		floor.Store(int64(minimum))
		receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			var p webhook.Payload
			body, _ := io.ReadAll(r.Body) // a short body fails the signature
			if assert.NoError(t, verifier.Verify(body, r.Header)) && assert.NoError(t, json.Unmarshal(body, &p)) {
				floor.Store(int64(p.Floor))
			}
		}))
		t.Cleanup(receiver.Close)
		return fixture{
			ref:   target.Ref{Webhook: &target.Webhook{URL: proxy(t, receiver.URL, w.wrap(http.DefaultTransport)), Secret: secret}},
			state: func() (int, bool) { return int(floor.Load()), false },
		}
	}})
}
