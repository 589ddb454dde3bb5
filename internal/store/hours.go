package store

import (
	"errors"
	"strings"
	"time"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/internal/boltfile"
)

// HoursKept is how long the hourly means and peaks of load are kept.
const HoursKept = 3 * 366 * 24 * time.Hour

// A Summary is one figure for each hour of load that is older than the retention. Its series are
// read and imported like any other, under [Summary.Of].
type Summary string

// The summaries.
const (
	Mean Summary = "mean"
	Peak Summary = "peak"
)

// Summaries lists them all.
func Summaries() []Summary { return []Summary{Mean, Peak} }

const summaryMark = "/hourly-"

// Of returns the key of the summary of a series.
func (u Summary) Of(k Key) Key { return Key{k.Feed + summaryMark + string(u), k.Member} }

func (f *feed) isSummary() bool { return strings.Contains(f.name, summaryMark) }

// Hours returns the summary of each hour that load reaches into. An hour with no sample is a gap.
func (u Summary) Hours(load series.Series) series.Series {
	if u == Peak {
		return load.Peaks(load.Cover(time.Hour), time.Hour)
	}
	return load.Means(load.Cover(time.Hour), time.Hour)
}

// summarizeAtOnce is how many samples one transaction sums up, unless a single series has more.
const summarizeAtOnce = 1_000_000

// summarize stores the hours of some of the series that a cut is about to shorten.
func (s *Store) summarize(cutoff int64, keep Retention) (more bool, err error) {
	due := map[*member]int64{} // until when
	var samples int64
	for _, f := range s.feeds {
		id := f.windowAt(cutoff)
		for _, m := range f.members {
			if id.summary || samples >= summarizeAtOnce {
				break
			}
			if until := id.start(); !m.measured.empty() && max(m.measured.from, m.summarized) < until {
				due[m], samples = until, samples+windowSteps+(min(until, m.measured.to)-m.measured.from)/f.step
			}
		}
	}
	b := s.newBatch()
	for m, until := range due {
		// Damaged samples are about to go, and must not hold up the rest.
		if err := b.summarize(m, until, keep); err != nil && !errors.Is(err, boltfile.ErrDamaged) {
			return false, err
		}
	}
	if len(b.committed) > 0 {
		if err := b.run(); err != nil {
			return false, err
		}
	}
	for m, until := range due {
		m.summarized = until
	}
	return samples >= summarizeAtOnce, nil
}

// summarize adds the hours of m that begin before until. One that is stored stays: it was summed up
// while all its samples were there.
func (b *batch) summarize(m *member, until int64, keep Retention) error {
	k := Key{m.feed.name, m.name}
	load, err := keep.Load(k, timeOf(m.measured.from), series.Align(timeOf(until).Add(time.Hour-1), time.Hour))
	if err != nil || len(load.Values) == 0 {
		return err
	}
	for _, u := range Summaries() {
		hours := u.Hours(load)
		stored, err := b.store.Read(u.Of(k), hours.Start, hours.End())
		if err != nil {
			return err
		}
		hours.Fill(stored)
		if err := b.merge(u.Of(k), hours); err != nil {
			return err
		}
	}
	return nil
}
