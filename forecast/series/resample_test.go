package series_test

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/floorcast/floorcast/forecast/series"
)

func TestMeansAndPeaks(t *testing.T) {
	gap := math.NaN()
	for name, c := range map[string]struct {
		start, from, to time.Duration // after noon, and the two steps, in minutes
		values          []float64
		means, peaks    string
	}{
		"gaps do not count":    {2, 1, 3, []float64{1, gap, -3, -7, gap, gap, gap, 4}, "[1 -5 NaN 4]", "[1 -3 NaN 4]"},
		"a part counts less":   {0, 2, 3, []float64{3, 9, 0}, "[5 3]", "[9 9]"},
		"a longer step holds":  {0, 4, 2, []float64{1, gap, 2}, "[1 1 NaN NaN 2 2]", "[1 1 NaN NaN 2 2]"},
		"off the clock's grid": {1, 2, 2, []float64{2, 4}, "[2 3 4]", "[2 4 4]"},
		"nothing":              {1, 0, 2, nil, "[]", "[]"},
	} {
		s, step := series.Series{Start: noon.Add(c.start * time.Minute), Step: c.from * time.Minute, Values: c.values}, c.to*time.Minute
		assert.Equal(t, c.means, fmt.Sprint(s.Means(s.Cover(step), step).Values), name)
		assert.Equal(t, c.peaks, fmt.Sprint(s.Peaks(s.Cover(step), step).Values), name)
	}
	s := series.Series{Start: noon, Step: time.Minute, Values: []float64{2, 4}}
	assert.Equal(t, "[NaN 2 4 NaN]", fmt.Sprint(s.Means(series.Range{From: s.Time(-3), To: s.Time(5)}, 2*time.Minute).Values))
}
