package series

import (
	"math"
	"time"
)

// MeasuredTime returns the time that the samples of s cover, without the gaps.
func (s Series) MeasuredTime() time.Duration { return time.Duration(s.Measured()) * s.Step }

// Tail returns the last d of s. It shares the memory of s.
func (s Series) Tail(d time.Duration) Series { return s.Slice(s.End().Add(-d), s.End()) }

// Gaps returns the length in steps of each gap between the samples of s.
func (s Series) Gaps() (lengths []int) {
	run := 0
	for _, v := range s.Trim().Values {
		if math.IsNaN(v) {
			run++
		} else if run > 0 {
			lengths, run = append(lengths, run), 0
		}
	}
	return lengths
}

// Mean returns the mean of the values that are not NaN, or NaN if there are none.
func Mean(values []float64) float64 {
	var sum, n float64
	for _, v := range values {
		if !math.IsNaN(v) {
			sum, n = sum+v, n+1
		}
	}
	return sum / n
}

// Highest returns the largest of the values that are not NaN, or 0 if none is above that.
func Highest(values []float64) (top float64) {
	for _, v := range values {
		if v > top {
			top = v
		}
	}
	return top
}
