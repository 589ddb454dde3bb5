package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/sync/semaphore"
)

// Defaults of [Limits].
const (
	DefaultConcurrency = 8
	DefaultTimeout     = 30 * time.Second
)

// Limits bound what is asked of one source. A zero field takes its default.
type Limits struct {
	Concurrency int           `json:"concurrency,omitempty"` // requests in flight
	Timeout     time.Duration `json:"timeout,omitempty"`     // of one request
	Settle      time.Duration `json:"settle,omitempty"`      // replaces the source's own settle time
}

// Validate reports a limit that cannot be right.
func (l Limits) Validate() error {
	if l.Concurrency < 0 || l.Timeout < 0 || l.Settle < 0 {
		return errors.New("concurrency, timeout and settle must not be negative")
	}
	return nil
}

// A Reader reads one source within its limits. It is safe for concurrent use.
//
// A query that keeps failing backs off alone. The whole source backs off only when it has failed
// several different queries in a row. Backfills, and queries that were slow last time, each share
// a quarter of the slots, so that neither holds up the other reads.
type Reader struct {
	name   string
	source Source
	limits Limits
	now    func() time.Time

	all, backfills, slow *semaphore.Weighted

	mu      sync.Mutex
	queries map[Query]*queryState
	failing map[Query]bool // what the source has failed since its last answer
	pause   pause
}

type queryState struct {
	pause pause
	slow  bool
	seen  activeSpans
}

// failuresOfSource is how many different queries must fail before the source takes the blame.
const failuresOfSource = 3

// NewReader returns a reader of s, whose errors carry name.
func NewReader(name string, s Source, l Limits) *Reader {
	l.Concurrency = cmp.Or(l.Concurrency, DefaultConcurrency)
	l.Timeout = cmp.Or(l.Timeout, DefaultTimeout)
	quarter := int64(max(1, l.Concurrency/4))
	return &Reader{
		name: name, source: s, limits: l, now: time.Now,
		all:       semaphore.NewWeighted(int64(l.Concurrency)),
		backfills: semaphore.NewWeighted(quarter),
		slow:      semaphore.NewWeighted(quarter),
		queries:   map[Query]*queryState{},
		failing:   map[Query]bool{},
	}
}

// SetClock replaces the clock that ends a back-off and says which steps are recent. Call it before the first read.
func (r *Reader) SetClock(now func() time.Time) { r.now = now }

// Settle returns the time after which samples are final: the one stamped T is, once T+step+Settle <= now.
func (r *Reader) Settle(q Query) time.Duration {
	return cmp.Or(r.limits.Settle, r.source.Settle(q.Text, q.Step))
}

// Lint returns what the source can say about q without running it.
func (r *Reader) Lint(q Query) ([]Advice, error) {
	if linter, ok := r.source.(Linter); ok {
		return linter.Lint(q.Text, q.Step)
	}
	return nil, nil
}

// A reply is a result and the time that the source took over it.
type reply struct {
	Result
	took time.Duration
}

// request makes one call to the source, when a slot is free and no back-off forbids it.
func (r *Reader) request(ctx context.Context, q Query, backfill bool, call func(context.Context) (Result, error)) (reply, error) {
	slots := []*semaphore.Weighted{r.all}
	if lane := r.lane(q, backfill); lane != nil {
		slots = []*semaphore.Weighted{lane, r.all}
	}
	for _, slot := range slots {
		if err := slot.Acquire(ctx, 1); err != nil {
			return reply{}, err
		}
		defer slot.Release(1)
	}
	if err := r.backingOff(q); err != nil {
		return reply{}, err
	}

	bounded, cancel := context.WithTimeout(ctx, r.limits.Timeout)
	defer cancel()
	start := time.Now()
	result, err := call(bounded)
	took := time.Since(start)
	r.noteSpeed(q, backfill, took)
	switch {
	case err == nil:
		return reply{result, took}, nil
	case ctx.Err() != nil:
		return reply{}, ctx.Err()
	case bounded.Err() != nil:
		return reply{}, Errorf(ErrTimeout, "no answer within %s", r.limits.Timeout)
	}
	return reply{}, err
}

func (r *Reader) lane(q Query, backfill bool) *semaphore.Weighted {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case backfill:
		return r.backfills
	case r.state(q).slow:
		return r.slow
	}
	return nil
}

func (r *Reader) noteSpeed(q Query, backfill bool, took time.Duration) {
	if backfill {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.state(q).slow = took > r.limits.Timeout/4
}

// state returns what is known of q. The caller holds r.mu.
func (r *Reader) state(q Query) *queryState {
	s, ok := r.queries[q]
	if !ok {
		s = &queryState{}
		r.queries[q] = s
	}
	return s
}

// A refusal is an earlier failure, repeated during a back-off without asking the source.
type refusal struct{ error }

func (e refusal) Unwrap() error { return e.error }

func (r *Reader) backingOff(q Query) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := r.now()
	return cmp.Or(r.pause.refusal(now), r.state(q).pause.refusal(now))
}

// conclude records how a read of q ended, and returns its error under the source's name.
func (r *Reader) conclude(q Query, err error) error {
	if _, refused := errors.AsType[refusal](err); refused || errors.Is(err, context.Canceled) {
		return err
	}
	err = r.named(err)

	r.mu.Lock()
	defer r.mu.Unlock()
	now := r.now()
	switch {
	case err == nil:
		r.state(q).pause, r.pause = pause{}, pause{}
		clear(r.failing)
		return nil
	case errors.Is(err, context.DeadlineExceeded): // the caller's own deadline
		return err
	case errors.Is(err, ErrUnreachable) || errors.Is(err, ErrOverloaded):
		r.failing[q] = true
		if len(r.failing) >= failuresOfSource {
			clear(r.failing)
			r.pause.extend(now, err)
		}
	}
	r.state(q).pause.extend(now, err)
	return err
}

func (r *Reader) named(err error) error {
	if err == nil {
		return nil
	}
	if e, ok := errors.AsType[*Error](err); ok {
		return e.from(r.name)
	}
	return fmt.Errorf("source %q: %w", r.name, err)
}

// maxPause bounds a back-off, and so the delay in noticing that a source has recovered.
const maxPause = 2 * time.Minute

// A pause is a back-off. Its zero value holds nothing up.
type pause struct {
	delays      *backoff.ExponentialBackOff
	from, until time.Time
	cause       error
}

func (p *pause) extend(now time.Time, cause error) {
	if p.refusal(now) != nil {
		return // requests that were in flight together count as one failure
	}
	if p.delays == nil {
		p.delays = &backoff.ExponentialBackOff{InitialInterval: time.Second, Multiplier: 2, RandomizationFactor: 0.25, MaxInterval: maxPause}
	}
	p.from, p.until, p.cause = now, now.Add(min(maxPause, p.delays.NextBackOff())), cause
}

// refusal returns the cause of a pause that is in force. A clock that was set back ends the pause.
func (p *pause) refusal(now time.Time) error {
	if now.Before(p.from) || !now.Before(p.until) {
		return nil
	}
	return refusal{p.cause}
}
