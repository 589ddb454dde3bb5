package config

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"

	"github.com/floorcast/floorcast/ingest"
)

// A Feed is one query as it is asked of a source. Workloads that ask the same share its samples.
type Feed struct {
	// ID names the feed's history in the store. It changes with the source's name, the query or the step.
	ID     string
	Source string
	Query  ingest.Query
}

func newFeed(source string, q ingest.Query) Feed {
	q.Text = strings.TrimSpace(q.Text)
	// Stored history is found by this digest, so what it covers must never change.
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %d %q %t %g", source, q.Text, q.Step, q.By, q.EmptyIsZero, q.Scale))
	return Feed{ID: fmt.Sprintf("%x", sum[:8]), Source: source, Query: q}
}

// Feed returns the feed of signal i.
func (w *Workload) Feed(i int) Feed { return w.derived.feeds[i] }

// BacklogFeed returns the feed of the backlog of signal i, if it has one.
func (w *Workload) BacklogFeed(i int) (Feed, bool) {
	s := w.Signals[i]
	if s.Queue == nil || s.Queue.Backlog == "" {
		return Feed{}, false
	}
	return newFeed(s.Source, ingest.Query{Text: s.Queue.Backlog, Step: w.Step, By: w.ForEach, EmptyIsZero: s.EmptyIsZero}), true
}

// GuardFeed returns the feed of guard i. As with an alert, a query that matches nothing is false.
func (w *Workload) GuardFeed(i int) Feed {
	g := w.Guards[i]
	q := ingest.Query{Text: g.Query, Step: w.Step, EmptyIsZero: true}
	if g.PerWorkload {
		q.By = w.ForEach
	}
	return newFeed(g.Source, q)
}

// ReplicasFeed returns the feed of the real replica count, if there is one.
func (w *Workload) ReplicasFeed() (Feed, bool) {
	if w.Replicas == nil {
		return Feed{}, false
	}
	return newFeed(w.Replicas.Source, ingest.Query{Text: w.Replicas.Query, Step: w.Step, By: w.ForEach}), true
}

var feedID = regexp.MustCompile(`^[0-9a-f]{16}$`)

// IsFeedID reports whether a name in the store is the ID of a [Feed], and not one of the service's records.
func IsFeedID(name string) bool { return feedID.MatchString(name) }

// WithEmptyIsZero returns the feed of the same query with that setting.
func (f Feed) WithEmptyIsZero(set bool) Feed {
	f.Query.EmptyIsZero = set
	return newFeed(f.Source, f.Query)
}
