package history_test

import (
	"context"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/ingest"
	"github.com/floorcast/floorcast/ingest/file"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/fleet"
	"github.com/floorcast/floorcast/internal/history"
	"github.com/floorcast/floorcast/internal/store"
	"github.com/floorcast/floorcast/internal/storeapi"
)

var now = time.Date(2026, 4, 13, 12, 0, 0, 0, time.UTC)

const level = 100.123456 // not a value that the store keeps exactly

func flat(from, to time.Time, step time.Duration, v float64) series.Series {
	s := series.Missing(from, to, step)
	for i := range s.Values {
		s.Values[i] = v
	}
	return s
}

// A source has a steady load, and records what it was asked.
type source struct {
	down  bool
	more  []string // members of the fleet
	asked []series.Range
}

func (s *source) Settle(string, time.Duration) time.Duration { return 0 }

func (s *source) Read(_ context.Context, query string, from, to time.Time, step time.Duration) (r ingest.Result, err error) {
	s.asked = append(s.asked, series.Range{From: from, To: to})
	switch {
	case s.down:
		err = ingest.Errorf(ingest.ErrBadReply, "down")
	case query == "by app":
		for _, app := range append([]string{"b", "a"}, s.more...) {
			r.Series = append(r.Series, ingest.Labelled{Labels: map[string]string{"app": app}, Series: flat(from, to, step, level)})
		}
	case query != "nothing":
		r.Series = []ingest.Labelled{{Series: flat(from, to, step, level)}}
	}
	return r, err
}

func signal(name, query string) config.Signal {
	return config.Signal{Name: name, Question: config.Question{Query: query}, Capacity: 10}
}

func configure(t testing.TB, s *source) *config.Config {
	perMinute := signal("jobs", "jobs")
	perMinute.Per, perMinute.Capacity, perMinute.Queue = time.Minute, 0, &config.Queue{PerMessage: time.Second, MaxWait: time.Minute}
	c := &config.Config{
		Sources: map[string]config.Source{"main": {Custom: s}},
		Specs: []config.Spec{
			{Name: "shop", Signals: []config.Signal{signal("", "shop")}},
			{Name: "silent", Signals: []config.Signal{signal("", "nothing")}},
			{Name: "=1+1", Signals: []config.Signal{signal("web", "web"), perMinute}},
			{Name: "fleet-$app", ForEach: "app", Signals: []config.Signal{signal("", "by app")}},
		},
	}
	require.NoError(t, c.Prepare())
	return c
}

func open(t *testing.T, c *config.Config, dir string, names ...string) (*history.Set, *[]string) {
	notes := new([]string)
	o := history.Options{Names: names, DataDir: dir, Span: time.Hour, Now: now, Note: func(text string) { *notes = append(*notes, text) }}
	set, err := history.FromConfig(t.Context(), entriesOf(c), o)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, set.Close()) })
	return set, notes
}

func load(t *testing.T, w history.Workload) series.Series {
	s, err := w.Signals[0].Load(t.Context())
	require.NoError(t, err)
	return s
}

// serve stores the first 40 minutes of shop's last hour.
func serve(t *testing.T, c *config.Config) string {
	dir, span := t.TempDir(), series.Range{From: now.Add(-time.Hour), To: now.Add(-20 * time.Minute)}
	s, err := store.Open(dir)
	require.NoError(t, err)
	defer s.Close()
	members := map[string]series.Series{"": flat(span.From, span.To, time.Minute, 7)}
	require.NoError(t, s.Commit(store.Commit{Samples: []store.Samples{{Feed: c.Workloads[0].Feed(0).ID, Step: time.Minute, Range: span, Members: members}}}))
	return dir
}

func TestStoreFirstAndSourceForTheRest(t *testing.T) {
	src := &source{}
	c := configure(t, src)
	set, notes := open(t, c, serve(t, c), "shop")
	s := load(t, set.Workloads[0])
	require.Len(t, s.Values, 60)
	assert.Equal(t, []float64{7, store.Round(level)}, s.Values[39:41])
	assert.Len(t, src.asked, 1)
	assert.Empty(t, *notes)
}

func TestStoreAloneWhileTheSourceIsDown(t *testing.T) {
	c := configure(t, &source{down: true})
	set, notes := open(t, c, serve(t, c))
	assert.Len(t, load(t, set.Workloads[0]).Values, 40)
	require.Len(t, *notes, 1)
	assert.Contains(t, (*notes)[0], "stored history")
	require.Len(t, set.Workloads, 4)
	for _, w := range set.Workloads[1:] {
		_, err := w.Signals[0].Load(t.Context())
		assert.ErrorContains(t, err, "down", w.Name)
	}
}

