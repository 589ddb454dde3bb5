package feed

import (
	"math"
	"slices"
	"time"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/ingest"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/store"
)

// A metric that is reported every 5 minutes and read by the minute has its whole sum in one sample
// of five. The store keeps such samples as they came, and they are spread whenever they are read.

const (
	// rhythmGaps is how many gaps between samples, on one side of a sample, show its period.
	rhythmGaps = 8
	// longestPeriod is the longest that is looked for.
	longestPeriod = time.Hour
	// rhythmSpan holds rhythmGaps of the longest period, and some that were missed.
	rhythmSpan = 12 * time.Hour
	// basicPeriod is that of AWS's basic monitoring. It is the only one looked for under
	// empty_is_zero, where load with zeros between is more likely a job that runs on a schedule.
	basicPeriod = 5 * time.Minute
)

// history returns a member's kept samples in [from, to), as load.
func history(b *Buffer, sums bool, spec config.Feed, member string, from, to time.Time) (series.Series, error) {
	k := store.Key{Feed: spec.ID, Member: member}
	if !sums {
		return b.Read(k, from, to)
	}
	kept, err := b.Read(k, from.Add(-rhythmSpan), to.Add(rhythmSpan))
	if err != nil {
		return series.Series{}, err
	}
	load, _ := spread(kept, spec.Query, to)
	return load.Slice(from, to).Trim(), nil
}

// spread shares each sum that stands for several steps among them, from its own stamp on, as
// CloudWatch stamps a period with its start. At a step of 1m, 50 _ _ _ _ 60 _ _ _ _ becomes five
// times 10 and five times 12. The result may be longer than s, but not past end, and shares its
// memory if nothing was spread. The period is that of the newest sum, or 0 if it has one step.
func spread(s series.Series, q ingest.Query, end time.Time) (load series.Series, period time.Duration) {
	at := make([]int, 0, len(s.Values))
	for i, v := range s.Values {
		if v > 0 || v == 0 && !q.EmptyIsZero {
			at = append(at, i)
		}
	}
	load, own := s, false
	for n, i := range at {
		next := math.MaxInt
		if n+1 < len(at) {
			next = at[n+1] - i
		}
		if period = 0; next == 1 {
			continue
		}
		steps, ok := rhythm(at[max(0, n-rhythmGaps):n+1], q)
		if !ok {
			steps, ok = rhythm(at[n:min(len(at), n+rhythmGaps+1)], q)
		}
		if !ok {
			continue
		}
		if !own {
			load, own = series.Missing(s.Start, series.Later(s.End(), series.Earlier(end, s.End().Add(longestPeriod))), s.Step), true
			load.Fill(s)
		}
		covered := int(math.Round(steps))
		if period = time.Duration(covered) * s.Step; next <= covered+1 { // the next may come a step early or late
			covered = next
		}
		for j := i; j < min(i+covered, len(load.Values)); j++ {
			load.Values[j] = store.Round(s.Values[i] / steps)
		}
	}
	return load, period
}

// rhythm returns the mean number of steps between samples at the given indexes, if no two are
// neighbours and most are about equally far apart. A longer gap is a report that was missed.
func rhythm(at []int, q ingest.Query) (steps float64, ok bool) {
	if len(at) <= rhythmGaps {
		return 0, false
	}
	var gaps [rhythmGaps]int
	for i := range gaps {
		gaps[i] = at[i+1] - at[i]
	}
	shortest, usual, sum := slices.Min(gaps[:]), 0, 0
	for _, gap := range gaps {
		if gap < 2*shortest {
			usual, sum = usual+1, sum+gap
		}
	}
	steps = float64(sum) / float64(usual)
	period := time.Duration(steps * float64(q.Step))
	return steps, shortest > 1 && 4*usual >= 3*rhythmGaps && period <= longestPeriod && (!q.EmptyIsZero || period == basicPeriod)
}
