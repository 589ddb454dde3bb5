package check

import (
	"math"
	"slices"
	"time"

	"github.com/floorcast/floorcast/forecast/series"
)

const day = 24 * time.Hour

func measured(s series.Series) time.Duration { return time.Duration(s.Measured()) * s.Step }

// gaps returns the length in steps of each gap between the samples of s.
func gaps(s series.Series) (lengths []int) {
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

// cadence returns the time between the samples of the last day, if they come regularly with gaps between them.
func cadence(s series.Series) (time.Duration, bool) {
	s = s.Slice(s.End().Add(-day), s.End())
	lengths := gaps(s)
	if len(lengths) < 10 {
		return 0, false
	}
	slices.Sort(lengths)
	usual := lengths[len(lengths)/2]
	regular := len(slices.DeleteFunc(lengths, func(n int) bool { return n != usual }))
	return time.Duration(usual+1) * s.Step, 10*regular >= 9*(s.Measured()-1)
}

// levels returns the median and the 99th percentile of the last week of s, which ends with a sample.
func levels(s series.Series) (typical, peak float64) {
	values := slices.DeleteFunc(slices.Clone(s.Slice(s.End().Add(-7*day), s.End()).Values), math.IsNaN)
	slices.Sort(values)
	return values[len(values)/2], values[len(values)*99/100]
}
