package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/ingest"
	"github.com/floorcast/floorcast/ingest/file"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/store"
)

// A feed reads the history of one query: what the store has, and the rest from the source.
type feed struct {
	config.Feed
	span     series.Range // ends with the last final sample
	settle   time.Duration
	stored   store.History // nil without a store
	reader   *ingest.Reader
	unusable error // why there is no reader
	note     func(string)

	once    sync.Once
	fault   error // of prepare
	info    store.FeedInfo
	missing error // why the source gave a fleet nothing, or not all
	// A fleet's answer waits in a store of its own, so that only one member is in memory at a time.
	spool    *store.Store
	spoolDir string
}

// prepare asks the store what it has and, for a fleet, the source for the rest. It does so once.
func (f *feed) prepare(ctx context.Context) error {
	f.once.Do(func() {
		if steps := f.span.To.Sub(f.span.From) / f.Query.Step; steps > file.MaxSteps {
			f.fault = fmt.Errorf("%d steps of %v are over the limit of %d; use less history or a longer step", steps, f.Query.Step, file.MaxSteps)
			return
		}
		if f.stored != nil {
			if f.info, f.fault = f.stored.Feed(f.ID); f.fault != nil {
				return
			}
		}
		if f.Query.By != "" {
			f.fault = f.fillSpool(ctx)
		}
	})
	return f.fault
}

func (f *feed) fillSpool(ctx context.Context) (err error) {
	if f.spoolDir, err = os.MkdirTemp("", "floorcast-"); err != nil {
		return fmt.Errorf("make room for the fleet's history: %w; set TMPDIR to a writable folder", err)
	}
	if f.spool, err = store.Open(f.spoolDir); err != nil {
		return err
	}
	f.missing = f.scan(ctx, func(b ingest.Batch) error {
		return f.spool.Commit(store.Commit{Samples: []store.Samples{{Feed: f.ID, Step: f.Query.Step, Range: b.Range, Members: b.Members}}})
	})
	return nil
}

func (f *feed) close() error {
	var err error
	if f.spool != nil {
		err = f.spool.Close()
	}
	return errors.Join(err, os.RemoveAll(f.spoolDir))
}

// scan reads the parts of the span that the service has not stored.
func (f *feed) scan(ctx context.Context, each func(ingest.Batch) error) error {
	if f.unusable != nil {
		return f.unusable
	}
	parts := []series.Range{f.span}
	if f.info.Through.After(f.span.From) && f.info.From.Before(f.span.To) {
		parts = []series.Range{{From: f.span.From, To: f.info.From}, {From: f.info.Through, To: f.span.To}}
	}
	for member, known := range f.info.Members {
		f.reader.Remember(f.Query, member, series.Range{From: known.First, To: known.Last})
	}
	for _, part := range parts {
		if !part.From.Before(part.To) {
			continue
		}
		err := f.reader.Scan(ctx, f.Query, part.From, part.To, func(b ingest.Batch) error {
			for _, warning := range b.Warnings {
				f.note(fmt.Sprintf("source %q: %s", f.Source, warning))
			}
			return each(b)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// members lists the label values of a fleet. Where there are none, it says why.
func (f *feed) members(ctx context.Context) ([]string, error) {
	if err := f.prepare(ctx); err != nil {
		return nil, err
	}
	fetched, err := f.spool.Feed(f.ID)
	if err != nil {
		return nil, err
	}
	values := slices.Collect(maps.Keys(fetched.Members))
	for value, known := range f.info.Members {
		if !known.Last.Before(f.span.From) || len(fetched.Members) == 0 {
			values = append(values, value)
		}
	}
	if len(values) == 0 {
		return nil, cmp.Or(f.missing, f.emptyError())
	}
	return values, nil
}

func (f *feed) emptyError() error {
	return fmt.Errorf("source %q: %w since %s; check the query and its labels", f.Source, ingest.ErrEmpty, f.span.From.Format(time.RFC3339))
}

// load returns the history of one member.
func (f *feed) load(ctx context.Context, member string) (series.Series, error) {
	if err := f.prepare(ctx); err != nil {
		return series.Series{}, err
	}
	load := series.Missing(f.span.From, f.span.To, f.Query.Step)
	empty, failure := f.fetch(ctx, member, load)
	if err := ctx.Err(); err != nil {
		return series.Series{}, err
	}
	known, isStored := f.info.Members[member]
	switch {
	case failure != nil && !isStored:
		return series.Series{}, failure // a history that breaks off would pass for a whole one
	case failure != nil:
		f.note(fmt.Sprintf("using the stored history without what is newer: %v", failure))
	}
	if isStored {
		if load.Measured() == 0 && known.Last.Before(f.span.From) {
			end := known.Last.Add(f.Query.Step)
			load = series.Missing(end.Add(f.span.From.Sub(f.span.To)), end, f.Query.Step)
			f.note(fmt.Sprintf("source %q has nothing recent, so the history ends at %s", f.Source, end.Format(time.RFC3339)))
		}
		kept, err := f.stored.Read(store.Key{Feed: f.ID, Member: member}, load.Start, load.End())
		if err != nil {
			return series.Series{}, err
		}
		load.Fill(kept)
	}
	if load = load.Trim(); len(load.Values) == 0 {
		return load, cmp.Or(failure, empty, f.emptyError())
	}
	return load, nil
}

// fetch fills load from the source, rounded as the service rounds it. It returns the reason for the
// newest span without samples, and apart from that a failure to read.
func (f *feed) fetch(ctx context.Context, member string, load series.Series) (empty, failure error) {
	if f.spool != nil {
		fetched, err := f.spool.Read(store.Key{Feed: f.ID, Member: member}, f.span.From, f.span.To)
		load.Fill(fetched)
		return nil, cmp.Or(err, f.missing)
	}
	failure = f.scan(ctx, func(b ingest.Batch) error {
		load.Fill(b.Members[member])
		if why := b.Missing(member); why != nil && (empty == nil || !errors.Is(why, ingest.ErrEmpty)) {
			empty = why
		}
		return nil
	})
	for i, v := range load.Values {
		load.Values[i] = store.Round(v)
	}
	return empty, failure
}
