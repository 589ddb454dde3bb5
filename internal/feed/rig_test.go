package feed

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/ingest"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/store"
)

var noon = time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)

func minute(n int) time.Time { return noon.Add(time.Duration(n) * time.Minute) }

// A load is what the source says, at now, of the sample stamped at.
type load func(at, now time.Time) float64

func steady(v float64) load { return func(time.Time, time.Time) float64 { return v } }

// within is l in [from, to), and missing elsewhere.
func (l load) within(from, to time.Time) load {
	return func(at, now time.Time) float64 {
		if at.Before(from) || !at.Before(to) {
			return math.NaN()
		}
		return l(at, now)
	}
}

// A rig follows one workload's feed under a stepped clock, and is its source too.
type rig struct {
	t      testing.TB
	now    time.Time
	loads  map[string]load // by member
	url    string          // of a real Prometheus, which then is the source
	asked  []series.Range
	store  *store.Store
	buffer *Buffer
	set    *Set
	config *config.Config
}

func newRig(t testing.TB, loads map[string]load) *rig {
	st, err := store.OpenScratch(t.TempDir())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, st.Close()) })
	return &rig{t: t, now: noon, loads: loads, store: st}
}

func (*rig) Settle(string, time.Duration) time.Duration { return 30 * time.Second }

func (r *rig) Read(_ context.Context, _ string, from, to time.Time, step time.Duration) (result ingest.Result, _ error) {
	r.asked = append(r.asked, series.Range{From: from, To: to})
	for name, load := range r.loads {
		s := series.Missing(from, to, step)
		for i := range s.Values {
			s.Values[i] = load(s.Time(i), r.now)
		}
		result.Series = append(result.Series, ingest.Labelled{Labels: map[string]string{"app": name}, Series: s})
	}
	return result, nil
}

const (
	single = "name: shop, signals: [{query: q, capacity: 1}]"
	fleet  = "name: $app, for_each: app, signals: [{query: q, capacity: 1}]"
)

func (r *rig) configure(workload string) {
	var err error
	r.config, err = config.Parse("test.yaml", strings.NewReader(fmt.Sprintf(
		"sources: {main: {prometheus: {url: '%s'}}}\nworkloads: [{history: 2d, %s}]", cmp.Or(r.url, "http://127.0.0.1"), workload)))
	require.NoError(r.t, err)
	if r.url == "" {
		r.config.Sources["main"] = config.Source{Custom: r}
	}
}

// start is a new process on the same store, with its first cycle.
func (r *rig) start(workload string) *rig {
	r.configure(workload)
	r.buffer = NewBuffer(r.store)
	r.set = NewSet(r.buffer, func() time.Time { return r.now }, func(*Feed, *Snapshot, *Snapshot) {})
	require.NoError(r.t, r.set.Follow(r.config, []*config.Workload{r.config.Workloads[0]}))
	r.cycle()
	return r
}

func (r *rig) cycle() {
	var tasks sync.WaitGroup
	r.set.Fetch(r.t.Context(), r.now, &tasks)
	tasks.Wait()
	require.NoError(r.t, r.buffer.Commit(store.Commit{}))
}

// until runs a cycle in each minute up to end.
func (r *rig) until(end time.Time) {
	for r.now.Before(end) {
		r.now = r.now.Add(time.Minute)
		r.cycle()
	}
}

func (r *rig) spec() config.Feed { return r.config.Workloads[0].Feed(0) }

func (r *rig) snapshot() *Snapshot { return r.set.Feed(r.spec().ID).Snapshot() }

func (r *rig) stored(member string, from, to time.Time) []float64 {
	s, err := r.store.Read(store.Key{Feed: r.spec().ID, Member: member}, from, to)
	require.NoError(r.t, err)
	return s.Values
}

// read is a command's reading of the feed.
func (r *rig) read(o Options) *Reading {
	o.Now = r.now
	source := Open("main", r.config.Sources["main"])
	source.Reader.SetClock(func() time.Time { return r.now })
	reading, err := Read(r.t.Context(), source, r.spec(), o)
	require.NoError(r.t, err)
	r.t.Cleanup(func() { require.NoError(r.t, reading.Close()) })
	return reading
}
