package feed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/ingest"
	"github.com/floorcast/floorcast/ingest/file"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/store"
)

// Options say what a command wants of a feed.
type Options struct {
	Archive *Archive      // nil for no store; it is never written
	Span    time.Duration // how far back to read
	// Earlier is how much more, from before Span, is taken from the store alone.
	Earlier time.Duration
	Now     time.Time
	Only    string // if set, the one member of a fleet whose samples are wanted
	// MostSamples, if set, shortens Span for a large fleet to about that many samples, which then
	// stay in memory. Otherwise a large fleet waits in a temporary folder.
	MostSamples int
	// Unrounded leaves what stays in memory as the source gave it. Rounded as in the store, an old
	// counter's rise may not show.
	Unrounded bool
}

// A Reading is one fetch of a feed: what the store has, and the rest from the source.
type Reading struct {
	*Snapshot
	Range series.Range // what was asked for, up to the end of the final samples
	Cut   bool         // Range is shorter than was wanted, since the fleet is large

	stored store.FeedInfo
}

// leastSpan is read however large the fleet, so that a forecast can be made.
const leastSpan = forecast.MinHistory + 2*time.Hour

var errTooMany = errors.New("too many members for this span")

// Read fetches a feed once. A failure of the source is not its error but the reading's, since what
// is stored may still serve. The reading of a fleet must be closed, unless it stays in memory.
func Read(ctx context.Context, source *Source, spec config.Feed, o Options) (*Reading, error) {
	step, settle := spec.Query.Step, source.Settle(spec.Query)
	if steps := o.Span / step; steps > file.MaxSteps {
		return nil, fmt.Errorf("%d steps of %v are over the limit of %d; use less history or a longer step", steps, step, file.MaxSteps)
	}
	spill := spillCells
	if spec.Query.By == "" || o.Only != "" || o.MostSamples > 0 {
		spill = math.MaxInt
	}
	var stored Stored
	if o.Archive != nil {
		stored = o.Archive
	}
	for span := o.Span; ; {
		f, err := newFeed(spec, newScratch(stored, spill), false, o.Now)
		if err != nil {
			return nil, err
		}
		f.unrounded = o.Unrounded
		f.terms.Store(&terms{source: source, settle: settle, window: span, earlier: min(o.Earlier/step, file.MaxSteps-span/step) * step, archive: o.Archive})
		to := series.Align(o.Now.Add(-settle), step)
		r := &Reading{Range: series.Range{From: series.Align(to.Add(-span), step), To: to}, Cut: span < o.Span}
		if r.stored, err = f.buffer.describe(spec.ID); err != nil {
			return nil, err
		}
		seen := map[string]bool{}
		f.fetch(ctx, o.Now, func(b ingest.Batch) error {
			if o.Only != "" {
				maps.DeleteFunc(b.Members, func(name string, _ series.Series) bool { return name != o.Only })
			}
			if o.MostSamples == 0 || spec.Query.By == "" {
				return nil
			}
			for name := range b.Members {
				seen[name] = true
			}
			if fits := max(leastSpan, time.Duration(o.MostSamples/max(1, len(seen)))*step); span > fits+fits/4 {
				span = fits
				return errTooMany
			}
			return nil
		})
		r.Snapshot = f.Snapshot()
		if err := cmp.Or(ctx.Err(), f.buffer.Err()); err != nil {
			return nil, errors.Join(err, r.Close())
		}
		if !errors.Is(r.Err, errTooMany) {
			return r, nil
		}
	}
}

// Close removes what the reading has put in a temporary folder.
func (r *Reading) Close() error { return r.feed.buffer.discard() }

// Names lists, in order, the members that have samples in the range and are not fleeting or, if
// none is left, all. Where there are none, it says why.
func (r *Reading) Names() ([]string, error) {
	var inRange, all []string
	for name, m := range r.members {
		if all = append(all, name); !m.last.Before(r.Range.From) && !r.Fleeting(name) {
			inRange = append(inRange, name)
		}
	}
	if len(all) == 0 {
		for _, fault := range r.faults {
			return nil, fault // any will do: all have samples that cannot be used
		}
		return nil, r.Fault("")
	}
	if len(inRange) == 0 {
		inRange = all
	}
	slices.Sort(inRange)
	return inRange, nil
}

// Load returns the final samples of one member, from its first to its last. Where all are older
// than the range, it returns as long a span of the newest.
func (r *Reading) Load(name string) (series.Series, error) {
	f, m := r.feed, r.member(name)
	if _, isStored := r.stored.Members[name]; r.Err != nil && !isStored {
		return series.Series{}, r.Err // a history that breaks off would pass for a whole one
	}
	to := r.Range.To.Add(-m.lag)
	from := r.Range.From
	if r.ended(m) {
		to = m.last.Add(f.Query.Step)
		from = to.Add(r.Range.From.Sub(r.Range.To))
	}
	if m.first.Before(from) {
		from = series.Later(m.first, from.Add(-f.terms.Load().earlier))
	}
	load, err := f.History(name, from, to)
	if load = load.Trim(); err == nil && len(load.Values) == 0 {
		young := fmt.Errorf("source %q: %w: no sample is final yet; try again in %v", f.Source, ingest.ErrEmpty, r.Member(name).Settle+f.Query.Step)
		err = cmp.Or(r.Fault(name), young)
	}
	return load, err
}

func (r *Reading) ended(m *member) bool { return !m.last.IsZero() && m.last.Before(r.Range.From) }

// Remarks returns what a person should know of the history that [Reading.Load] gives.
func (r *Reading) Remarks(name string) (remarks []string) {
	f := r.feed
	for _, note := range slices.Concat(r.Warnings, r.Notes(name)) {
		remarks = append(remarks, fmt.Sprintf("source %q: %s", f.Source, note))
	}
	if r.Err != nil {
		remarks = append(remarks, fmt.Sprintf("using the stored history without what is newer: %v", r.Err))
	}
	if m := r.member(name); r.ended(m) {
		remarks = append(remarks, fmt.Sprintf("source %q has nothing recent, so the history ends at %s", f.Source, m.last.Add(f.Query.Step).Format(time.RFC3339)))
	}
	return remarks
}

// ReadStored returns a member's samples in [from, to) from the store alone.
func ReadStored(stored Stored, source config.Source, spec config.Feed, member string, from, to time.Time) (series.Series, error) {
	return history(newScratch(stored, 0), (&Source{config: source}).sums(spec.Query), spec, member, from, to)
}
