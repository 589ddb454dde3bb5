package web

import (
	"context"
	"maps"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/floorcast/floorcast/evaluate/plan"
	"github.com/floorcast/floorcast/evaluate/report"
	"github.com/floorcast/floorcast/internal/backtest"
	"github.com/floorcast/floorcast/internal/config"
)

const (
	planWait     = 3 * time.Second // before a page shows the progress instead
	planPatience = time.Minute     // after which a plan that no page asks for is given up
	planLifetime = 15 * time.Minute
)

// A planning is a plan that is made in the background, since a large fleet's takes longer than a request may.
type planning struct {
	config    *config.Config
	progress  atomic.Pointer[float64]
	abandoned *time.Timer
	done      chan struct{} // closed once the rest is set

	plan  *plan.Plan
	err   error
	ended time.Time
}

// plannings are the latest of each owner, with "" for the whole fleet.
type plannings struct {
	mu      sync.Mutex
	byOwner map[string]*planning
}

func (p *planning) outdated(c *config.Config, now time.Time) bool {
	select {
	case <-p.done:
		return p.config != c || now.Sub(p.ended) > planLifetime
	default:
		return false
	}
}

// planning returns the plan of an owner's workloads that is under way or fresh, or else starts one.
func (s *site) planning(owner string, names []string) *planning {
	s.plans.mu.Lock()
	defer s.plans.mu.Unlock()
	maps.DeleteFunc(s.plans.byOwner, func(_ string, p *planning) bool { return p.outdated(s.service.Config(), s.service.Now()) })
	if p := s.plans.byOwner[owner]; p != nil {
		p.abandoned.Reset(planPatience)
		return p
	}
	ctx, cancel := context.WithCancel(context.Background())
	p := &planning{config: s.service.Config(), abandoned: time.AfterFunc(planPatience, cancel), done: make(chan struct{})}
	p.progress.Store(new(0.0))
	s.plans.byOwner[owner] = p
	go func() {
		defer close(p.done)
		p.plan, p.err = s.server.Backtests().Plan(ctx, names, backtest.PlanOptions{Progress: func(done float64) { p.progress.Store(&done) }})
		if ctx.Err() == nil { // else it is outdated at once
			p.ended = s.service.Now()
		}
	}()
	return p
}

// forget has the next request try again.
func (ps *plannings) forget(p *planning) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	maps.DeleteFunc(ps.byOwner, func(_ string, other *planning) bool { return other == p })
}

type planningPage struct {
	frame
	Workloads int
	Done      float64
}

func (s *site) plan(w http.ResponseWriter, r *http.Request) error {
	owner := r.FormValue("owner")
	statuses, err := owned(s.service.Statuses(), owner)
	if err != nil {
		return err
	}
	var names []string
	for _, st := range statuses {
		if st.Config != nil {
			names = append(names, st.Name)
		}
	}
	if len(names) == 0 {
		return invalidf("there are no workloads to plan")
	}
	p := s.planning(owner, names)
	select {
	case <-p.done:
	case <-time.After(planWait):
		w.Header().Set("Refresh", "1")
		return s.render(w, http.StatusAccepted, "planning.html", planningPage{s.frame(r, "Making the plan"), len(names), *p.progress.Load()})
	}
	if p.err != nil {
		s.plans.forget(p)
		return p.err
	}
	return s.sendReport(w, r, report.Plan{Plan: p.plan}.HTML)
}
