package ingest_test

import (
	"context"
	"errors"
	"math"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/ingest"
)

var (
	epoch = time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)
	nan   = math.NaN()
)

const day = 24 * time.Hour

func minute(n int) time.Time { return epoch.Add(time.Duration(n) * time.Minute) }

// A fake is a source that is a function.
type fake func(ctx context.Context, query string, from, to time.Time) ([]ingest.Labelled, error)

func (f fake) Read(ctx context.Context, query string, from, to time.Time, _ time.Duration) (ingest.Result, error) {
	all, err := f(ctx, query, from, to)
	return ingest.Result{Series: all}, err
}

func (fake) Settle(string, time.Duration) time.Duration { return time.Minute }

// app returns a series that starts at the epoch.
func app(name string, values ...float64) ingest.Labelled {
	return ingest.Labelled{Labels: map[string]string{"app": name}, Series: series.Series{Start: epoch, Step: time.Minute, Values: values}}
}

func holding(all ...ingest.Labelled) fake {
	return func(_ context.Context, _ string, from, to time.Time) (cut []ingest.Labelled, _ error) {
		for _, s := range all {
			part := series.Missing(from, to, time.Minute)
			part.Fill(s.Series)
			cut = append(cut, ingest.Labelled{Labels: s.Labels, Series: part})
		}
		return cut, nil
	}
}

func ones(n int) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = 1
	}
	return values
}

// collect joins the batches of a scan, and checks that they follow one another.
func collect(t testing.TB, r *ingest.Reader, q ingest.Query, from, to time.Time) (map[string]series.Series, error) {
	t.Helper()
	from, to = series.Align(from, q.Step), series.Align(to, q.Step)
	all, through := map[string]series.Series{}, from
	err := r.Scan(t.Context(), q, from, to, func(b ingest.Batch) error {
		require.Equal(t, through, b.From)
		through = b.To
		for name, s := range b.Members {
			require.Equal(t, b.Range, series.Range{From: s.Start, To: s.End()})
			if _, ok := all[name]; !ok {
				all[name] = series.Missing(from, to, q.Step)
			}
			all[name].Fill(s)
		}
		return nil
	})
	if err == nil {
		require.Equal(t, to, through)
	}
	return all, err
}

func oneBatch(t *testing.T, r *ingest.Reader, q ingest.Query, from, to time.Time) (batch ingest.Batch) {
	t.Helper()
	q.Step = time.Minute
	require.NoError(t, r.Scan(t.Context(), q, from, to, func(b ingest.Batch) error { batch = b; return nil }))
	return batch
}

func reader(s ingest.Source) *ingest.Reader { return ingest.NewReader("main", s, ingest.Limits{}) }

var single = ingest.Query{Step: time.Minute}

func TestAFleetsBackfillStaysSmallThoughItsOldestDaysAreEmpty(t *testing.T) {
	const members = 5000
	end, largest, requests := epoch.Add(2*day), 0, 0
	source := fake(func(_ context.Context, _ string, from, to time.Time) (all []ingest.Labelled, _ error) {
		requests++
		steps := int(to.Sub(from) / time.Minute)
		for i := 0; i < members && to.After(end.Add(-6*time.Hour)); i++ {
			all = append(all, ingest.Labelled{Labels: map[string]string{"app": strconv.Itoa(i)}, Series: series.Series{Start: from, Step: time.Minute, Values: ones(steps)}})
		}
		largest = max(largest, len(all)*steps)
		return all, nil
	})
	q := ingest.Query{By: "app", Step: time.Minute}
	require.NoError(t, reader(source).Scan(t.Context(), q, epoch, end, func(ingest.Batch) error { return nil }))
	assert.Equal(t, 1_000_000, largest)

	requests = 0
	assert.Len(t, oneBatch(t, reader(source), q, end.Add(-time.Hour), end).Members, members)
	assert.Equal(t, 1, requests, "a cycle's read")
}

func TestChunksHalveUntilTheSourceCopes(t *testing.T) {
	for _, kind := range []error{ingest.ErrTooLarge, ingest.ErrTimeout} {
		refused := 0
		source := fake(func(ctx context.Context, q string, from, to time.Time) ([]ingest.Labelled, error) {
			if to.Sub(from) > 200*time.Minute {
				refused++
				return nil, ingest.Errorf(kind, "too much")
			}
			return holding(app("a", ones(5000)...))(ctx, q, from, to)
		})
		got, err := collect(t, reader(source), single, epoch, minute(5000))
		require.NoError(t, err)
		assert.Equal(t, 5000, got[""].Measured())
		assert.Equal(t, 3, refused, "1440, 720 and 360 steps, and never again")
	}
}

func TestAQueryThatIsTooLargeForOneStepFails(t *testing.T) {
	source := fake(func(context.Context, string, time.Time, time.Time) ([]ingest.Labelled, error) {
		return nil, ingest.Errorf(ingest.ErrTooLarge, "too much")
	})
	_, err := collect(t, reader(source), single, epoch, epoch.Add(28*day))
	assert.EqualError(t, err, `source "main": result too large: too much; narrow the query, or aggregate it on the server`)
}

