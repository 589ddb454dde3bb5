package longrange

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// The statistics here pass over NaN, and give NaN where nothing else is left.

func measured(values []float64) []float64 { return slices.DeleteFunc(slices.Clone(values), math.IsNaN) }

func orZero(v float64) float64 {
	if math.IsNaN(v) {
		return 0
	}
	return v
}

// trimmedMean returns the mean of the values without so many of the lowest and of the highest.
func trimmedMean(values []float64, trim func(n int) int) float64 {
	values = measured(values)
	slices.Sort(values)
	cut := max(0, trim(len(values)))
	return stat.Mean(values[cut:len(values)-cut], nil)
}

func median(values []float64) float64 {
	return trimmedMean(values, func(n int) int { return (n - 1) / 2 })
}

// middleMean is the mean of the middle half.
func middleMean(values []float64) float64 {
	return trimmedMean(values, func(n int) int { return n / 4 })
}

// spread estimates the standard deviation of values around 0 from their median size.
func spread(values []float64) float64 {
	sizes := make([]float64, len(values))
	for i, v := range values {
		sizes[i] = math.Abs(v)
	}
	return 1.4826 * median(sizes)
}

func rollingMedian(values []float64, width int) []float64 {
	out := make([]float64, len(values))
	for i := range out {
		out[i] = median(values[max(0, i-width/2):min(len(values), i+width/2+1)])
	}
	return out
}

// weeklyMedians returns the median of each seven days, of which the last seven end with values.
func weeklyMedians(values []float64) (weeks []float64) {
	for days := range slices.Chunk(values[len(values)%7:], 7) {
		weeks = append(weeks, median(days))
	}
	return weeks
}

// theilSen returns the median of the slopes between all pairs of values.
func theilSen(values []float64) float64 {
	var slopes []float64
	for i := range values {
		for k := range i {
			slopes = append(slopes, (values[i]-values[k])/float64(i-k))
		}
	}
	return median(slopes)
}
