package discover

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"
)

const (
	lookupTimeout = 45 * time.Second
	// A lookup that failed is tried again after a wait that doubles between these bounds.
	retryEvery      = time.Minute
	longestPatience = 6 * time.Hour
	forever         = 100 * 365 * 24 * time.Hour
	// An answer that no derivation has asked for in this time is dropped.
	forgetAfter = time.Hour
)

// lookups remember what derivations ask of other systems. Only the first to ask waits. After that
// an answer is renewed in the background, and the last good one outlasts any failure: so an outage
// of Prometheus or AWS neither removes a workload nor holds up a change to another.
type lookups struct {
	renewed func() // called when there may be a new answer

	mu      sync.Mutex
	answers map[question]*answer
}

type question struct{ topic, subject string }

type answer struct {
	first sync.Once

	value     any // of the type that recall was given for its topic
	err       error
	good      bool
	due, used time.Time
	patience  time.Duration
}

// recall returns the answer to a question, which fetch gives and which holds for life.
func recall[V any](ctx context.Context, l *lookups, q question, life time.Duration, fetch func(context.Context) (V, error)) (V, error) {
	l.mu.Lock()
	if l.answers == nil {
		l.answers = map[question]*answer{}
	}
	a := l.answers[q]
	if a == nil {
		a = &answer{}
		l.answers[q] = a
	}
	a.used = time.Now()
	l.mu.Unlock()

	renew := func() {
		ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
		defer cancel()
		value, err := fetch(ctx)
		l.mu.Lock()
		defer l.mu.Unlock()
		if err == nil || !a.good {
			a.value, a.err, a.good = value, err, err == nil
		}
		if err == nil {
			a.patience, a.due = 0, time.Now().Add(life)
			return
		}
		a.patience = min(max(retryEvery, 2*a.patience), life, longestPatience)
		a.due = time.Now().Add(a.patience)
	}
	a.first.Do(renew)

	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Now().After(a.due) {
		a.due = time.Now().Add(forever)
		go func() {
			renew()
			l.renewed()
		}()
	}
	return a.value.(V), a.err
}

func (l *lookups) forgetUnused() {
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.answers, func(_ question, a *answer) bool { return time.Since(a.used) > forgetAfter })
}

// An outage is a failure to read a system, after which it is not known whether a signal can be derived.
type outage struct{ error }

func (o outage) Unwrap() error { return o.error }

func isOutage(err error) bool {
	_, is := errors.AsType[outage](err)
	return is
}
