package history

import (
	"context"
	"sync"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/feed"
)

// A query is a feed that some of the chosen workloads use. A fleet's is read once, for all its
// members. Any other is read on each call, so that memory does not grow with the workloads.
type query struct {
	config.Feed
	source  *feed.Source
	options feed.Options
	note    func(string)

	once  sync.Once
	fleet *feed.Reading
	err   error
}

func (q *query) read(ctx context.Context) (*feed.Reading, error) {
	if q.Query.By == "" {
		return feed.Read(ctx, q.source, q.Feed, q.options)
	}
	q.once.Do(func() { q.fleet, q.err = feed.Read(ctx, q.source, q.Feed, q.options) })
	return q.fleet, q.err
}

// members lists the label values of a fleet. Where there are none, it says why.
func (q *query) members(ctx context.Context) ([]string, error) {
	reading, err := q.read(ctx)
	if err != nil {
		return nil, err
	}
	return reading.Names()
}

func (q *query) load(ctx context.Context, member string) (series.Series, error) {
	reading, err := q.read(ctx)
	if err != nil {
		return series.Series{}, err
	}
	load, err := reading.Load(member)
	if err == nil {
		for _, remark := range reading.Remarks(member) {
			q.note(remark)
		}
	}
	return load, err
}

func (q *query) close() error {
	if q.fleet == nil {
		return nil
	}
	return q.fleet.Close()
}
