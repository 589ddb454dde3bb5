package kube

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/floorcast/floorcast/schedule/target"
)

// A markedKind is a kind of object that takes marks.
type markedKind struct {
	Resource
	ref func(Meta) target.Ref // the target of which the object is part
}

var markedKinds = []markedKind{
	{HPAs, func(m Meta) target.Ref { return target.Ref{HPA: &m.Object} }},
	{ScaledObjects, func(m Meta) target.Ref { return target.Ref{KEDA: &m.Object} }},
	{revisions, func(m Meta) target.Ref { return target.Ref{Knative: new(m.owner())} }},
}

// Search lists the targets that carry the instance's marks: in the whole cluster or, where that
// is denied, in the namespaces of the known targets.
func (c *Cluster) Search(ctx context.Context, instance string, known []target.Ref) target.Search {
	var s target.Search
	for _, kind := range markedKinds {
		name := kind.ref(Meta{}).Kind()
		err := c.searchIn(ctx, &s, instance, kind, "")
		if err == nil {
			continue
		}
		if !errors.Is(err, ErrDenied) {
			s.Gaps = append(s.Gaps, target.Gap{Place: name + " targets", Err: err})
			continue
		}
		inUse := map[string]bool{}
		for _, ref := range known {
			if ref.Kind() == name {
				inUse[ref.Object().Namespace] = true
			}
		}
		rest, namespaces := name+" targets", slices.Sorted(maps.Keys(inUse))
		if len(namespaces) > 0 {
			rest += " outside " + strings.Join(namespaces, ", ")
		}
		s.Gaps = append(s.Gaps, target.Gap{Place: rest, Err: err, OutOfReach: true})
		for _, namespace := range namespaces {
			if err := c.searchIn(ctx, &s, instance, kind, namespace); err != nil {
				s.Gaps = append(s.Gaps, target.Gap{Place: fmt.Sprintf("%s targets in %s", name, namespace), Err: err})
			}
		}
	}
	return s
}

func (c *Cluster) searchIn(ctx context.Context, s *target.Search, instance string, kind markedKind, namespace string) error {
	objects, _, err := List[struct{}](ctx, c.client, Scope{Resource: kind.Resource, Namespace: namespace})
	if errors.Is(err, ErrNoCRD) {
		return nil
	}
	seen := map[target.Object]bool{} // several Revisions are one Service
	for _, o := range objects {
		// KEDA copies a ScaledObject's annotations to its HPA, where they are no marks of ours.
		if marks := o.encodedMarks(); marks != "" && o.Superior() == "" {
			if ref := kind.ref(o.Meta); !seen[*ref.Object()] {
				seen[*ref.Object()] = true
				s.Add(instance, ref, marks)
			}
		}
	}
	return err
}
