package demo

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"gonum.org/v1/gonum/stat"
)

var monday = time.Date(2026, time.March, 2, 0, 0, 0, 0, time.UTC)

func TestLoadsArePositiveAndFitUnderTheirCap(t *testing.T) {
	for _, l := range Loads() {
		s := l.Series(monday, monday.AddDate(0, 0, 28), time.Minute)
		assert.Positive(t, slices.Min(s.Values), l.Name)
		assert.Less(t, slices.Max(s.Values)/l.Capacity/0.7, float64(l.Max), l.Name)
	}
}

func TestLoadDependsOnlyOnTheInstant(t *testing.T) {
	at := monday.Add(9 * time.Hour)
	assert.Equal(t, Shop().At(at), Shop().At(at.In(time.FixedZone("", -11*3600))))
	assert.NotEqual(t, Shop().At(at), Shop().Variant(1).At(at))
	fine, coarse := Shop().Series(at, at.Add(5*time.Minute), time.Minute), Shop().Series(at, at.Add(5*time.Minute), 5*time.Minute)
	assert.InDelta(t, stat.Mean(fine.Values, nil), coarse.Values[0], 1e-9)
}

func TestOnlyNoiseDoesNotRepeatEachWeek(t *testing.T) {
	const week = 7 * 24 * 60
	for _, l := range Loads() {
		v := l.Series(monday, monday.AddDate(0, 0, 14), time.Minute).Values
		want := 1.0
		if l.Name == "noise" {
			want = 0
		}
		assert.InDelta(t, want, stat.Correlation(v[:week], v[week:], nil), 0.05, l.Name)
	}
}
