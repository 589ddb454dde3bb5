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
	answered chan struct{} // closed when the first attempt has ended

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
	first := a == nil
	if first {
		a = &answer{answered: make(chan struct{})}
		l.answers[q] = a
	}
	a.used = time.Now()
	l.mu.Unlock()

	renew := func() {
		ctx, cancel := context.WithTimeout(hurried(ctx, nil), lookupTimeout)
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
	if first {
		go func() {
			renew()
			close(a.answered)
			l.renewed()
		}()
	}
	if !a.await(ctx) {
		var none V
		return none, outage{errors.New("its metrics are still being read")}
	}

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

type hurryKey struct{}

// hurried returns a context under which [recall] waits for a first answer only until enough is
// closed. The lookup goes on. With nil, it waits for as long as that takes.
func hurried(ctx context.Context, enough <-chan struct{}) context.Context {
	return context.WithValue(ctx, hurryKey{}, enough)
}

// await reports whether the first attempt has ended in time.
func (a *answer) await(ctx context.Context) bool {
	enough, _ := ctx.Value(hurryKey{}).(<-chan struct{})
	select {
	case <-a.answered:
	case <-enough:
	}
	select {
	case <-a.answered:
		return true
	default:
		return false
	}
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
