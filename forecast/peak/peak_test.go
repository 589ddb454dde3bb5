package peak

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/forecast/series"
)

var now = time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)

const lead, serves = 10 * time.Minute, 3 * time.Hour

// noise is 1,000 give or take 50, from 15 days before now to 3 hours after.
func noise(step time.Duration, scale float64) series.Series {
	s, r := series.Missing(now.Add(-15*day), now.Add(serves+lead), step), rand.New(rand.NewPCG(1, 1))
	for i := range s.Values {
		s.Values[i] = scale * (1000 + 50*r.NormFloat64())
	}
	return s
}

// caseAt is the exact forecast of each step of that noise.
func caseAt(s series.Series, at time.Time, scale float64) *Case {
	band := Band{scale * 1000, scale * (1000 + 2.054*50)}
	return &Case{At: at, First: band, Highest: band, Ordinary: band, Recent: s.Slice(at.Add(-3*time.Hour), at)}
}

// The highest of ten normal samples has a median of 1.50 deviations, and a 98th percentile of 2.88.
func TestThePeakOfNoiseIsNearItsClosedForm(t *testing.T) {
	s := noise(time.Minute, 1)
	past := Recall(s, now, serves, lead, nil)
	var m Model
	var median, high float64
	for i := range 180 {
		band := m.Forecast(caseAt(s, now.Add(time.Duration(i)*time.Minute), 1), past)
		median, high = median+(band.Median-1000)/50/180, high+(band.High-1000)/50/180
	}
	assert.InDelta(t, 1.50, median, 0.5)
	assert.InDelta(t, 2.88+0.4, high, 0.6, "it also allows for surges that this load does not have")
}

func TestTheUnitOfLoadDoesNotMatter(t *testing.T) {
	forecast := func(scale float64) float64 {
		s := noise(time.Minute, scale)
		return new(Model).Forecast(caseAt(s, now, scale), Recall(s, now, serves, lead, nil)).High / scale
	}
	assert.InEpsilon(t, forecast(1), forecast(1e-6), 1e-4)
	assert.InEpsilon(t, forecast(1), forecast(1e12), 1e-4)
}

func TestASurgeOnEarlierDaysRaisesThePeakUnlessItIsLeftOut(t *testing.T) {
	s := noise(time.Minute, 1)
	var m Model
	calm := m.Forecast(caseAt(s, now, 1), Recall(s, now, serves, lead, nil))
	var surges []series.Range
	for _, days := range []time.Duration{1, 3, 4, 7, 10} {
		at := now.Add(5*time.Minute - days*day)
		s.Values[s.Index(at)] += 500
		surges = append(surges, series.Range{From: at, To: at.Add(time.Minute)})
	}
	assert.Greater(t, m.Forecast(caseAt(s, now, 1), Recall(s, now, serves, lead, nil)).High, calm.High+50)
	assert.InDelta(t, calm.High, m.Forecast(caseAt(s, now, 1), Recall(s, now, serves, lead, surges)).High, 10)
}

func TestTheUsualPeakIsThatOfTheMedianDay(t *testing.T) {
	s := noise(time.Minute, 1)
	for days, peak := range []float64{2000, 2600, 50000, 2100, 2400, 2200, 2300} {
		s.Values[s.Index(now.Add(-time.Duration(days)*day-time.Hour))] = peak
	}
	assert.InDelta(t, 2300, Recall(s, now, serves, lead, nil).Highest, 0)
}

func TestLaterLoadIsNotRead(t *testing.T) {
	s := noise(time.Minute, 1)
	assert.Equal(t, Recall(s.Slice(s.Start, now), now, serves, LongestLead, nil), Recall(s, now, serves, LongestLead, nil))
}

func TestAnyStepAndAnyGapsGiveAFiniteBand(t *testing.T) {
	for _, step := range []time.Duration{7 * time.Second, 45 * time.Second, time.Minute, 7 * time.Minute, LongestStep} {
		s := noise(step, 1)
		for i := range s.Values {
			if i%3 == 0 || s.Time(i).Before(now.Add(-26*time.Hour)) {
				s.Values[i] = []float64{math.NaN(), -1, math.Inf(1), math.NaN()}[i%4]
			}
		}
		at := s.Time(s.Index(now))
		var m Model
		c, past := caseAt(s, at, 1), Recall(s, at, serves, lead, nil)
		inputs, ok := m.Inputs(c, past)
		require.True(t, ok, step)
		require.Len(t, inputs, Inputs)
		assert.False(t, slices.ContainsFunc(inputs, func(x float32) bool { return !(x >= -3 && x <= 3) }), step)
		assert.InDelta(t, 1200, m.Forecast(c, past).High, 150, step)
	}
}

func TestWithNothingToGoByTheForecastStands(t *testing.T) {
	s := noise(time.Minute, 1)
	past := Recall(s, now, serves, lead, nil)
	certain, silent := caseAt(s, now, 1), caseAt(s, now, 1)
	certain.Highest.High, silent.Recent = certain.Highest.Median, series.Series{}
	for _, c := range []*Case{certain, silent, caseAt(s, now.Add(serves), 1), caseAt(s, now.Add(-time.Minute), 1)} {
		assert.Equal(t, c.Highest, new(Model).Forecast(c, past))
	}
	c := caseAt(s, now, 1)
	assert.Equal(t, c.Highest, new(Model).Forecast(c, Recall(series.Series{Step: time.Minute}, now, serves, lead, nil)))
}

func BenchmarkRecall(b *testing.B) {
	s := noise(time.Minute, 1)
	for b.Loop() {
		Recall(s, now, serves, lead, nil)
	}
}

func BenchmarkForecast(b *testing.B) {
	s := noise(time.Minute, 1)
	c, past := caseAt(s, now, 1), Recall(s, now, serves, lead, nil)
	var m Model
	for b.Loop() {
		m.Forecast(c, past)
	}
}
