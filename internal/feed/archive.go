package feed

import (
	"sync"
	"time"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/store"
)

// An Archive is stored history, with an index in which a query that was edited finds what it had
// before. It is safe for concurrent use.
type Archive struct {
	Stored
	index func() (map[seriesKind][]*former, error)
}

// A seriesKind is what the series of two queries must share to be the same load.
type seriesKind struct {
	step   time.Duration
	member string
}

// A former is a stored series that a feed may take over.
type former struct {
	store.Key
	store.MemberInfo
	lastDay func() (series.Series, error) // its hourly means, by which most are ruled out
}

// NewArchive returns an archive of the feeds that are stored when it is first searched.
func NewArchive(stored Stored) *Archive { return newArchive(stored, stored.Feeds) }

func newArchive(stored Stored, list func() ([]string, error)) *Archive {
	return &Archive{Stored: stored, index: sync.OnceValues(func() (map[seriesKind][]*former, error) {
		ids, err := list()
		if err != nil {
			return nil, err
		}
		index := map[seriesKind][]*former{}
		for _, id := range ids {
			if !config.IsFeedID(id) {
				continue
			}
			info, err := stored.Feed(id)
			if err != nil {
				return nil, err
			}
			for name, known := range info.Members {
				k, kind := store.Key{Feed: id, Member: name}, seriesKind{info.Step, name}
				end := series.Align(known.Last, time.Hour)
				index[kind] = append(index[kind], &former{k, known, sync.OnceValues(func() (series.Series, error) {
					load, err := stored.Read(k, end.Add(-day), end)
					return load.Means(series.Range{From: end.Add(-day), To: end}, time.Hour), err
				})})
			}
		}
		return index, nil
	})}
}
