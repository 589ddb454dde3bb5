package check

import (
	"math"
	"slices"
	"time"

	"github.com/floorcast/floorcast/forecast/series"
)

const day = 24 * time.Hour

func measured(s series.Series) time.Duration { return time.Duration(s.Measured()) * s.Step }

// onlyRises reports whether s behaves as a counter does. One fall in 20 changes allows for restarts.
func onlyRises(s series.Series) bool {
	rises, falls, last := 0, 0, math.NaN()
	for _, v := range s.Values {
		switch {
		case math.IsNaN(v):
			continue
		case v > last:
			rises++
		case v < last:
			falls++
		}
		last = v
	}
	return rises >= 10 && rises >= 19*falls
}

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

// IsCounter reports whether s has only risen for so long that it must be a raw counter: a morning's ramp rises too.
func IsCounter(s series.Series) bool { return onlyRises(s) && measured(s) >= day*3/4 }
