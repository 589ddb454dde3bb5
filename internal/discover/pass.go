package discover

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/util/workqueue"

	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/schedule/target"
)

// atOnce is how many autoscalers are derived at once, which bounds the first lookups.
const atOnce = 8

// A pass is one derivation of all that is chosen.
type pass struct {
	listing
	findings []Finding // in order of name
}

// pass derives the autoscalers from the caches and the lookups. One whose objects have not changed is
// left as it was, unless a lookup has a new answer or may be due. Calls must not overlap.
func (w *Watcher) pass(ctx context.Context) *pass {
	d := w.deriver.Load()
	d.pods.reset() // of what renewals in the background have listed since the last pass
	defer d.pods.reset()
	whole := w.renewed.Swap(false) || w.knownUnder != d || time.Since(w.lastWhole) >= retryEvery
	if whole {
		w.lastWhole = time.Now()
	}
	p := &pass{listing: listing{all: d.all, wanted: *w.wanted.Load(), objects: map[string]object{}, off: map[string]error{}}}
	for _, n := range w.namespaces {
		n.list(ctx, &p.listing)
	}
	if d.settings().AWS != nil {
		for region, source := range d.file.Regions() {
			d.listTagged(ctx, &p.listing, region, source)
		}
	}
	p.order()

	p.findings = make([]Finding, len(p.autoscalers))
	// Each autoscaler gets a finding, even after ctx has ended.
	workqueue.ParallelizeUntil(context.WithoutCancel(ctx), atOnce, len(p.autoscalers), func(i int) {
		a := p.autoscalers[i]
		old := w.known[a.id]
		if !whole && old.Workload != nil && old.inputs == a.inputs && old.Spec.Name == a.name {
			p.findings[i] = old
			return
		}
		f := d.derive(ctx, a, old)
		switch {
		case f.Reason != "":
		case w.knownUnder == d && reflect.DeepEqual(f.Spec, old.Spec): // status and marks change all the time
			f.Spec, f.Workload, f.Reason = old.Spec, old.Workload, old.Reason
		default:
			d.admit(&f)
		}
		p.findings[i] = f
	})
	d.cache.forgetUnused()

	w.known, w.knownUnder = make(map[string]Finding, len(p.findings)), d
	for i, f := range p.findings {
		w.known[p.autoscalers[i].id] = f
		// Its floor is held until it is known whether it still has a workload.
		if f.Reason != "" && f.Unread != nil && !d.all && p.autoscalers[i].annotations[target.MarksKey] != "" {
			p.faults = append(p.faults, f.Unread)
		}
	}
	return p
}

// order sorts the autoscalers by name. One whose name another kind has taken gets its kind as well.
func (l *listing) order() {
	slices.SortFunc(l.autoscalers, func(a, b autoscaler) int {
		if a.name != b.name {
			return strings.Compare(a.name, b.name)
		}
		return strings.Compare(a.ref.Kind(), b.ref.Kind())
	})
	for i := len(l.autoscalers) - 1; i > 0; i-- {
		if a := &l.autoscalers[i]; a.name == l.autoscalers[i-1].name {
			a.name += "/" + a.ref.Kind()
		}
	}
	slices.SortFunc(l.unknown, func(a, b Skipped) int { return strings.Compare(a.String(), b.String()) })
}

// admit gives the finding its workload, or the reason why the config's overlays do not make it one.
func (d *deriver) admit(f *Finding) {
	w, err := d.file.Admit(f.Spec)
	switch {
	case err == nil:
		f.Workload = w
	case len(w.Signals) == 0 && w.LeftOut() != nil:
		f.Reason = strings.Join(slices.Compact(slices.Clone(w.LeftOut())), "; ")
	default:
		f.Reason = err.Error()
	}
}

// err joins the faults, each once.
func (l *listing) err() error {
	byText := map[string]error{}
	for _, err := range l.faults {
		byText[err.Error()] = err
	}
	var all []error
	for _, text := range slices.Sorted(maps.Keys(byText)) {
		all = append(all, byText[text])
	}
	return errors.Join(all...)
}

func (p *pass) set() Set {
	s := Set{Unknown: p.unknown}
	if err := p.err(); err != nil {
		s.Err = errors.New(strings.ReplaceAll(err.Error(), "\n", "; "))
	}
	for id, ref := range p.wanted {
		if s.Wanted == nil {
			s.Wanted = map[string]Finding{}
		}
		absent := errors.New(ref.String() + " does not exist, or discovery does not select it")
		s.Wanted[id] = Finding{Spec: config.Spec{Target: &ref}, Reason: cmp.Or(p.off[ref.Kind()], s.Err, absent).Error(), Unread: s.Err}
	}
	for i, f := range p.findings {
		ref, id := *f.Spec.Target, p.autoscalers[i].id
		if _, wanted := p.wanted[id]; wanted {
			f.Workload, f.inputs = nil, inputs{} // whoever wants it has a layer to add, and no use for its status
			s.Wanted[id] = f
			continue
		}
		if f.Reason == "" {
			s.Workloads = append(s.Workloads, f.Spec)
		}
		if reason := cmp.Or(f.Reason, f.Ignored); reason != "" {
			s.Skipped = append(s.Skipped, Skipped{ref, reason})
		}
	}
	return s
}
