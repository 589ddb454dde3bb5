package evaluate

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/floorcast/floorcast/evaluate/simulate"
	"github.com/floorcast/floorcast/forecast/series"
)

// chartPoints is about as many as a chart's width can show.
const chartPoints = 700

// thinned returns a copy of s with at most chartPoints steps, each reduced from several.
func thinned(s series.Series, reduce func([]float64) float64) series.Series {
	n := max(1, (len(s.Values)+chartPoints-1)/chartPoints)
	thin := series.Series{Start: s.Start, Step: s.Step * time.Duration(n)}
	for chunk := range slices.Chunk(s.Values, n) {
		thin.Values = append(thin.Values, reduce(chunk))
	}
	return thin
}

func (s *scorer) chart() Band {
	return Band{
		Load: thinned(s.load, series.Mean), Low: thinned(s.band[p10], series.Mean),
		Median: thinned(s.band[p50], series.Mean), High: thinned(s.band[p99], series.Mean),
	}
}

// misses returns the five steps, three hours apart, in which load was farthest above its p99.
func (s *scorer) misses(loc *time.Location) []Miss {
	var all []Miss
	for i, load := range s.load.Values {
		if high := s.band[p99].Values[i]; load > high*(1+simulate.Slack) {
			all = append(all, Miss{At: s.load.Time(i).In(loc), Load: load, Forecast: s.band[p50].Values[i], High: high})
		}
	}
	slices.SortStableFunc(all, func(a, b Miss) int { return cmp.Compare(b.Load-b.High, a.Load-a.High) })
	worst := []Miss{}
	for _, m := range all {
		if len(worst) < 5 && !slices.ContainsFunc(worst, func(w Miss) bool { return w.At.Sub(m.At).Abs() < 3*time.Hour }) {
			worst = append(worst, m)
		}
	}
	return worst
}

// byHourOfWeek returns the mean of s, times scale, in each local hour of the week.
func byHourOfWeek(s series.Series, scale float64, loc *time.Location) WeekGrid {
	mean := weekMean{loc: loc}
	for i, v := range s.Values {
		for within := time.Duration(0); within < s.Step && !math.IsNaN(v); within += time.Hour {
			mean.add(s.Time(i).Add(within), v*scale)
		}
	}
	return mean.grid()
}

// course returns the simulator's latest run.
func (s *search) course() Course {
	return Course{
		Ready: s.SeriesOf(func(i int) float64 { return float64(s.Ready[i]) }),
		Short: s.SeriesOf(func(i int) float64 {
			if s.Short(i) {
				return 1
			}
			return 0 * s.Total[i] // NaN in a gap
		}),
	}
}

// thinned returns the part of t in [from, to), thinned for a chart.
func (t Timeline) thinned(from, to time.Time) Timeline {
	mean := func(s series.Series) series.Series { return thinned(s.Slice(from, to), series.Mean) }
	course := func(c Course) Course { return Course{mean(c.Ready), thinned(c.Short.Slice(from, to), series.Highest)} }
	return Timeline{mean(t.Demand), mean(t.Floor), course(t.Reactive), course(t.Floors), mean(t.Real)}
}

// closeUp returns the two hours around the start of the shortage in which the autoscaler alone
// lacked most in all, or nothing.
func (t Timeline) closeUp() Timeline {
	var worst, lacked float64
	began, worstBegan := 0, -1
	for i, short := range t.Reactive.Short.Values {
		if short != 1 {
			lacked, began = 0, i+1
			continue
		}
		if lacked += max(simulate.Slack, t.Demand.Values[i]-t.Reactive.Ready.Values[i]); lacked > worst {
			worst, worstBegan = lacked, began
		}
	}
	if worstBegan < 0 {
		return Timeline{}
	}
	at := t.Demand.Time(worstBegan)
	return t.thinned(at.Add(-time.Hour), at.Add(time.Hour))
}

// compareWithReal returns nil if no real count falls in the period.
func compareWithReal(counted series.Series, simulated []int) *Reality {
	var sum Reality
	for i, v := range counted.Values {
		if s := float64(simulated[i]); !math.IsNaN(v) {
			sum = Reality{sum.Real + v, sum.Simulated + s, sum.MAE + math.Abs(s-v)}
		}
	}
	n := float64(counted.Measured())
	if n == 0 {
		return nil
	}
	return &Reality{sum.Real / n, sum.Simulated / n, sum.MAE / n}
}
