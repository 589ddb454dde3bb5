package ingest

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/floorcast/floorcast/forecast/series"
)

const (
	shortSteps   = 120       // a span up to this long is one request; a longer one is a backfill
	probeSteps   = 10        // the newest steps, read before a backfill to count its series
	firstSteps   = 1440      // a backfill's first chunk, if the series are few
	mostSteps    = 9000      // Prometheus refuses over 11,000, and a source may add steps of its own
	chunkSamples = 1_000_000 // series × steps: about 30 MB of JSON
	chunkTries   = 3
)

// Scan reads q over [from, to), both rounded down to the step, and calls each with one batch after
// another, oldest first and without holes. A span of up to 120 steps is one request. A longer one
// comes in chunks that are sized by the number of series and by how well the source copes.
//
// An error from each ends the scan and is returned as it is. Batches before a failure are whole.
func (r *Reader) Scan(ctx context.Context, q Query, from, to time.Time, each func(Batch) error) error {
	if q.Step < time.Second || q.Step%time.Second != 0 {
		return Errorf(ErrBadQuery, "the step is %s", q.Step).WithRemedy("use a whole number of seconds").from(r.name)
	}
	from, to = series.Align(from, q.Step), series.Align(to, q.Step)
	s := scan{reader: r, query: q, to: to, steps: firstSteps, ceiling: mostSteps, backfill: to.Sub(from) > shortSteps*q.Step}
	if s.backfill {
		if err := s.probe(ctx); err != nil {
			return r.conclude(q, err)
		}
	}
	for from.Before(to) {
		batch, err := s.next(ctx, from)
		if err := r.conclude(q, err); err != nil {
			return err
		}
		if err := each(batch); err != nil {
			return err
		}
		from = batch.To
	}
	if !s.found && s.unusable != nil {
		return s.unusable.from(r.name)
	}
	return nil
}

type scan struct {
	reader   *Reader
	query    Query
	to       time.Time
	backfill bool

	steps   int // of the next chunk
	ceiling int // the longest chunk that has not proved too much

	found    bool   // some batch had a member
	unusable *Error // why some series of a fleet belonged to no member
}

// probe sizes the first chunk by the newest samples. The oldest would not do: they often lie
// before the source's retention, where every query looks small.
func (s *scan) probe(ctx context.Context) error {
	got, err := s.read(ctx, series.Range{From: s.to.Add(-probeSteps * s.query.Step), To: s.to})
	if errors.Is(err, ErrTooLarge) {
		s.steps, s.ceiling = probeSteps/2, probeSteps/2
		return nil
	}
	if err != nil {
		return err
	}
	s.fit(len(got.Series))
	_, err = group(s.query, got.Series)
	return err
}

// fit shortens the chunks to suit count series.
func (s *scan) fit(count int) {
	s.ceiling = min(s.ceiling, chunkSamples/max(1, count))
	s.steps = max(1, min(s.steps, s.ceiling))
}

// next reads the chunk that starts at from, halving it until the source can answer.
func (s *scan) next(ctx context.Context, from time.Time) (Batch, error) {
	for {
		steps := min(s.steps, int(s.to.Sub(from)/s.query.Step))
		span := series.Range{From: from, To: from.Add(time.Duration(steps) * s.query.Step)}
		got, err := s.retry(ctx, span)
		if _, refused := errors.AsType[refusal](err); !refused && tooMuch(err, steps) {
			s.steps, s.ceiling = steps/2, steps/2
			continue
		}
		if err != nil {
			return Batch{}, err
		}
		s.adapt(got)
		return s.batch(span, got.Result)
	}
}

func tooMuch(err error, steps int) bool {
	return errors.Is(err, ErrTooLarge) && steps > 1 || errors.Is(err, ErrTimeout) && steps > shortSteps
}

// adapt sizes the next chunk. The time taken matters too, since one total may sum a great many
// series on the server. An empty chunk says nothing of that.
func (s *scan) adapt(got reply) {
	switch timeout := s.reader.limits.Timeout; {
	case got.took > timeout/4:
		s.steps = max(min(s.steps, probeSteps), s.steps/2)
	case got.took < timeout/16 && len(got.Series) > 0:
		s.steps *= 2
	}
	s.fit(len(got.Series))
}

// retry carries a backfill over a passing fault. A short read waits for its caller's next cycle.
func (s *scan) retry(ctx context.Context, span series.Range) (reply, error) {
	if !s.backfill {
		return s.read(ctx, span)
	}
	return backoff.Retry(ctx, func() (reply, error) {
		got, err := s.read(ctx, span)
		if err == nil || errors.Is(err, ErrUnreachable) || errors.Is(err, ErrOverloaded) || errors.Is(err, ErrBadReply) {
			return got, err
		}
		return got, backoff.Permanent(err)
	}, backoff.WithMaxTries(chunkTries))
}

func (s *scan) read(ctx context.Context, span series.Range) (reply, error) {
	return s.reader.request(ctx, s.query, s.backfill, func(ctx context.Context) (Result, error) {
		return s.reader.source.Read(ctx, s.query.Text, span.From, span.To, s.query.Step)
	})
}

func (s *scan) batch(span series.Range, result Result) (Batch, error) {
	g, err := group(s.query, result.Series)
	if err != nil {
		return Batch{}, err
	}
	s.found = s.found || len(g.members) > 0
	b := Batch{Range: span, Members: g.members, Warnings: result.Warnings, source: s.reader.name, faults: g.faults}
	if g.unusable != nil {
		s.unusable = g.unusable
		b.Warnings = append(b.Warnings, g.unusable.Error())
	}
	if s.query.EmptyIsZero {
		s.reader.fillZeros(s.query, b)
	}
	b.clean(s.query)
	return b, nil
}
