// Package service runs the cycle: it reads each query once, advances the trackers, decides every
// workload's floor and pushes it. It owns the clock, the goroutines and the log.
//
// A goroutine takes these in this order, and may skip any:
//
//  1. workload.turn, for a whole step
//  2. targetState.turn, from observing a target to storing what was written to it
//  3. one of the Service's semaphores: computing, firstTuning and then firstFitting, a destination's or deferred.saving
//  4. workload.mu, for the followers, or workload.publishing
//  5. a lock that guards only its own fields, under which none of the above is taken: those of
//     targetState, sharing, the watchers, the write buffer, the feeds and the stores
//
// A step may wait for others' claims on a shared ceiling while it holds only the first two.
// The resolver's goroutine takes only the last two kinds, and nobody waits for it while holding any.
package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/control"
	"github.com/floorcast/floorcast/internal/feed"
	"github.com/floorcast/floorcast/internal/fleet"
	"github.com/floorcast/floorcast/internal/store"
	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/target"
)

// Errors on which callers act.
var (
	ErrNotFound = errors.New("not found")
	ErrInvalid  = errors.New("invalid request")
	ErrNotReady = errors.New("not ready")
)

// Targets opens the target that a workload names, without any I/O.
type Targets interface {
	Open(ref target.Ref, workload string) (schedule.Target, error)
}

// Options are what a [Service] is made of. The first three are required, but see Command.
type Options struct {
	Config  *config.Config
	Store   *store.Store
	Targets Targets

	// Shared is the control store of replicas that elect a leader. With it, the service writes
	// to targets only during [Service.Lead].
	Shared control.Store
	// Leaderless says why no replica leads, once that has lasted longer than a takeover.
	Leaderless func() error
	// Search lets a release reach targets that are neither in the config nor in the store.
	Search Search
	// Command is for a process that only releases or resumes. It can do without a Store, and then
	// keeps what it can in Control.
	Command bool
	Control control.Store

	Log *slog.Logger
	Now func() time.Time
}

// A Service is one running installation. Its methods are safe for concurrent use.
type Service struct {
	store      *store.Store
	control    control.Store
	shared     bool
	targets    Targets
	search     Search
	writer     int // see [schedule.Situation]
	leaderless func() error
	log        *slog.Logger
	clock      func() time.Time

	registry      atomic.Pointer[registry]
	controlState  atomic.Pointer[controlState]
	index         atomic.Pointer[control.Index] // of the workloads in the config
	strays        atomic.Pointer[[]target.Marked]
	term          atomic.Pointer[context.Context] // lasts while this replica may write
	moment        atomic.Pointer[time.Time]       // of the latest cycle or command
	updates       atomic.Int64                    // counts finished writes of ownership
	doubtWebhooks atomic.Bool                     // each is told its floor again, at its first step
	cycled        atomic.Bool
	refused       atomic.Pointer[error] // why the latest reload was refused; it points to nil if it was not

	restored     bool // the store had floors
	resolverWork chan func(*resolver)
	resolverDone chan struct{}

	tidying          sync.Mutex          // held while the control state is tidied, so that each override expires once
	adding           *semaphore.Weighted // held while an override is added, so that a repeat finds the first
	deferred         deferred
	pushes           sync.Map // what cancels each push under way, by step
	feeds            *feed.Set
	writes           writeBuffer
	settingsRecorded settingsRecorded
	sharing          sharing
	watchers         watchers
	metrics          *metrics

	// Each stage has its own bound, so that a queue in one holds up no other.
	computing    *semaphore.Weighted // decisions, refits and outlooks
	firstFitting *semaphore.Weighted // a cold start has thousands of these
	firstTuning  *semaphore.Weighted // those that may queue among the first fits, so that floors come before their tuning
	pushing      sync.Map            // of semaphores, by destination
	rebuilds     atomic.Int64
	outlooks     atomic.Int64

	stepPatience atomic.Int64 // how long a step waits for its tuning or for claims; 0 in a cycle that waits for everything

	wake       chan struct{}
	discovered chan struct{}
	backfilled chan struct{}
	undone     chan target.Ref
	tasks      sync.WaitGroup
}

// New returns a service that already serves the floors in its store. It contacts no source and no
// target. Its workloads can change until ctx ends.
func New(ctx context.Context, o Options) (*Service, error) {
	cores := int64(runtime.GOMAXPROCS(0))
	s := &Service{
		store: o.Store, control: o.Shared, shared: o.Shared != nil, targets: o.Targets, clock: o.Now,
		search: o.Search, leaderless: o.Leaderless, deferred: deferred{saving: semaphore.NewWeighted(1)},
		adding:       semaphore.NewWeighted(1),
		log:          cmp.Or(o.Log, slog.New(slog.DiscardHandler)),
		computing:    semaphore.NewWeighted(max(1, cores-1)), // one core is left to answer calls
		firstFitting: semaphore.NewWeighted(cores),
		firstTuning:  semaphore.NewWeighted(cores),
		resolverWork: make(chan func(*resolver)), resolverDone: make(chan struct{}),
		wake: make(chan struct{}, 1), discovered: make(chan struct{}, 1), backfilled: make(chan struct{}, 1), undone: make(chan target.Ref, maxUndone),
	}
	if s.clock == nil {
		s.clock = time.Now
	}
	if !o.Command {
		s.writer = 1 + rand.IntN(999_999)
	}
	local, states := o.Control, map[string]store.WorkloadState(nil)
	if o.Store != nil {
		var err error
		if states, err = o.Store.States(); err != nil {
			return nil, err
		}
		local = o.Store.Control()
	}
	if !s.shared {
		s.control = local
		s.term.Store(new(context.Background()))
	}
	s.index.Store(&control.Index{})
	s.strays.Store(new([]target.Marked))
	s.writes.samples = feed.NewBuffer(o.Store)
	s.feeds = feed.NewSet(s.writes.samples, s.clock, s.fetched)
	s.refused.Store(new(error))
	s.metrics = newMetrics(s)
	s.restored = len(states) > 0
	s.registry.Store(&registry{Resolution: &fleet.Resolution{}})
	s.tick()
	if err := s.loadControl(ctx); err != nil {
		return nil, fmt.Errorf("read overrides and held targets: %w", err)
	}
	r := &resolver{Service: s, stored: states, targetStates: map[string]*targetState{}}
	if err := r.install(o.Config); err != nil {
		return nil, err
	}
	go r.serve(ctx)
	return s, nil
}

// Config returns the config in force. It must not be changed.
func (s *Service) Config() *config.Config { return s.registry.Load().Config }

// Now reads the service's clock.
func (s *Service) Now() time.Time { return s.clock() }

// Ready reports whether the service has floors to serve: stored ones, or those of a first cycle.
func (s *Service) Ready() bool { return s.cycled.Load() || s.restored }

// tick moves the time at which decisions are made to the present second. Every decision of one
// cycle has the same time however long it queues, or a hold of five minutes would slip a cycle.
func (s *Service) tick() time.Time {
	now := s.clock().Truncate(time.Second).UTC()
	s.moment.Store(&now)
	return now
}

func (s *Service) now() time.Time { return *s.moment.Load() }

// holding calls work while it holds a unit of sem, unless ctx ends first.
func holding(ctx context.Context, sem *semaphore.Weighted, work func()) error {
	if err := sem.Acquire(ctx, 1); err != nil {
		return err
	}
	defer sem.Release(1)
	work()
	return nil
}

func (s *Service) isCommand() bool { return s.writer == 0 }
