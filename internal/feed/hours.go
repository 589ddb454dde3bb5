package feed

import (
	"time"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/internal/store"
	"github.com/floorcast/floorcast/schedule/demand"
)

// Load is a [store.Retention.Load] for the feeds that are followed.
func (s *Set) Load(k store.Key, from, to time.Time) (series.Series, error) {
	if f := s.Feed(k.Feed); f != nil {
		return f.History(k.Member, from, to)
	}
	return series.Series{}, nil
}

// ReadHours returns the hourly means of a series from before the retention, for a forecast of months.
func ReadHours(stored Stored, k store.Key, now time.Time) (series.Series, error) {
	means, err := stored.Read(store.Mean.Of(k), now.Add(-store.HoursKept), now)
	if len(means.Values) == 0 {
		return means, err
	}
	return demand.WithoutOutliers(means), nil
}

// copyHours queues the summaries of c for the hours in which the member has none of its own.
func (r *fetch) copyHours(c *former) error {
	if !r.followed {
		return nil
	}
	for _, u := range store.Summaries() {
		own := u.Of(r.key(c.Member))
		theirs, err := r.buffer.Read(u.Of(c.Key), time.Time{}, r.now)
		if err != nil || len(theirs.Values) == 0 {
			return err
		}
		ours, err := r.buffer.Read(own, theirs.Start, theirs.End())
		if err != nil {
			return err
		}
		theirs.Fill(ours)
		r.buffer.Add(store.Samples{Feed: own.Feed, Step: time.Hour, Range: series.Range{From: theirs.Start, To: theirs.End()}, Members: map[string]series.Series{c.Member: theirs}})
	}
	return nil
}
