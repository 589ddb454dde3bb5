package series_test

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/floorcast/floorcast/forecast/series"
)

var noon = time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)

func minutes(values ...float64) series.Series {
	return series.Series{Start: noon, Step: time.Minute, Values: values}
}

func TestAlignCountsFromTheEpoch(t *testing.T) {
	assert.Zero(t, series.Align(noon, 7*time.Minute).Unix()%420)
	assert.Equal(t, int64(-60), series.Align(time.Unix(-1, 0), time.Minute).Unix())
}

func TestSliceKeepsSamplesStampedInRange(t *testing.T) {
	s := minutes(1, 2, 3, 4)
	assert.Equal(t, []float64{2, 3}, s.Slice(noon.Add(time.Second), noon.Add(3*time.Minute)).Values)
	assert.Equal(t, s.Values, s.Slice(time.Time{}, noon.AddDate(500, 0, 0)).Values)
	assert.Empty(t, s.Slice(s.End(), noon).Values)
}

func TestAtIsMissingOutside(t *testing.T) {
	s := minutes(1, 2)
	assert.InDelta(t, 2, s.At(noon.Add(90*time.Second)), 0)
	assert.True(t, math.IsNaN(s.At(noon.Add(-time.Second))))
	assert.True(t, math.IsNaN(s.At(s.End())))
}

func TestFillLeavesGapsAlone(t *testing.T) {
	s := minutes(1, 2, 3)
	s.Fill(series.Series{Start: noon.Add(-time.Minute), Step: time.Minute, Values: []float64{9, 8, math.NaN(), 6, 5}})
	assert.Equal(t, []float64{8, 2, 6}, s.Values)
}

func TestGapsAtTheEdges(t *testing.T) {
	s := series.Missing(noon, noon.Add(4*time.Minute), time.Minute)
	_, _, ok := s.Last()
	assert.False(t, ok)
	assert.Empty(t, s.Trim().Values)

	s.Values[1] = 7
	at, _, _ := s.Last()
	assert.Equal(t, s.Time(1), at)
	assert.Equal(t, series.Series{Start: at, Step: time.Minute, Values: []float64{7}}, s.Trim())
	assert.Equal(t, 1, s.Measured())
}
