package forecast

import (
	"fmt"
	"math"
	"time"

	"github.com/floorcast/floorcast/internal/prose"
)

// minMeasured is how much of MinHistory must be samples and not gaps. It is low enough
// for a signal that exists only in office hours.
const minMeasured = MinHistory / 4

// sampleCounts measure the history, to tell when there is enough for a fit.
type sampleCounts struct {
	First, Last int64 // measured steps
	Measured    int64
}

func (c *sampleCounts) add(i int) {
	if c.Measured == 0 {
		c.First = int64(i)
	}
	c.Last = int64(i)
	c.Measured++
}

// addAll adds those of values, which start at step from, that are measured.
func (c *sampleCounts) addAll(from int, values []float64) {
	for n, v := range values {
		if !math.IsNaN(v) {
			c.add(from + n)
		}
	}
}

// suffices reports whether a fit can be made at step i.
func (c sampleCounts) suffices(g grid, i int) bool {
	return int(c.Measured) >= max(2, g.steps(minMeasured)) && i-int(c.First) >= g.steps(MinHistory)
}

// couldSuffice reports whether c would suffice at end if every step from through were measured.
func (c sampleCounts) couldSuffice(g grid, through, end int) bool {
	c.add(through)
	c.Measured += int64(end - through - 1)
	return c.suffices(g, end)
}

// shortfall says how much history is missing at step i.
func (c sampleCounts) shortfall(g grid, i int) error {
	if c.Measured == 0 {
		return fmt.Errorf("%w: no usable samples, but a forecast needs %s; check the query or the file", ErrShortHistory, prose.Duration(MinHistory))
	}
	if have := time.Duration(i-int(c.First)) * g.step; have < MinHistory {
		return fmt.Errorf("%w: %s, but a forecast needs %s, so %s is missing; wait, or import older history",
			ErrShortHistory, prose.Duration(have), prose.Duration(MinHistory), prose.Duration(MinHistory-have))
	}
	have, need := time.Duration(c.Measured)*g.step, max(minMeasured, 2*g.step)
	return fmt.Errorf("%w: %s of samples between the gaps, but a forecast needs %s, so %s is missing; wait, or import older history",
		ErrShortHistory, prose.Duration(have), prose.Duration(need), prose.Duration(need-have))
}
