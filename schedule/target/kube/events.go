package kube

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

	"github.com/floorcast/floorcast/schedule"
)

// An Event is a line that `kubectl describe` shows with an object.
type Event struct {
	Warning bool
	Reason  string // one word, such as FloorRaised
	Message string
}

// Record creates the Event on an object of the given kind.
func (e Event) Record(ctx context.Context, client dynamic.Interface, kind Resource, subject Meta) error {
	severity := "Normal"
	if e.Warning {
		severity = "Warning"
	}
	now := time.Now().UTC().Format(time.RFC3339)
	scope := Scope{Resource: events, Namespace: subject.Namespace}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	_, err := scope.in(client).Create(ctx, &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "v1",
		"kind":       events.Kind,
		"metadata":   map[string]any{"generateName": subject.Name + "-"},
		"involvedObject": map[string]any{
			"apiVersion": kind.GroupVersion().String(), "kind": kind.Kind,
			"namespace": subject.Namespace, "name": subject.Name, "uid": subject.uid,
		},
		"type": severity, "reason": e.Reason, "message": fmt.Sprintf("%.1000s", e.Message),
		"source": map[string]any{"component": "floorcast"}, "firstTimestamp": now, "lastTimestamp": now, "count": int64(1),
	}}, metav1.CreateOptions{})
	return scope.explain("create", err)
}

func eventOf(w schedule.Write) Event {
	reason, change := "FloorRaised", fmt.Sprintf("Minimum %d -> %d. ", w.From, w.Min)
	switch {
	case w.Marks == nil:
		reason = "FloorReleased"
	case w.Min < w.From:
		reason = "FloorLowered"
	case w.Min == w.From:
		reason, change = "FloorMarked", fmt.Sprintf("Minimum stays %d. ", w.Min)
	}
	return Event{Reason: reason, Message: change + w.Cause}
}
