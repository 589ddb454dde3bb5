package vintage_test

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/forecast/vintage"
)

const step = 5 * time.Minute

var now = time.Date(2026, 3, 9, 12, 0, 0, 0, time.UTC)

func TestTheNewestRowIssuedByTheOriginCounts(t *testing.T) {
	b := vintage.NewBuilder(0.5, 0.9)
	for _, minutes := range []float64{10, 30, 20} {
		b.Add(vintage.Row{Issued: now.Add(time.Duration(-minutes) * time.Minute), At: now, Values: []float64{minutes, 2 * minutes}})
	}
	table, err := b.Table()
	require.NoError(t, err)
	_, found := table.Newest(now, now.Add(-30*time.Minute-1))
	assert.False(t, found)
	row, _ := table.Newest(now, now.Add(-10*time.Minute-1))
	assert.Equal(t, []float64{20, 40}, row.Values)
	assert.InDelta(t, 30, table.Quantile(row, 0.75), 1e-9, "odds of 3 lie halfway from 1 to 9")
	row, _ = table.Newest(now, now.Add(-10*time.Minute))
	assert.Equal(t, []float64{10, 20}, row.Values)
}

func TestAGaugeIsKnownAtTheEndOfItsStep(t *testing.T) {
	gauge := func(values ...float64) series.Series { return series.Series{Start: now, Step: step, Values: values} }
	table := vintage.Shifted(time.Hour, []float64{0.5, 0.98}, []series.Series{gauge(10, math.NaN(), 30), gauge(5, 25)})
	want := vintage.Row{Issued: now.Add(step), At: now.Add(step + time.Hour), Values: []float64{10, 10}}
	assert.Equal(t, []vintage.Row{want}, slices.Collect(table.Rows()))
}
