package kube

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/floorcast/floorcast/internal/prose"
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
	now := metav1.Now()
	event := &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{GenerateName: subject.Name + "-"},
		InvolvedObject: corev1.ObjectReference{
			APIVersion: kind.GroupVersion().String(), Kind: kind.Kind, Namespace: subject.Namespace, Name: subject.Name, UID: types.UID(subject.uid),
		},
		Type: corev1.EventTypeNormal, Reason: e.Reason, Message: fmt.Sprintf("%.1000s", e.Message),
		Source: corev1.EventSource{Component: fieldManager}, FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}
	if e.Warning {
		event.Type = corev1.EventTypeWarning
	}
	_, err := Scope{Resource: events, Namespace: subject.Namespace}.create(ctx, client, event)
	return err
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
	return Event{Reason: reason, Message: change + prose.Sentence(w.Cause)}
}
