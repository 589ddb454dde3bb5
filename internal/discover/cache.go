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
	retryEvery = time.Minute
	maxBackoff = 6 * time.Hour
	forever    = 100 * 365 * 24 * time.Hour
	// An answer that no derivation has asked for in this time is dropped.
	forgetAfter = time.Hour
)

// A lookupCache keeps what derivations read from other systems. Only the first to ask waits. After
// that a value is renewed in the background, and the last good one outlasts any failure. So an outage
// of Prometheus or AWS neither removes a workload nor holds up a change to another.
type lookupCache struct {
	renewed func() // called when there may be a new answer

	mu      sync.Mutex
	entries map[cacheKey]*cacheEntry
}

type cacheKey struct{ topic, subject string }

type cacheEntry struct {
	answered chan struct{} // closed when the first attempt has ended

	value     any // of the type that cached was given for its topic
	err       error
	good      bool
	due, used time.Time
	backoff   time.Duration
}

// cached returns the value of key. It comes from fetch, and is renewed once it is older than life.
func cached[V any](ctx context.Context, l *lookupCache, key cacheKey, life time.Duration, fetch func(context.Context) (V, error)) (V, error) {
	l.mu.Lock()
	if l.entries == nil {
		l.entries = map[cacheKey]*cacheEntry{}
	}
	a := l.entries[key]
	first := a == nil
	if first {
		a = &cacheEntry{answered: make(chan struct{})}
		l.entries[key] = a
	}
	a.used = time.Now()
	l.mu.Unlock()

	renew := func() {
		ctx, cancel := context.WithTimeout(withWaitLimit(ctx, nil), lookupTimeout)
		defer cancel()
		value, err := fetch(ctx)
		l.mu.Lock()
		defer l.mu.Unlock()
		if err == nil || !a.good {
			a.value, a.err, a.good = value, err, err == nil
		}
		if err == nil {
			a.backoff, a.due = 0, time.Now().Add(life)
			return
		}
		a.backoff = min(max(retryEvery, 2*a.backoff), life, maxBackoff)
		a.due = time.Now().Add(a.backoff)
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

type waitLimitKey struct{}

// withWaitLimit returns a context under which [cached] waits for a first answer only until limit is
// closed. The lookup goes on. With nil, it waits for as long as that takes.
func withWaitLimit(ctx context.Context, limit <-chan struct{}) context.Context {
	return context.WithValue(ctx, waitLimitKey{}, limit)
}

// await reports whether the first attempt has ended in time.
func (a *cacheEntry) await(ctx context.Context) bool {
	limit, _ := ctx.Value(waitLimitKey{}).(<-chan struct{})
	select {
	case <-a.answered:
	case <-limit:
	}
	select {
	case <-a.answered:
		return true
	default:
		return false
	}
}

func (l *lookupCache) forgetUnused() {
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.entries, func(_ cacheKey, a *cacheEntry) bool { return time.Since(a.used) > forgetAfter })
}

// An outage is a failure to read a system, after which it is not known whether a signal can be derived.
type outage struct{ error }

func (o outage) Unwrap() error { return o.error }

func isOutage(err error) bool {
	_, is := errors.AsType[outage](err)
	return is
}
