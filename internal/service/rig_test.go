package service_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/ingest"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/control"
	"github.com/floorcast/floorcast/internal/service"
	"github.com/floorcast/floorcast/internal/store"
	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/target"
)

// monday is the midnight from which tests count. Load is 100 at night and 1,000 from 08:00 to 20:00.
var monday = time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)

func clock(hour, minute int) time.Time {
	return monday.Add(time.Duration(hour)*time.Hour + time.Duration(minute)*time.Minute)
}

func daily(t time.Time) float64 {
	wobble := 1 + 0.02*math.Sin(float64(t.Unix()/60%977))
	if h := t.UTC().Hour(); h >= 8 && h < 20 {
		return 1000 * wobble
	}
	return 100 * wobble
}

// shop needs 2 replicas at night and about 15 by day. Its HPA has a baseline of 3.
const shop = `
  - name: shop
    signals: [{query: shop, capacity: 100}]
    step: 5m
    history: 7d
    utilization: 0.7
    max: 40
    mode: enforce
    target: {hpa: {namespace: test, name: shop}}
`

const (
	baseline = 3
	dayFloor = 14 // the least that the day's load needs
)

// A rig is a service under a stepped clock, with a source and targets in memory.
type rig struct {
	*service.Service
	t       *testing.T
	now     atomic.Pointer[time.Time]
	dir     string
	store   *store.Store
	shared  control.Store
	source  *source
	targets *targets
	text    string

	command    bool // the next start is that of a release
	leaderless atomic.Bool
}

func newRig(t *testing.T, at time.Time) *rig {
	t.Helper()
	r := &rig{t: t, dir: t.TempDir(), source: &source{}, targets: &targets{}}
	r.now.Store(&at)
	t.Cleanup(r.stop)
	return r
}

func started(t *testing.T, at time.Time, workloads string) *rig {
	t.Helper()
	r := newRig(t, at)
	r.start(workloads)
	r.cycle()
	return r
}

func (r *rig) parse(workloads string) (*config.Config, error) {
	c, err := config.Parse("test.yaml", strings.NewReader("sources: {main: {prometheus: {url: 'http://127.0.0.1'}}}\nworkloads:"+workloads))
	if err == nil {
		c.Sources["main"] = config.Source{Custom: r.source}
	}
	return c, err
}

func (r *rig) start(workloads string) {
	r.t.Helper()
	c, err := r.parse(workloads)
	require.NoError(r.t, err)
	r.store, err = store.OpenScratch(r.dir)
	require.NoError(r.t, err)
	r.text = workloads
	r.Service, err = service.New(r.t.Context(), service.Options{
		Config: c, Store: r.store, Targets: r.targets, Shared: r.shared, Now: func() time.Time { return *r.now.Load() },
		Command: r.command, Search: r.targets.search, Leaderless: func() error {
			if r.leaderless.Load() {
				return errors.New("as the test asked")
			}
			return nil
		},
	})
	require.NoError(r.t, err)
}

func (r *rig) stop() {
	if r.store != nil {
		require.NoError(r.t, r.store.Close())
		r.store = nil
	}
}

func (r *rig) restart() {
	r.t.Helper()
	r.stop()
	r.start(r.text)
}

// restartEmpty is a restart on another machine.
func (r *rig) restartEmpty() {
	r.t.Helper()
	r.dir = r.t.TempDir()
	r.restart()
}

func (r *rig) reload(workloads string) error {
	err := r.Reload(func() (*config.Config, error) { return r.parse(workloads) })
	if err == nil {
		r.text = workloads
	}
	return err
}

// run runs the service in the background, until the test ends.
func (r *rig) run() {
	var running sync.WaitGroup
	running.Go(func() { r.Run(r.t.Context()) })
	r.t.Cleanup(running.Wait)
}

func (r *rig) cycle() {
	r.t.Helper()
	require.NoError(r.t, r.Cycle(r.t.Context()))
}

func (r *rig) cycleAt(at time.Time) {
	r.t.Helper()
	r.now.Store(&at)
	r.cycle()
}

// pass runs a cycle every five minutes for the given time.
func (r *rig) pass(d time.Duration) {
	r.t.Helper()
	for end := r.Now().Add(d); r.Now().Before(end); {
		r.cycleAt(r.Now().Add(5 * time.Minute))
	}
}

func (r *rig) status(name string) *service.Status {
	r.t.Helper()
	st, err := r.Status(name)
	require.NoError(r.t, err)
	return st
}

func (r *rig) problems(name string) string { return fmt.Sprint(r.status(name).Problems) }

func (r *rig) names() []string {
	var names []string
	for _, st := range r.Statuses() {
		names = append(names, st.Name)
	}
	return names
}

