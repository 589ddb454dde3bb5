package ingest

import (
	"math"
	"time"

	"github.com/floorcast/floorcast/forecast/series"
)

// OnlyRises reports whether s behaves as a counter does. One fall in 20 changes allows for restarts.
func OnlyRises(s series.Series) bool {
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

// IsCounter reports whether s has only risen for so long that it must be a raw counter: a morning's ramp rises too.
func IsCounter(s series.Series) bool {
	return OnlyRises(s) && time.Duration(s.Measured())*s.Step >= 18*time.Hour
}
