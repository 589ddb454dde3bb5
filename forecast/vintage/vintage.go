// Package vintage holds forecasts together with the time at which each was issued, so that none is
// used before it was known.
package vintage

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"slices"
	"sort"
	"time"

	"github.com/floorcast/floorcast/forecast/series"
)

// MaxValue bounds a forecast, so that sums of them cannot overflow.
const MaxValue = 1e100

// A Row is the forecast of the step that starts at At, as it was known from Issued on.
type Row struct {
	Issued, At time.Time
	Values     []float64 // one for each quantile of its table; from 0 to [MaxValue], and not falling
	Line       int       // in its file, for messages
}

type entry struct {
	at, issued int64
	line       int32
	first      int32 // of its values
}

// A Table holds the forecasts of one signal. It never changes, and a nil one is empty.
type Table struct {
	quantiles []float64
	entries   []entry // by step, then by issue
	values    []float64
}

// A Builder makes a [Table] from rows in any order.
type Builder struct{ t Table }

// NewBuilder starts a table of the given quantiles, which rise and include 0.5.
func NewBuilder(quantiles ...float64) *Builder { return &Builder{Table{quantiles: quantiles}} }

// Add copies r into the table.
func (b *Builder) Add(r Row) {
	b.t.entries = append(b.t.entries, entry{r.At.UnixNano(), r.Issued.UnixNano(), int32(r.Line), int32(len(b.t.values))})
	b.t.values = append(b.t.values, r.Values...)
}

// Table ends the building. It refuses two different forecasts of one step with one time of issue.
func (b *Builder) Table() (*Table, error) {
	t := b.sorted()
	for i := 1; i < len(t.entries); i++ {
		if x, y := t.entries[i-1], t.entries[i]; x.at == y.at && x.issued == y.issued && !slices.Equal(t.valuesOf(x), t.valuesOf(y)) {
			return nil, fmt.Errorf("line %d: line %d has another forecast with the same issued_at and timestamp; remove one, or tell them apart in a column named series", y.line, x.line)
		}
	}
	return t, nil
}

func (b *Builder) sorted() *Table {
	slices.SortFunc(b.t.entries, func(x, y entry) int {
		return cmp.Or(cmp.Compare(x.at, y.at), cmp.Compare(x.issued, y.issued), cmp.Compare(x.first, y.first))
	})
	return &b.t
}

// Shifted returns the table of a gauge whose value, at the end of each of its steps, forecasts the
// step that starts ahead later. There is one gauge for each quantile, the median first. A step that
// any lacks has no row, and a higher quantile is taken as no less than a lower one.
func Shifted(ahead time.Duration, quantiles []float64, gauges []series.Series) *Table {
	b, values := NewBuilder(quantiles...), make([]float64, len(gauges))
	for i := range gauges[0].Values {
		highest := 0.0
		for q, gauge := range gauges {
			highest = max(highest, gauge.At(gauges[0].Time(i))) // NaN carries through
			values[q] = highest
		}
		if issued := gauges[0].Time(i + 1); highest <= MaxValue {
			b.Add(Row{Issued: issued, At: issued.Add(ahead), Values: values})
		}
	}
	return b.sorted()
}

// Quantiles returns the quantiles of each row.
func (t *Table) Quantiles() []float64 { return t.quantiles }

func (t *Table) valuesOf(e entry) []float64 { return t.values[e.first:][:len(t.quantiles)] }

func (t *Table) row(e entry) Row {
	return Row{Issued: time.Unix(0, e.issued).UTC(), At: time.Unix(0, e.at).UTC(), Values: t.valuesOf(e), Line: int(e.line)}
}

// Rows yields every row, by its step and then by its time of issue.
func (t *Table) Rows() iter.Seq[Row] {
	return func(yield func(Row) bool) {
		for i := 0; t != nil && i < len(t.entries); i++ {
			if !yield(t.row(t.entries[i])) {
				return
			}
		}
	}
}

// Newest returns the newest forecast of the step at that was issued by origin.
func (t *Table) Newest(at, origin time.Time) (Row, bool) {
	if t == nil {
		return Row{}, false
	}
	step, by := at.UnixNano(), origin.UnixNano()
	i := sort.Search(len(t.entries), func(i int) bool {
		e := &t.entries[i]
		return e.at > step || e.at == step && e.issued > by
	})
	if i == 0 || t.entries[i-1].at != step {
		return Row{}, false
	}
	return t.row(t.entries[i-1]), true
}

// Quantile returns quantile q of a row of t, interpolated in log odds. It is NaN beyond those that t has.
func (t *Table) Quantile(r Row, q float64) float64 {
	i, exact := slices.BinarySearch(t.quantiles, q)
	switch {
	case exact:
		return r.Values[i]
	case i == 0 || i == len(t.quantiles):
		return math.NaN()
	}
	low, high := logOdds(t.quantiles[i-1]), logOdds(t.quantiles[i])
	return r.Values[i-1] + (r.Values[i]-r.Values[i-1])*(logOdds(q)-low)/(high-low)
}

func logOdds(p float64) float64 { return math.Log(p / (1 - p)) }

// CheckGrid refuses a table with a row that is not for a step of the grid through start.
func (t *Table) CheckGrid(start time.Time, step time.Duration) error {
	var first Row
	for r := range t.Rows() {
		if r.At.Sub(start)%step != 0 && (first.At.IsZero() || r.Line < first.Line) {
			first = r
		}
	}
	if first.At.IsZero() {
		return nil
	}
	grid := series.Series{Start: start, Step: step}
	return fmt.Errorf("line %d: the timestamp %s is off the grid of the load, whose step is %v; give the start of a step, such as %s",
		first.Line, first.At.Format(time.RFC3339Nano), step, grid.Time(grid.Index(first.At)).UTC().Format(time.RFC3339))
}

// Scaled returns t in another unit.
func (t *Table) Scaled(factor float64) *Table {
	scaled := &Table{quantiles: t.quantiles, entries: t.entries, values: slices.Clone(t.values)}
	for i := range scaled.values {
		scaled.values[i] *= factor
	}
	return scaled
}

// After returns t together with the rows of old that were issued before all of t's, and are for
// steps from since on. So a model can be judged though each of its runs replaces the last.
func (t *Table) After(old *Table, since time.Time) *Table {
	if old == nil || len(t.entries) == 0 || !slices.Equal(old.quantiles, t.quantiles) {
		return t
	}
	oldest := slices.MinFunc(t.entries, func(x, y entry) int { return cmp.Compare(x.issued, y.issued) }).issued
	b := &Builder{Table{t.quantiles, slices.Clone(t.entries), slices.Clone(t.values)}}
	for i, e := range old.entries {
		// A row that was replaced long before its step is of no further use, and there may be very many.
		next := old.entries[min(i+1, len(old.entries)-1)]
		replaced := next.at == e.at && next.issued > e.issued && next.issued < min(oldest, e.at-int64(time.Hour))
		if e.issued < oldest && e.at >= since.UnixNano() && !replaced {
			b.Add(old.row(e))
		}
	}
	return b.sorted()
}
