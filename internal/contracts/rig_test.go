package contracts

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/ingest"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/discover"
	"github.com/floorcast/floorcast/internal/fleet"
	"github.com/floorcast/floorcast/internal/service"
	"github.com/floorcast/floorcast/internal/store"
	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/target"
	"github.com/floorcast/floorcast/schedule/target/kube"
)

// A rig is the namespace shop in memory, with the HPAs web and api, and a service that follows its contracts.
type rig struct {
	t         *testing.T
	config    *config.Config
	objects   []*object
	annotated map[string]config.Mode // by the HPA's name
	now       time.Time

	Watcher
	svc    *service.Service
	writer *writer
	mu     sync.Mutex
	writes int
	events []string
}

func newRig(t *testing.T, platform string) *rig {
	t.Helper()
	c, err := config.Parse("platform.yaml", strings.NewReader(`
sources:
  main: {prometheus: {url: "http://127.0.0.1"}}
  flux: {influxdb: {url: "http://127.0.0.1", database: load}}
`+platform))
	require.NoError(t, err)
	return &rig{t: t, config: c, annotated: map[string]config.Mode{}, now: time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)}
}

// edit replaces a contract's object, as the API server would.
func (r *rig) edit(name string, change func(*body)) {
	i := slices.IndexFunc(r.objects, func(o *object) bool { return o.Name == name })
	if i < 0 {
		o := &object{Meta: kube.Meta{Object: target.Object{Namespace: "shop", Name: name}}}
		o.Body.Metadata.UID, o.Body.Metadata.Created = name, metav1.NewTime(r.now.Add(time.Duration(len(r.objects))*time.Second))
		i, r.objects = len(r.objects), append(r.objects, o)
	}
	r.objects[i] = new(*r.objects[i])
	change(&r.objects[i].Body)
}

func (r *rig) apply(name, spec string) {
	text, err := yaml.YAMLToJSON([]byte(spec))
	require.NoError(r.t, err)
	r.edit(name, func(b *body) { b.Spec, b.Metadata.Generation = text, b.Metadata.Generation+1 })
}

func (r *rig) finding(ref target.Ref) discover.Finding {
	name := ref.Object().Name
	if name != "web" && name != "api" {
		return discover.Finding{Spec: config.Spec{Target: &ref}, Reason: ref.String() + " does not exist"}
	}
	derived := config.Spec{
		Name: "shop/" + name, Target: &ref, Labels: map[string]string{"app": name}, Max: 40, Step: 5 * time.Minute, History: 72 * time.Hour,
		Signals: []config.Signal{{Name: "cpu", Question: config.Question{Source: "main", Query: name}, Capacity: 100}},
	}
	return discover.Finding{Spec: config.Spec{
		Name: derived.Name, Target: &ref, Labels: derived.Labels, Mode: r.annotated[name], Derived: &derived, Origin: "an annotation",
	}}
}

func (r *rig) discovery() fleet.Discovery {
	r.contracts = r.contracts.updated(r.objects)
	found := discover.Set{Wanted: map[string]discover.Finding{}}
	for _, ref := range r.contracts.targets() {
		found.Wanted[ref.ID("")] = r.finding(ref)
	}
	for name := range r.annotated {
		if ref := (target.Ref{HPA: &target.Object{Namespace: "shop", Name: name}}); found.Wanted[ref.ID("")].Spec.Target == nil {
			found.Workloads = append(found.Workloads, r.finding(ref).Spec)
		}
	}
	return r.contracts.resolve(r.config, found)
}

// resolved returns the workloads by name, and all refusals as one text.
func (r *rig) resolved() (map[string]*config.Workload, string) {
	entries := fleet.List(r.config, r.discovery(), nil)
	workloads, refusals := map[string]*config.Workload{}, ""
	for _, w := range entries.All {
		workloads[w.Name] = w
	}
	for _, refusal := range entries.Refusals {
		refusals += refusal.Text + "\n"
	}
	return workloads, refusals
}

// restart forgets all that is not in the cluster.
func (r *rig) restart() {
	served := *r.config
	served.Sources = map[string]config.Source{"main": {Custom: steady{}}}
	st, err := store.OpenScratch(r.t.TempDir())
	require.NoError(r.t, err)
	r.t.Cleanup(func() { require.NoError(r.t, st.Close()) })
	clock := func() time.Time { return r.now }
	r.svc, err = service.New(r.t.Context(), service.Options{Config: &served, Store: st, Targets: steady{}, Now: clock})
	require.NoError(r.t, err)
	r.contracts = nil
	r.writer = &writer{svc: r.svc, contracts: &r.settled, log: slog.Default(), now: clock, send: func(_ context.Context, w write) error {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.edit(w.to.Name, func(b *body) { b.Status = w.status })
		r.writes++
		for _, warning := range w.warnings {
			r.events = append(r.events, warning.reason)
		}
		return nil
	}}
}

// report hands the service the contracts, and writes their statuses, with a cycle in between if asked.
func (r *rig) report(cycle bool) {
	r.svc.Discovered(r.discovery())
	r.settle()
	if cycle {
		require.NoError(r.t, r.svc.Cycle(r.t.Context()))
	}
	r.writer.round(r.t.Context())
}

func (r *rig) status(name string) status {
	return r.objects[slices.IndexFunc(r.objects, func(o *object) bool { return o.Name == name })].Body.Status
}

// steady is a source whose load is 950, except that of api, which has none. It is also every target, at a minimum of 3.
type steady struct{}

func (steady) Read(_ context.Context, query string, from, to time.Time, step time.Duration) (ingest.Result, error) {
	if query == "api" {
		return ingest.Result{}, nil
	}
	load := series.Missing(from, to, step)
	for i := range load.Values {
		load.Values[i] = 950
	}
	return ingest.Result{Series: []ingest.Labelled{{Series: load}}}, nil
}

func (steady) Lint(string, time.Duration) ([]ingest.Advice, error) { return nil, nil }
func (steady) Settle(string, time.Duration) time.Duration          { return 0 }
func (steady) Open(target.Ref, string) (schedule.Target, error)    { return steady{}, nil }
func (steady) Apply(context.Context, schedule.Write) error         { return nil }

func (steady) Observe(context.Context) (schedule.Observation, error) {
	return schedule.Observation{Min: 3, Max: 40, Least: 1, Replicas: 10, Ready: 10, Version: "1"}, nil
}
