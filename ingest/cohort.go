package ingest

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats/scalar"

	"github.com/floorcast/floorcast/forecast/series"
)

// CohortSize is the fewest members of a fleet that have their history read together. The store packs
// the samples of so many at once.
const CohortSize = 256

// Names are the names from From up to, but without, To. An empty To is no limit, so the zero value
// holds every name.
type Names struct{ From, To string }

// Has reports whether name is one of n.
func (n Names) Has(name string) bool { return name >= n.From && (n.To == "" || name < n.To) }

// A Narrower is a source that can answer for a part of a fleet, at that part of the cost.
type Narrower interface {
	// Narrow returns query for the series whose label is one of names. It reports false unless that
	// spares the server the work of the others.
	Narrow(query, label string, names Names) (string, bool)
}

// A Cohort is a part of a fleet. It is a range of names and not a list, so that each member that the
// source has ever had belongs to one.
type Cohort struct {
	Names
	query Query // gives at least these members
}

// Cohorts divides the members of q whose names are from or later, as they were just before at. It
// returns a single cohort if they are few, or unless the source shows that it gives a part of them
// just what it gives the whole.
func (r *Reader) Cohorts(ctx context.Context, q Query, from string, at time.Time) ([]Cohort, error) {
	whole := []Cohort{{Names{From: from}, q}}
	narrower, ok := r.source.(Narrower)
	// Which empty steps are zeros depends on a member's earlier samples, so those must be read first.
	if !ok || q.By == "" || q.EmptyIsZero {
		return whole, nil
	}
	all, err := r.sample(ctx, whole[0], at)
	if err != nil || len(all) < 2*CohortSize {
		return whole, unlessUnsuited(err)
	}
	var cohorts []Cohort
	for _, names := range divide(slices.Sorted(maps.Keys(all)), from) {
		c := Cohort{names, q}
		if c.query.Text, ok = narrower.Narrow(q.Text, q.By, names); !ok {
			return whole, nil
		}
		cohorts = append(cohorts, c)
	}
	trial := cohorts[len(cohorts)/2]
	part, err := r.sample(ctx, trial, at)
	maps.DeleteFunc(all, func(name string, _ series.Series) bool { return !trial.Has(name) })
	if err != nil || !maps.EqualFunc(all, part, alike) {
		return whole, unlessUnsuited(err)
	}
	return cohorts, nil
}

// unlessUnsuited drops the errors which say only that the query cannot be divided.
func unlessUnsuited(err error) error {
	if errors.Is(err, ErrBadQuery) || errors.Is(err, ErrTooLarge) {
		return nil
	}
	return err
}

// divide cuts the names from from on into ranges that hold equal shares of sorted.
func divide(sorted []string, from string) (ranges []Names) {
	for i, n := 1, len(sorted)/CohortSize; i < n; i++ {
		to := sorted[i*len(sorted)/n]
		ranges, from = append(ranges, Names{from, to}), to
	}
	return append(ranges, Names{From: from})
}

// sample returns a few steps of a cohort that end at at.
func (r *Reader) sample(ctx context.Context, c Cohort, at time.Time) (map[string]series.Series, error) {
	var members map[string]series.Series
	span := series.Range{From: at.Add(-probeSteps * c.query.Step), To: at}
	err := r.ScanCohort(ctx, c, span, func(b Batch) error {
		if members = b.Members; b.From.After(span.From) {
			return Errorf(ErrTooLarge, "the fleet's members cannot be listed in one request")
		}
		return nil
	})
	return members, err
}

// alike allows for a server that adds up in another order.
func alike(a, b series.Series) bool {
	return slices.EqualFunc(a.Values, b.Values, func(x, y float64) bool { return scalar.Same(x, y) || scalar.EqualWithinRel(x, y, 1e-6) })
}

// ScanCohort is [Reader.Scan] for the members of one cohort.
func (r *Reader) ScanCohort(ctx context.Context, c Cohort, span series.Range, each func(Batch) error) error {
	return r.Scan(ctx, c.query, span.From, span.To, func(b Batch) error {
		maps.DeleteFunc(b.Members, func(name string, _ series.Series) bool { return !c.Has(name) })
		return each(b)
	})
}