func TestABackfillSurvivesAPassingFault(t *testing.T) {
	requests := 0
	source := fake(func(ctx context.Context, q string, from, to time.Time) ([]ingest.Labelled, error) {
		if requests++; requests == 3 {
			return nil, ingest.Errorf(ingest.ErrBadReply, "cut off")
		}
		return holding(app("a", ones(5000)...))(ctx, q, from, to)
	})
	got, err := collect(t, reader(source), single, epoch, minute(5000))
	require.NoError(t, err)
	assert.Equal(t, 5000, got[""].Measured())
}

func TestTheCallersErrorEndsAScan(t *testing.T) {
	full := errors.New("disk full")
	assert.Same(t, full, reader(holding()).Scan(t.Context(), single, epoch, minute(5000), func(ingest.Batch) error { return full }))
}

func TestValuesAreScaledAndWhatCannotBeLoadIsAGap(t *testing.T) {
	source := holding(app("a", 4000, nan, ingest.NotFinite, -1, ingest.Withheld, 1e300, 0))
	b := oneBatch(t, reader(source), ingest.Query{Scale: 60}, epoch, minute(7))
	assert.InDeltaSlice(t, []float64{240_000, nan, nan, nan, nan, nan, 0}, b.Members[""].Values, 0)
	assert.Len(t, b.Warnings, 1)
	assert.NoError(t, b.Missing(""))

	b = oneBatch(t, reader(source), ingest.Query{EmptyIsZero: true}, epoch, minute(7))
	assert.InDeltaSlice(t, []float64{4000, 0, nan, nan, nan, nan, 0}, b.Members[""].Values, 0)
}

func TestOneBadMemberLeavesTheFleetRunning(t *testing.T) {
	twin := app("twice", 2)
	twin.Labels["pod"] = "x"
	source := holding(app("good", 1), app("twice", 1), twin, app("", 1), app("nan", ingest.NotFinite))
	b := oneBatch(t, reader(source), ingest.Query{By: "app", EmptyIsZero: true}, epoch, minute(1))
	assert.NoError(t, b.Missing("good"))
	assert.ErrorContains(t, b.Missing("twice"), `app="twice" has several series, which differ in "pod"; sum the query by app alone`)
	assert.ErrorIs(t, b.Missing("nan"), ingest.ErrBadValue)
	assert.ErrorIs(t, b.Missing("gone"), ingest.ErrEmpty)
	assert.NotContains(t, b.Members, "")
}

func TestEmptyIsZeroInventsNoHistory(t *testing.T) {
	q := ingest.Query{Step: time.Minute, EmptyIsZero: true}
	got, err := collect(t, reader(holding(app("a", 5))), q, epoch.Add(-10*day), epoch.Add(10*day))
	require.NoError(t, err)
	assert.Equal(t, epoch, got[""].Trim().Start, "what lies before the first sample may be past the source's retention")
	assert.Equal(t, 10*1440, got[""].Measured())

	r := reader(holding())
	r.SetClock(func() time.Time { return epoch.Add(10 * day) })
	got, err = collect(t, r, q, epoch, epoch.Add(day))
	require.NoError(t, err)
	assert.Empty(t, got)
	got, err = collect(t, r, q, epoch, epoch.Add(10*day))
	require.NoError(t, err)
	assert.Equal(t, make([]float64, 60), got[""].Trim().Values, "a query that never matched is idle now")
}

func TestASilentMemberIsIdleForAWeek(t *testing.T) {
	q := ingest.Query{By: "app", Step: time.Minute, EmptyIsZero: true}
	r := reader(holding(app("seen", 5)))
	r.Remember(q, "stored", minute(-50))
	oneBatch(t, r, q, epoch, minute(1))

	b := oneBatch(t, r, q, minute(500), minute(502))
	assert.Equal(t, []float64{0, 0}, b.Members["seen"].Values)
	assert.Equal(t, []float64{0, 0}, b.Members["stored"].Values)
	assert.Empty(t, oneBatch(t, r, q, epoch.Add(8*day), epoch.Add(8*day+time.Minute)).Members)
}

func TestLatest(t *testing.T) {
	for name, c := range map[string]struct {
		values []float64 // at minute 4, the first three are final
		zero   bool
		want   float64
		err    error
	}{
		"a partial step is no fall": {values: []float64{9, 9, 8, 3}, want: 8},
		"a partial step may rise":   {values: []float64{9, 9, 8, 20}, want: 20},
		"only a partial step":       {values: []float64{nan, nan, nan, 3}, want: 3},
		"empty":                     {err: ingest.ErrEmpty},
		"empty is zero":             {zero: true},
		"NaN is not empty":          {values: []float64{1, 1, ingest.NotFinite}, zero: true, err: ingest.ErrBadValue},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := reader(holding(app("a", c.values...))).Latest(t.Context(), ingest.Query{Step: time.Minute, EmptyIsZero: c.zero}, minute(4))
			require.ErrorIs(t, err, c.err)
			if c.err == nil {
				assert.Equal(t, map[string]float64{"": c.want}, got)
			}
		})
	}
}
