package discover

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
)

// BenchmarkPass times a pass over HPAs that have all opted in, with none and with all derived anew.
func BenchmarkPass(b *testing.B) {
	const fleet = 2000
	specs := map[string]string{
		"horizontalpodautoscalers": `{"minReplicas":2,"maxReplicas":40,"scaleTargetRef":{"kind":"Deployment","name":"NAME"},"metrics":[{"resource":{"name":"cpu","target":{"averageUtilization":60}}}]}`,
		"deployments":              `{"selector":{"matchLabels":{"app":"web"}},"template":{"spec":{"containers":[{"name":"app","resources":{"requests":{"cpu":"1"}}}]}}}`,
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if r.FormValue("watch") != "" {
			w.(http.Flusher).Flush()
			<-r.Context().Done()
			return
		}
		var items []string
		for spec := specs[path.Base(r.URL.Path)]; spec != "" && len(items) < fleet; {
			item := `{"apiVersion":"v1","kind":"Any","metadata":{"namespace":"shop","name":"NAME","annotations":{"floorcast.io/mode":"shadow"}},"spec":` + spec + "}"
			items = append(items, strings.ReplaceAll(item, "NAME", fmt.Sprint("web-", len(items))))
		}
		fmt.Fprintf(w, `{"apiVersion":"v1","kind":"List","metadata":{"resourceVersion":"1"},"items":[%s]}`, strings.Join(items, ","))
	}))
	b.Cleanup(server.Close)
	w, err := newWatcher(b.Context(), func() (*rest.Config, error) { return &rest.Config{Host: server.URL}, nil }, configOf(b, "discovery: {}"), false)
	require.NoError(b, err)
	require.Len(b, w.pass(b.Context()).set().Workloads, fleet)
	for name, whole := range map[string]bool{"unchanged": false, "whole": true} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				w.renewed.Store(whole)
				w.pass(b.Context()).set()
			}
		})
	}
}
