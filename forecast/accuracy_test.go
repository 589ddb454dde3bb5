package forecast_test

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/forecast/series"
)

// wander returns a factor that drifts around 1 by that share, and forgets in about that time.
// It must be called once for each step of five minutes.
func wander(random *rand.Rand, share float64, memory time.Duration) func() float64 {
	keep, x := math.Exp(-float64(fiveMinutes)/float64(memory)), 0.0
	return func() float64 {
		x = keep*x + share*math.Sqrt(1-keep*keep)*random.NormFloat64()
		return math.Exp(x)
	}
}

// scores are errors as ratios to seasonal naive's, as in docs/accuracy.md: of p50 up to
// 10 minutes, an hour and a day ahead, and the pinball loss of p90.
type scores [4]float64

// kindsOfLoad each lean on other terms of the model. Their scores are the ones last measured.
var kindsOfLoad = []struct {
	name  string
	shape func(*rand.Rand) shape
	want  scores
}{
	{"office hours", func(*rand.Rand) shape { return office }, scores{0.727, 0.710, 0.718, 0.341}},
	{"a wandering level", func(r *rand.Rand) shape {
		hours, days := wander(r, 0.15, 2*time.Hour), wander(r, 0.15, 2*day)
		return func(t time.Time) float64 { return office(t) * hours() * days() }
	}, scores{0.285, 0.435, 0.846, 0.511}},
	{"no season", func(r *rand.Rand) shape {
		level := wander(r, 0.4, 6*time.Hour)
		return func(time.Time) float64 { return 500 * level() }
	}, scores{0.153, 0.290, 0.830, 0.490}},
	{"growth", func(*rand.Rand) shape {
		return func(t time.Time) float64 { return office(t) * math.Exp(0.03*t.Sub(monday).Hours()/24) }
	}, scores{0.185, 0.183, 0.234, 0.057}},
	{"days that run early or late", func(r *rand.Rand) shape {
		clock := wander(r, 0.7, day)
		return func(t time.Time) float64 { return office(t.Add(time.Duration(math.Log(clock()) * float64(time.Hour)))) }
	}, scores{0.300, 0.360, 0.804, 0.357}},
	{"hourly, nightly and weekly jobs", func(r *rand.Rand) shape {
		level := wander(r, 0.1, 6*time.Hour)
		return func(t time.Time) float64 {
			load := office(t) * level() / 2
			for _, every := range []time.Duration{time.Hour, day, 7 * day} {
				if (t.Sub(monday)+every/3)%every <= every/48 {
					load += 400
				}
			}
			return load
		}
	}, scores{0.445, 0.529, 0.988, 0.575}},
	{"bursts", func(r *rand.Rand) shape {
		var burst float64
		return func(t time.Time) float64 {
			if burst *= 0.85; r.Float64() < 0.015 {
				burst += 800 * r.ExpFloat64()
			}
			return office(t) + burst
		}
	}, scores{0.211, 0.417, 0.561, 0.785}},
	{"small counts", func(r *rand.Rand) shape {
		return func(t time.Time) float64 { return distuv.Poisson{Lambda: office(t) / 150, Src: r}.Rand() }
	}, scores{0.771, 0.757, 0.752, 0.388}},
}

// scoreWeek follows the last week of load as the service would, and scores forecasts made every
// 35 minutes. It also returns the shares of the samples at or below p90 and p99.
func scoreWeek(t *testing.T, load series.Series) (s scores, below90, below99 float64) {
	var naive scores
	var count float64
	pinball := func(miss float64) float64 { return max(0.9*miss, -0.1*miss) }
	tracker := trackerAt(t, forecast.Options{Reach: day}, load, load.End().Add(-8*day))
	for now := tracker.Through(); now.Before(load.End().Add(-day)); now = now.Add(35 * time.Minute) {
		require.NoError(t, tracker.Observe(series.Series{Start: now}))
		f, first := ahead(t, tracker, day), load.Index(now)
		for h, median := range f.Values[p50] {
			actual, lastWeek := load.Values[first+h], load.Values[first+h-int(7*day/load.Step)]
			band := 2
			if h < 2 {
				band = 0
			} else if h < 12 {
				band = 1
			}
			s[band], naive[band] = s[band]+math.Abs(actual-median), naive[band]+math.Abs(actual-lastWeek)
			s[3], naive[3] = s[3]+pinball(actual-f.Values[p90][h]), naive[3]+pinball(actual-lastWeek)
			if count++; actual <= f.Values[p90][h] {
				below90++
			}
			if actual <= f.Values[p99][h] {
				below99++
			}
		}
	}
	for i := range s {
		s[i] /= naive[i]
	}
	return s, below90 / count, below99 / count
}

// TestAccuracy guards the constants. With -v it prints the scores, to record after a gain.
func TestAccuracy(t *testing.T) {
	const tolerance = 1.02 // processors round differently, and the solver's path follows that
	var cover90, cover99 float64
	for seed, kind := range kindsOfLoad {
		load := generate(kind.shape(rand.New(rand.NewPCG(uint64(seed), 7))), after(30, 0), fiveMinutes, 0.04)
		got, below90, below99 := scoreWeek(t, load)
		t.Logf("%-32s %.3f, covers %.3f and %.3f", kind.name, got, below90, below99)
		for i, name := range []string{"to 10 minutes", "to an hour", "to a day", "pinball loss of p90"} {
			assert.Less(t, got[i], tolerance*kind.want[i], "%s: %s", kind.name, name)
		}
		cover90, cover99 = cover90+below90/float64(len(kindsOfLoad)), cover99+below99/float64(len(kindsOfLoad))
	}
	assert.InDelta(t, 0.9, cover90, 0.025)
	assert.InDelta(t, 0.99, cover99, 0.007)
}
