package kube

import (
	"slices"

	"github.com/floorcast/floorcast/schedule/target"
)

// reportUndone has the caches call undone for each target that loses its floor to another writer.
func (c *Cluster) reportUndone(undone func(target.Ref)) {
	c.hpas.updated = func(before, after *Object[hpa]) {
		if lowered(before, after, hpa.minimum) {
			undone(target.Ref{HPA: &after.Object})
		}
	}
	c.scaledObjects.updated = func(before, after *Object[scaledObject]) {
		if lowered(before, after, func(s scaledObject) int { return s.Spec.MinReplicaCount }) {
			undone(target.Ref{KEDA: &after.Object})
		}
	}
	// Traffic that moves to another Revision leaves the floor behind.
	c.services.updated = func(before, after *Object[service]) {
		if !slices.Equal(before.Body.Status.Traffic, after.Body.Status.Traffic) {
			undone(target.Ref{Knative: &after.Object})
		}
	}
}

// lowered reports whether the minimum of a marked object has fallen, other than by a write of
// floorcast's, which sets the marks with it.
func lowered[T any](before, after *Object[T], minimum func(T) int) bool {
	if minimum(after.Body) >= minimum(before.Body) || before.encodedMarks() == "" {
		return false
	}
	marks, err := target.DecodeMarks(after.encodedMarks())
	return err != nil || marks.Floor != minimum(after.Body)
}
