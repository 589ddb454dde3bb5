//go:build e2e

package ingest_test

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/ingest"
)

// A host is one replica's share of an app's load.
type host struct {
	app, name string
	load      series.Series
}

// A world is the load that every server is given.
type world struct {
	series.Range
	apps  map[string]series.Series
	hosts []host
	gap   series.Range
}

// newWorld returns load that ends with an outage of the metrics, an hour ago, and has an earlier one.
// It jumps every few minutes, so that a series that is off by one step cannot pass.
func newWorld(length time.Duration) world {
	end := series.Align(time.Now().Add(-time.Hour), time.Hour)
	w := world{Range: series.Range{From: end.Add(-length), To: end}, apps: map[string]series.Series{}}
	w.gap = series.Range{From: end.Add(-2 * time.Hour), To: end.Add(-90 * time.Minute)}
	for app, size := range map[string]float64{"shop": 100, "search": 30} {
		total := series.Missing(w.From, w.To, time.Minute)
		for i := range total.Values {
			if !w.gap.Contains(total.Time(i)) {
				total.Values[i] = size * float64(1+i/10%3)
			}
		}
		w.apps[app] = total
		for name, share := range map[string]float64{"a": 0.25, "b": 0.75} {
			load := series.Missing(w.From, w.To, time.Minute)
			for i, v := range total.Values {
				load.Values[i] = share * v
			}
			w.hosts = append(w.hosts, host{app, app + "-" + name, load})
		}
	}
	return w
}

// A dialect is one way of asking a source about a world.
type dialect struct {
	total   string  // the load of the app "shop"
	fleet   string  // the load of each app, labelled "app"
	nothing string  // matches no series
	broken  string  // is refused
	blur    int     // the steps on each side of a change or a gap over which the query smooths
	within  float64 // relative error elsewhere; 0 is next to none
}

// testContract is what every source must do.
func testContract(t *testing.T, w world, source ingest.Source, d dialect) {
	read := func(t *testing.T, q ingest.Query, from, to time.Time) (map[string]series.Series, error) {
		q.Step = time.Minute
		return collect(t, ingest.NewReader("main", source, ingest.Limits{Timeout: 2 * time.Minute}), q, from, to)
	}
	from, to := w.From.Add(-time.Hour), w.To.Add(30*time.Minute)

	t.Run("the load comes back aligned to the sample, with its gaps", func(t *testing.T) {
		got, err := read(t, ingest.Query{Text: d.total}, from, to)
		require.NoError(t, err)
		require.Len(t, got, 1)
		d.assertLoad(t, w.apps["shop"], got[""])
	})
	t.Run("short reads agree with a long one", func(t *testing.T) {
		whole, err := read(t, ingest.Query{Text: d.total}, w.gap.From.Add(-3*time.Hour), to)
		require.NoError(t, err)
		for at := w.gap.From.Add(-14 * time.Minute); at.Before(w.gap.To.Add(10 * time.Minute)); at = at.Add(3 * time.Minute) {
			part, err := read(t, ingest.Query{Text: d.total}, at.Add(time.Second), at.Add(3*time.Minute+time.Second))
			require.NoError(t, err)
			for i := range 3 {
				stamp := at.Add(time.Duration(i) * time.Minute)
				require.InDelta(t, whole[""].At(stamp), part[""].At(stamp), 1e-6, "at %s", stamp)
			}
		}
	})
	t.Run("one query gives a fleet", func(t *testing.T) {
		got, err := read(t, ingest.Query{Text: d.fleet, By: "app"}, from, to)
		require.NoError(t, err)
		require.Len(t, got, len(w.apps))
		for app, want := range w.apps {
			d.assertLoad(t, want, got[app])
		}
	})
	t.Run("the latest value is the load", func(t *testing.T) {
		now := w.To.Add(-time.Minute)
		got, err := ingest.NewReader("main", source, ingest.Limits{}).Latest(t.Context(), ingest.Query{Text: d.total, Step: time.Minute}, now)
		require.NoError(t, err)
		assert.InEpsilon(t, w.apps["shop"].At(now), got[""], 0.01)
	})
	t.Run("no match is no series", func(t *testing.T) {
		got, err := read(t, ingest.Query{Text: d.nothing}, w.gap.To, w.To)
		require.NoError(t, err)
		assert.Empty(t, got)
	})
	t.Run("several series are refused where one is needed", func(t *testing.T) {
		_, err := read(t, ingest.Query{Text: d.fleet}, w.From, w.To)
		require.ErrorIs(t, err, ingest.ErrSeveralSeries)
		assert.ErrorContains(t, err, `differ in "app"`)
	})
	t.Run("a fleet needs its label", func(t *testing.T) {
		_, err := read(t, ingest.Query{Text: d.fleet, By: "team"}, w.gap.To, w.To)
		assert.ErrorIs(t, err, ingest.ErrNoLabel)
	})
	t.Run("a failed query is never zero", func(t *testing.T) {
		got, err := read(t, ingest.Query{Text: d.broken, EmptyIsZero: true}, w.gap.To, w.To)
		require.ErrorIs(t, err, ingest.ErrBadQuery)
		assert.Empty(t, got)
	})
}

// assertLoad demands want exactly wherever it is steady for blur steps each way. Near a change the
// value lies between those around it, so that a sag beside a gap fails.
func (d dialect) assertLoad(t *testing.T, want, got series.Series) {
	t.Helper()
	require.NotEmpty(t, got.Values)
	within := max(d.within, 1e-9)
	for i, v := range got.Values {
		low, high, gaps := math.Inf(1), 0.0, 0
		for j := i - d.blur; j <= i+d.blur; j++ {
			if near := want.At(got.Time(j)); math.IsNaN(near) {
				gaps++
			} else {
				low, high = min(low, near), max(high, near)
			}
		}
		switch {
		case gaps == 2*d.blur+1:
			require.True(t, math.IsNaN(v), "%v in a gap at %s", v, got.Time(i))
		case gaps == 0 || !math.IsNaN(v):
			require.True(t, v >= low*(1-within) && v <= high*(1+within), "%v at %s is outside [%v, %v]", v, got.Time(i), low, high)
		}
	}
}