func TestFleetIsAskedOnceAndLeavesNothingBehind(t *testing.T) {
	src, scratch := &source{}, t.TempDir()
	t.Setenv("TMPDIR", scratch)
	set, _ := open(t, configure(t, src), filepath.Join(scratch, "absent"), "fleet-$app")
	require.Len(t, set.Workloads, 2)
	for i, name := range []string{"fleet-a", "fleet-b"} {
		assert.Equal(t, name, set.Workloads[i].Name)
		assert.Equal(t, flat(now.Add(-time.Hour), now, time.Minute, store.Round(level)), load(t, set.Workloads[i]))
	}
	assert.Len(t, src.asked, 1)
	require.NoError(t, set.Close())
	left, err := os.ReadDir(scratch)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestOneFailureLeavesTheOthers(t *testing.T) {
	c := configure(t, &source{})
	set, _ := open(t, c, "", "silent", "fleet-b")
	require.Len(t, set.Workloads, 2)
	_, err := set.Workloads[0].Signals[0].Load(t.Context())
	require.ErrorIs(t, err, ingest.ErrEmpty)
	assert.Len(t, load(t, set.Workloads[1]).Values, 60)

	_, err = history.FromConfig(t.Context(), entriesOf(c), history.Options{Names: []string{"shpo"}, Now: now})
	assert.ErrorContains(t, err, `no workload is named "shpo"`)
}

func connect(t *testing.T, dir string) store.History {
	h, err := storeapi.Connect(dir)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, h.Close()) })
	return h
}

func export(t *testing.T, c *config.Config, h store.History) string {
	var out strings.Builder
	require.NoError(t, history.Export(&out, entriesOf(c), h, nil, "", func(string) {}))
	return out.String()
}

func TestExportThenImportRoundTrips(t *testing.T) {
	c, first, second := configure(t, &source{}), connect(t, t.TempDir()), connect(t, t.TempDir())
	s := series.Series{Start: now.Add(-time.Hour), Step: time.Minute, Values: []float64{120, math.NaN(), level, 0, 1e-7, 3e12}}
	_, err := history.Import(entriesOf(c), first, []file.Named{{Name: "=1+1/jobs", Series: s}, {Name: "fleet-new", Series: s}}, false, now)
	require.NoError(t, err)
	kept, err := first.Read(store.Key{Feed: c.Workloads[2].Feed(1).ID}, s.Start, now)
	require.NoError(t, err)
	assert.Equal(t, 2.0, kept.Values[0], "120 a minute")

	text := export(t, c, first)
	assert.Contains(t, text, "\n'=1+1/jobs,2026-04-13T11:00:00Z,120\n'=1+1/jobs,2026-04-13T11:01:00Z,\n")
	assert.Contains(t, text, "\nfleet-new,")
	table, err := file.Read(strings.NewReader(text), file.Options{})
	require.NoError(t, err)
	_, err = history.Import(entriesOf(c), second, table.Series, false, now)
	require.NoError(t, err)
	assert.Equal(t, text, export(t, c, second))
}

func TestImportKeepsWhatIsStored(t *testing.T) {
	c := configure(t, &source{})
	h := connect(t, serve(t, c))
	coarse := []file.Named{{Name: "shop", Series: flat(now.Add(-2*time.Hour), now.Add(10*time.Minute), 5*time.Minute, 9)}}
	done, err := history.Import(entriesOf(c), h, coarse, false, now)
	require.NoError(t, err)
	assert.Equal(t, []int{80, 40, 10}, []int{done[0].Added, done[0].Kept, done[0].Unripe})
	assert.Equal(t, 40, strings.Count(export(t, c, h), ",7\n"))

	_, err = history.Import(entriesOf(c), h, append(coarse, file.Named{Name: "unknown"}), true, now)
	require.ErrorContains(t, err, `no workload is named "unknown"`)
	assert.Equal(t, 40, strings.Count(export(t, c, h), ",7\n"))

	_, err = history.Import(entriesOf(c), h, coarse, true, now)
	require.NoError(t, err)
	assert.Equal(t, 120, strings.Count(export(t, c, h), ",9\n"))
}

func TestImportAveragesAFinerStep(t *testing.T) {
	c, h := configure(t, &source{}), connect(t, t.TempDir())
	fine := series.Series{Start: now.Add(-time.Hour), Step: 30 * time.Second, Values: []float64{1, 3, math.NaN(), 8}}
	_, err := history.Import(entriesOf(c), h, []file.Named{{Name: "shop", Series: fine}}, false, now)
	require.NoError(t, err)
	assert.Equal(t, "series,timestamp,value\nshop,2026-04-13T11:00:00Z,2\nshop,2026-04-13T11:01:00Z,8\n", export(t, c, h))
}

// BenchmarkFleet reads 56 days of minutes for each of 1,000 members, which is 645 MB as float64.
func BenchmarkFleet(b *testing.B) {
	src := &source{}
	for i := range 998 {
		src.more = append(src.more, strconv.Itoa(i))
	}
	c := configure(b, src)
	for b.Loop() {
		set, err := history.FromConfig(b.Context(), entriesOf(c), history.Options{Names: []string{"fleet-$app"}, Now: now})
		require.NoError(b, err)
		for _, w := range set.Workloads {
			s, err := w.Signals[0].Load(b.Context())
			require.NoError(b, err)
			require.Equal(b, 56*24*60, s.Measured())
		}
		require.NoError(b, set.Close())
	}
}

func entriesOf(c *config.Config) *fleet.Entries { return fleet.List(c, fleet.Discovery{}, nil) }
