// Package service runs the cycle: it reads each query once, advances the trackers, decides every
// workload's floor and pushes it. It owns the clock, the goroutines and the log.
package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/control"
	"github.com/floorcast/floorcast/internal/feed"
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

// Options are what a [Service] is made of. The first three are required.
type Options struct {
	Config  *config.Config
	Store   *store.Store
	Targets Targets

	// Shared is the control store of replicas that elect a leader. With it, the service writes
	// to targets only during [Service.Lead].
	Shared control.Store
	Log    *slog.Logger
	Now    func() time.Time
}

// A Service is one running installation. Its methods are safe for concurrent use.
type Service struct {
	store   *store.Store
	control control.Store
	shared  bool
	targets Targets
	log     *slog.Logger
	clock   func() time.Time

	plan    atomic.Pointer[plan]
	orders  atomic.Pointer[controlState]
	term    atomic.Pointer[context.Context] // lasts while this replica may write
	moment  atomic.Pointer[time.Time]       // of the latest cycle or command
	updates atomic.Int64                    // counts finished writes of ownership
	cycled  atomic.Bool
	refused atomic.Pointer[error] // why the latest reload was refused; it points to nil if it was not

	replan    sync.Mutex // held while the plan is replaced
	tidying   sync.Mutex // held while the control state is tidied, so that each override expires once
	discovery Discovery
	roster    roster
	feeds     *feed.Set
	writes    writeBuffer
	watchers  watchers
	metrics   *metrics

	// Each stage has its own bound, so that a queue in one holds up no other.
	computing    slots    // decisions, refits and outlooks
	firstFitting slots    // a cold start has thousands of these
	pushing      sync.Map // of slots, by destination
	rebuilds     atomic.Int64
	outlooks     atomic.Int64

	wake  chan struct{}
	tasks sync.WaitGroup
}

// New returns a service that already serves the floors in its store. It contacts no source and no target.
func New(ctx context.Context, o Options) (*Service, error) {
	cores := runtime.GOMAXPROCS(0)
	s := &Service{
		store: o.Store, control: o.Shared, shared: o.Shared != nil, targets: o.Targets, clock: o.Now,
		log:          cmp.Or(o.Log, slog.New(slog.DiscardHandler)),
		computing:    make(slots, max(1, cores-1)), // one core is left to answer calls
		firstFitting: make(slots, cores),
		wake:         make(chan struct{}, 1),
	}
	if s.clock == nil {
		s.clock = time.Now
	}
	if !s.shared {
		s.control = o.Store.Control()
		s.term.Store(new(context.Background()))
	}
	s.writes.samples = feed.NewBuffer(o.Store)
	s.feeds = feed.NewSet(s.writes.samples, s.clock, s.fetched)
	s.refused.Store(new(error))
	s.metrics = newMetrics(s)
	states, err := o.Store.States()
	if err != nil {
		return nil, err
	}
	s.roster.init(states)
	s.tick()
	if err := s.loadControl(ctx); err != nil {
		return nil, fmt.Errorf("read overrides and held targets: %w", err)
	}
	if err := s.install(o.Config); err != nil {
		return nil, err
	}
	return s, nil
}

// Config returns the config in force. It must not be changed.
func (s *Service) Config() *config.Config { return s.plan.Load().config }

// Now reads the service's clock.
func (s *Service) Now() time.Time { return s.clock() }

// Ready reports whether the service has floors to serve: stored ones, or those of a first cycle.
func (s *Service) Ready() bool { return s.cycled.Load() || s.roster.restored }

// tick moves the time at which decisions are made to the present second. Every decision of one
// cycle has the same time however long it queues, or a hold of five minutes would slip a cycle.
func (s *Service) tick() time.Time {
	now := s.clock().Truncate(time.Second).UTC()
	s.moment.Store(&now)
	return now
}

func (s *Service) now() time.Time { return *s.moment.Load() }

// slots bound how many goroutines do one kind of work at a time.
type slots chan struct{}

// run calls work once a slot is free, unless ctx ends first.
func (s slots) run(ctx context.Context, work func()) error {
	select {
	case s <- struct{}{}:
		defer func() { <-s }()
		work()
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
