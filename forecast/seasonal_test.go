package forecast

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestDaysOffAreFoundFromTheLoad(t *testing.T) {
	g := grid{step: time.Hour}
	for _, want := range []weekdays{1<<time.Friday | 1<<time.Saturday, 1<<time.Saturday | 1<<time.Sunday, 1 << time.Monday} {
		z := make([]float32, 21*24)
		for i := range z {
			if z[i] = 1; want.has(g.time(i).Weekday()) {
				z[i] = 0.4
			}
		}
		assert.Equal(t, want, newSeasonalTable(new(scratch), g, nil, 0, len(z), z).findDaysOff())
	}
}
