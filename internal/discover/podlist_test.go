package discover

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"

	"github.com/floorcast/floorcast/schedule/target/kube"
)

func TestManyAutoscalersShareOneListOfPods(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, requests.Add(1) == separateLists+1, r.FormValue("labelSelector") == "")
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"apiVersion":"v1","kind":"PodList","items":[{"metadata":{"labels":{"app":"0"}}},{"metadata":{"labels":{"app":"1"}}}]}`)
	}))
	defer server.Close()
	client, err := kube.NewClient(&rest.Config{Host: server.URL})
	require.NoError(t, err)

	var lister podLister
	list := func(app int) {
		own := labels.Set{"app": fmt.Sprint(app % 2)}
		pods, err := lister.list(t.Context(), client, "shop", own.AsSelector())
		require.NoError(t, err)
		require.Len(t, pods, 1)
		assert.Equal(t, own, pods[0].Metadata.Labels)
	}
	for app := range 50 {
		list(app)
	}
	assert.EqualValues(t, separateLists+1, requests.Load())
	lister.reset()
	list(0)
	assert.EqualValues(t, separateLists+2, requests.Load(), "the next pass sees the pods anew")
}
