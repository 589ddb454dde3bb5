package forecast_test

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/forecast/series"
)

// BenchmarkFit times a fit and a 24-hour forecast.
func BenchmarkFit(b *testing.B) {
	run := func(model forecast.Model, days int, step time.Duration) {
		b.Run(fmt.Sprintf("%s/%dd/%s", model, days, step), func(b *testing.B) {
			load := generate(office, after(days, 0), step, 0.1)
			b.ReportAllocs()
			for b.Loop() {
				ahead(b, fit(b, forecast.Options{Model: model, Reach: day, Window: time.Duration(days) * day}, load), day)
			}
		})
	}
	run(forecast.Auto, 28, fiveMinutes)
	run(forecast.Auto, 280, time.Minute)
	run(forecast.Auto, 28, 6*time.Second)
	for _, model := range forecast.Models() {
		run(model, 28, time.Minute)
	}
}

// justFitted returns a tracker at 1-minute steps right after a refit, when it is largest.
func justFitted(b *testing.B) (*forecast.Tracker, series.Series) {
	load := generate(office, after(30, 0), time.Minute, 0.1)
	now := trackerAt(b, forecast.Options{}, load, after(29, 0)).Basis().FittedAt
	return trackerAt(b, forecast.Options{}, load, now), load
}

// BenchmarkStep times one new sample and the next 10 minutes' quantiles.
func BenchmarkStep(b *testing.B) {
	tracker, load := justFitted(b)
	saved, err := tracker.MarshalBinary()
	require.NoError(b, err)
	var f forecast.Forecast
	r := forecast.Request{Steps: 10, Quantiles: []float64{0.5, 0.9, 0.99}}
	b.ReportAllocs()
	for b.Loop() {
		if tracker.RefitDue(tracker.Through().Add(time.Minute)) {
			b.StopTimer()
			require.NoError(b, tracker.UnmarshalBinary(saved))
			b.StartTimer()
		}
		r.From = tracker.Through().Add(time.Minute)
		require.NoError(b, tracker.Observe(load.Slice(tracker.Through(), r.From)))
		require.NoError(b, tracker.Forecast(&f, r))
	}
}

// BenchmarkDayAhead times a forecast that reaches past the tracker's own profiles.
func BenchmarkDayAhead(b *testing.B) {
	tracker, _ := justFitted(b)
	for b.Loop() {
		ahead(b, tracker, day)
	}
}

// BenchmarkRestore times reading a saved tracker and catching up on four hours, and reports sizes.
func BenchmarkRestore(b *testing.B) {
	tracker, load := justFitted(b)
	saved, err := tracker.MarshalBinary()
	require.NoError(b, err)
	restore := func() *forecast.Tracker {
		restored, err := forecast.NewTracker(forecast.Options{Step: load.Step}, historyOf(load))
		require.NoError(b, err)
		require.NoError(b, restored.UnmarshalBinary(saved))
		require.NoError(b, restored.Observe(series.Series{Start: tracker.Through().Add(4 * time.Hour)}))
		return restored
	}
	for b.Loop() {
		restore()
	}
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // the second empties the pools
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	before, fleet := heap(), make([]*forecast.Tracker, 200)
	for i := range fleet {
		fleet[i] = restore()
	}
	b.ReportMetric((heap()-before)/float64(len(fleet))/1000, "kB/tracker")
	b.ReportMetric(float64(len(saved))/1000, "kB/saved")
	runtime.KeepAlive([]any{fleet, tracker, load})
}