// A source answers every query with the daily load, unless a test has given it another answer.
type source struct {
	answers sync.Map // of answer, by query
	advice  []ingest.Advice
	reads   atomic.Int64
	samples atomic.Int64
}

type answer func(ctx context.Context, span series.Series) ([]ingest.Labelled, error)

func (s *source) set(query string, a answer) { s.answers.Store(query, a) }

func loadOf(at func(time.Time) float64) answer {
	return fleetOf(map[string]func(time.Time) float64{"": at})
}

func fleetOf(members map[string]func(time.Time) float64) answer {
	return func(_ context.Context, span series.Series) (all []ingest.Labelled, _ error) {
		for name, at := range members {
			load := series.Missing(span.Start, span.End(), span.Step)
			for i := range load.Values {
				load.Values[i] = at(load.Time(i))
			}
			if load.Measured() > 0 {
				all = append(all, ingest.Labelled{Labels: map[string]string{"app": name}, Series: load})
			}
		}
		return all, nil
	}
}

// during is the daily load in [from, to), and missing elsewhere.
func during(from, to time.Time) func(time.Time) float64 {
	return func(t time.Time) float64 {
		if (series.Range{From: from, To: to}).Contains(t) {
			return daily(t)
		}
		return math.NaN()
	}
}

func failing(kind error) answer {
	return func(context.Context, series.Series) ([]ingest.Labelled, error) {
		return nil, ingest.Errorf(kind, "as the test asked")
	}
}

func (s *source) Read(ctx context.Context, query string, from, to time.Time, step time.Duration) (ingest.Result, error) {
	span := series.Missing(from, to, step)
	s.reads.Add(1)
	s.samples.Add(int64(len(span.Values)))
	a, _ := s.answers.LoadOrStore(query, loadOf(daily))
	all, err := a.(answer)(ctx, span)
	return ingest.Result{Series: all}, err
}

func (s *source) Lint(string, time.Duration) ([]ingest.Advice, error) { return s.advice, nil }

func (*source) Settle(string, time.Duration) time.Duration { return 30 * time.Second }

type targets struct{ byName sync.Map }

func (ts *targets) hpa(name string) *hpa {
	h, _ := ts.byName.LoadOrStore(name, &hpa{state: hpaState{min: baseline}})
	return h.(*hpa)
}

func (ts *targets) Open(ref target.Ref, workload string) (schedule.Target, error) {
	if ref.HPA != nil {
		return ts.hpa(ref.HPA.Name), nil
	}
	if ref.Webhook != nil && strings.HasSuffix(ref.Webhook.URL, "/receiver") {
		workload = "receiver" // which has one minimum, whatever the host and the workload's name
	}
	h := ts.hpa(workload)
	h.edit(func(s *hpaState) { s.blind = ref.ASG == nil })
	return h, nil
}

func (ts *targets) search(context.Context, string, []target.Ref) (s target.Search) {
	ts.byName.Range(func(name, h any) bool {
		if state := h.(*hpa).get(); state.marks != nil && !state.blind {
			s.Found = append(s.Found, target.Marked{Ref: target.Ref{HPA: &target.Object{Namespace: "test", Name: name.(string)}}, Marks: *state.marks})
		}
		return true
	})
	return s
}

type hpa struct {
	mu    sync.Mutex
	state hpaState
}

type hpaState struct {
	min, writes, version int
	marks                *schedule.Marks
	blind, rollout       bool
	replicas             int // where the autoscaler runs more than the minimum
	unready              int // of the replicas
	reaction             schedule.Reaction
	scaleUp              []schedule.RiseLimit
	observeErr, applyErr error
}

func (h *hpa) get() hpaState {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.state
}

func (h *hpa) edit(change func(*hpaState)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	change(&h.state)
	h.state.version++
}

func (h *hpa) Observe(context.Context) (schedule.Observation, error) {
	s := h.get()
	if s.blind {
		return target.Blind(), nil
	}
	replicas := max(s.min, s.replicas)
	return schedule.Observation{
		Min: s.min, Max: 50, Least: 1, Replicas: replicas, Ready: replicas - s.unready, Reaction: s.reaction,
		ScaleUp: s.scaleUp, Rollout: s.rollout, Marks: s.marks, Version: fmt.Sprint(s.version),
	}, s.observeErr
}

func (h *hpa) Apply(ctx context.Context, w schedule.Write) error {
	if err := cmp.Or(ctx.Err(), h.get().applyErr); err != nil {
		return err
	}
	h.edit(func(s *hpaState) { s.min, s.marks, s.writes = w.Min, w.Marks, s.writes+1 })
	return nil
}
