package contracts

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/rest"

	"github.com/floorcast/floorcast/ingest/prometheus"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/discover"
	"github.com/floorcast/floorcast/internal/fleet"
	"github.com/floorcast/floorcast/schedule/target"
	"github.com/floorcast/floorcast/schedule/target/kube"
)

// ErrNoManifests is the error of [Read] for a file that does not start with a Kubernetes object.
var ErrNoManifests = errors.New("it holds no Kubernetes manifests")

// A File is the contracts among a team's manifests.
type File struct{ contracts list }

type manifest struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        metav1.ObjectMeta `json:"metadata"`
	Spec            json.RawMessage   `json:"spec"`
	Items           []manifest        `json:"items"`
}

// Read reads manifests as kubectl does, and passes over those of other kinds.
func Read(name string, r io.Reader) (*File, error) {
	var all []manifest
	limited := &io.LimitedReader{R: transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder())), N: config.MaxBytes + 1}
	for stream := yaml.NewYAMLOrJSONDecoder(limited, 4096); ; {
		var m *manifest
		err := stream.Decode(&m)
		switch {
		case all == nil && (err != nil || m != nil && m.APIVersion == ""):
			return nil, ErrNoManifests
		case limited.N == 0:
			return nil, fmt.Errorf("%s: it is over the limit of %d MiB; give only the contracts", name, config.MaxBytes>>20)
		case errors.Is(err, io.EOF):
			return contractsAmong(name, all)
		case err != nil:
			return nil, fmt.Errorf("%s: in the manifest after %s %s: %w", name, all[len(all)-1].Kind, all[len(all)-1].Metadata.Name, err)
		case m != nil:
			all = append(append(all, *m), m.Items...)
		}
	}
}

func contractsAmong(file string, all []manifest) (*File, error) {
	var objects []*object
	kind, seen := kube.ScalingContracts, map[target.Object]bool{}
	for _, m := range all {
		if m.Kind != kind.Kind && (!strings.HasPrefix(m.APIVersion, kind.Group+"/") || m.Items != nil) {
			continue
		}
		o := &object{Meta: kube.Meta{Object: target.Object{Namespace: cmp.Or(m.Metadata.Namespace, metav1.NamespaceDefault), Name: m.Metadata.Name}}}
		switch err := o.Validate(); {
		case m.GroupVersionKind() != kind.GroupVersion().WithKind(kind.Kind):
			return nil, fmt.Errorf("%s: %s is a %s of %s; write `apiVersion: %s` and `kind: %s`", file, o.Object, m.Kind, m.APIVersion, kind.GroupVersion(), kind.Kind)
		case err != nil:
			return nil, fmt.Errorf("%s: %s %s: metadata: %w", file, kind.Kind, o.Object, err)
		case seen[o.Object]:
			return nil, fmt.Errorf("%s: %s %s is there twice; keep one", file, kind.Kind, o.Object)
		}
		o.Body.Spec, o.Body.Metadata.Labels, seen[o.Object] = m.Spec, m.Metadata.Labels, true
		objects = append(objects, o)
	}
	if objects == nil {
		return nil, fmt.Errorf("%s: none of its manifests is a %s", file, kind.Kind)
	}
	return &File{list{}.updated(objects)}, nil
}

// NoPlatform returns a config that allows all that a platform could. Its sources must not be read.
func (f *File) NoPlatform() (*config.Config, error) {
	const fallback = "prometheus"
	c := &config.Config{Sources: map[string]config.Source{}, Discovery: &config.Discovery{Source: fallback, QueriesFrom: []string{"*"}}}
	add := func(q config.Question) {
		c.Sources[cmp.Or(q.Source, fallback)] = config.Source{Prometheus: &prometheus.Config{URL: "http://prometheus.invalid"}}
	}
	add(config.Question{})
	for _, k := range f.contracts {
		spec := k.latest.spec
		for _, s := range spec.Signals {
			add(s.Question)
			add(cmp.Or(s.Forecast, &config.Forecast{}).Question)
		}
		for _, g := range spec.Guards {
			add(g.Question)
		}
		add(*cmp.Or(spec.Replicas, &config.Question{}))
	}
	return c, c.Prepare()
}

// StandIns say what may be made up for a target that is not derived, since the caller does not use it.
type StandIns struct{ Query, Capacity bool }

// standInMax is the max of a target that was not read.
const standInMax = 1000

// Resolve returns the workloads of the file's contracts under c, whose own it leaves out. Their targets
// are derived from the cluster. Where connect is nil, or the cluster lacks one, stand-ins take its place.
func (f *File) Resolve(ctx context.Context, connect func() (*rest.Config, error), c *config.Config, allowed StandIns) fleet.Discovery {
	if c.Specs, c.Workloads = nil, nil; c.Discovery == nil {
		return fleet.Discovery{Refusals: []string{"the platform's config has no `discovery`, so it follows no contracts"}}
	}
	var live discover.Set
	if connect != nil {
		live = discover.Once(ctx, connect, c, f.contracts.targets()...)
	}
	set := discover.Set{Wanted: map[string]discover.Finding{}}
	for _, k := range f.contracts {
		id, spec := k.latest.targetID(), k.latest.spec
		if id == "" {
			continue
		}
		found := live.Wanted[id]
		switch covered := c.Discovery.Namespaces; {
		case covered != nil && !slices.Contains(covered, k.Namespace):
			found = discover.Finding{Reason: fmt.Sprintf("namespace %s is not among discovery.namespaces", k.Namespace)}
		case found.Spec.Derived == nil && (allowed.Query || slices.ContainsFunc(spec.Signals, func(s config.Signal) bool { return s.Query != "" })):
			found = discover.Finding{Spec: config.Spec{Derived: standIn(spec, c.Discovery, allowed)}}
		case live.Err != nil:
			found.Reason = live.Err.Error()
		}
		found.Spec.Mode = "" // only the file's contracts make workloads
		set.Wanted[id] = found
	}
	selector := c.Discovery.Selector
	c.Discovery.Selector = "" // no other installation answers for these
	defer func() { c.Discovery.Selector = selector }()
	return f.contracts.resolve(c, set)
}

// standIn returns a derived spec with a signal for each that the contract only corrects, or for none of its own.
func standIn(spec config.Spec, d *config.Discovery, allowed StandIns) *config.Spec {
	derived := &config.Spec{Max: standInMax, Timezone: d.Timezone, Holidays: d.Holidays}
	signals := spec.Signals
	if len(signals) == 0 {
		signals = []config.Signal{{}}
	}
	for i, s := range signals {
		if s.Query != "" || !allowed.Query {
			continue
		}
		made := config.Signal{Name: cmp.Or(s.Name, fmt.Sprint("stand-in-", i+1)), Question: config.Question{Source: d.Source, Query: "derived"}}
		if allowed.Capacity && s.Queue == nil && s.Threshold == 0 {
			made.Capacity = 1
		}
		derived.Signals = append(derived.Signals, made)
	}
	return derived
}
