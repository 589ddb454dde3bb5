package feed

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/ingest"
	"github.com/floorcast/floorcast/ingest/cloudwatch"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/store"
)

func minutes(n int, value func(i int) float64) series.Series {
	s := series.Missing(noon, minute(n), time.Minute)
	for i := range s.Values {
		s.Values[i] = value(i)
	}
	return s
}

// reported is a load of 10 as a sum over every steps, with other in the steps between.
func reported(every int, other float64) func(int) float64 {
	return func(i int) float64 {
		if i%every == 0 {
			return 10 * float64(every)
		}
		return other
	}
}

func TestSumsAreSpreadOverTheirPeriod(t *testing.T) {
	five := reported(5, math.NaN())
	for name, c := range map[string]struct {
		value       func(int) float64
		emptyIsZero bool
	}{
		"every 5 minutes":       {five, false},
		"every 15 minutes":      {reported(15, math.NaN()), false},
		"with zeros for gaps":   {reported(5, 0), true},
		"after a coarser tier":  {func(i int) float64 { return []func(int) float64{reported(1, 0), five}[i/150](i) }, false},
		"before it became fine": {func(i int) float64 { return []func(int) float64{five, reported(1, 0)}[i/150](i) }, false},
	} {
		load, _ := spread(minutes(300, c.value), ingest.Query{Step: time.Minute, EmptyIsZero: c.emptyIsZero}, minute(300))
		assert.Equal(t, slices.Repeat([]float64{10}, 300), load.Values, name)
	}

	uneven := minutes(300, five)
	uneven.Values[100], uneven.Values[200], uneven.Values[201] = math.NaN(), math.NaN(), 50
	load, period := spread(uneven, ingest.Query{Step: time.Minute}, minute(300))
	assert.Equal(t, 5*time.Minute, period)
	assert.Equal(t, []int{5}, load.Gaps(), "the report that was missed")
	for _, v := range slices.DeleteFunc(load.Values, math.IsNaN) {
		assert.InEpsilon(t, 10, v, 0.03)
	}
}

func TestOtherGapsAreNoPeriod(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for name, c := range map[string]struct {
		load        series.Series
		emptyIsZero bool
	}{
		"a job every 15 minutes": {minutes(600, reported(15, 0)), true},
		"zeros that were sent":   {minutes(600, reported(5, 0)), false},
		"a third missing":        {minutes(600, func(int) float64 { return []float64{7, 7, math.NaN()}[random.IntN(3)] }), false},
	} {
		load, _ := spread(c.load, ingest.Query{Step: time.Minute, EmptyIsZero: c.emptyIsZero}, minute(600))
		assert.Same(t, &c.load.Values[0], &load.Values[0], name)
	}
}

func TestStoredSumsAreReadRightAndOldFitsAreNotUsed(t *testing.T) {
	r := newRig(t, nil)
	spec := config.Feed{ID: "id", Query: ingest.Query{Text: "AWS/EC2 NetworkIn Sum InstanceId=i", Step: time.Minute}}
	require.NoError(t, r.store.Import(store.Key{Feed: spec.ID}, minutes(300, reported(5, math.NaN()))))
	load, err := ReadStored(r.store, config.Source{CloudWatch: &cloudwatch.Config{}}, spec, "", minute(102), minute(104))
	require.NoError(t, err)
	assert.Equal(t, []float64{10, 10}, load.Values)

	require.NoError(t, r.store.PutTrackers(map[store.Key][]byte{{Feed: spec.ID}: []byte("a fit on whole sums")}))
	f, err := newFeed(spec, NewBuffer(r.store), true, noon)
	require.NoError(t, err)
	assert.Nil(t, f.CachedTracker(""))
	require.NoError(t, f.CacheTracker("", []byte("fit")))
	assert.Equal(t, "fit", string(f.CachedTracker("")))
}
