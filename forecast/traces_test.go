package forecast

import (
	"flag"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/ingest/file"
)

var traces = flag.String("traces", "", "a `pattern` of CSV files, for the benchmarks on real load")

func readTraces(b *testing.B) (all []series.Series) {
	if *traces == "" {
		b.Skip("real traces are not part of the repository: name some with -traces")
	}
	paths, err := filepath.Glob(*traces)
	require.NoError(b, err)
	require.NotEmpty(b, paths)
	for _, path := range paths {
		f, err := os.Open(path)
		require.NoError(b, err)
		table, err := file.Read(f, file.Options{})
		require.NoError(b, err)
		require.NoError(b, f.Close())
		for _, named := range table.Series {
			all = append(all, named.Series)
		}
	}
	return all
}

// BenchmarkTraces times a fit and a 24-hour forecast of each series, as floorcast forecast makes them.
func BenchmarkTraces(b *testing.B) {
	all := readTraces(b)
	var f Forecast
	for b.Loop() {
		for _, s := range all {
			tracker, err := Fit(Options{Reach: day}, s)
			require.NoError(b, err)
			require.NoError(b, tracker.Forecast(&f, Request{From: s.End(), Steps: int(day / s.Step), Quantiles: []float64{0.5, 0.9, 0.99}}))
		}
	}
	b.ReportMetric(b.Elapsed().Seconds()*1000/float64(b.N*len(all)), "ms/series")
}

// BenchmarkHoltWintersMAPE fits the first 8 weeks of a trace that has no gaps or zeros. With those
// parameters, it scores a forecast of every step up to a day ahead from each later sample.
func BenchmarkHoltWintersMAPE(b *testing.B) {
	s := readTraces(b)[0]
	g := gridThrough(s.Start, s.Step)
	from, fitted := g.index(s.Start), g.steps(56*day)
	require.Greater(b, len(s.Values), fitted+g.steps(day))
	sums := make([]float64, g.steps(day))
	for b.Loop() {
		clear(sums)
		f := newFit(new(scratch), &Options{Model: HoltWinters}, g, samples{from, s.Values[:fitted], s.Values[:fitted]}, from+len(s.Values), g.steps(RefitPeriod), nil)
		for i := fitted; i < len(s.Values); i++ {
			for h, y := range s.Values[i:min(i+len(sums), len(s.Values))] {
				miss := f.Unit.load(f.expect(&f.knots[0], &f.State, from+i+h))/y - 1
				sums[h] += 100 * math.Abs(miss) / float64(len(s.Values)-fitted-h)
			}
			f.observe(from+i, s.Values[i])
		}
	}
	var mean float64
	for _, mape := range sums {
		mean += mape / float64(len(sums))
	}
	b.ReportMetric(sums[0], "%/step-ahead")
	b.ReportMetric(sums[len(sums)-1], "%/day-ahead")
	b.ReportMetric(mean, "%/mean")
}
