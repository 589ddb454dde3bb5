package forecast

import (
	"encoding"
	"time"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/forecast/surge"
)

// A Forecaster turns the final samples of one signal into quantiles of its coming load. Code
// outside this package holds a Forecaster, so that it works with any model. [Tracker] implements
// it, and its methods document what each of these must do. It is not safe for concurrent use.
type Forecaster interface {
	Observe(s series.Series) error
	RefitDue(through time.Time) bool
	Forecast(dst *Forecast, r Request) error

	Step() time.Duration
	Through() time.Time
	LastMeasured() time.Time
	Basis() Basis
	Skill() Skill
	Surges() surge.Memory

	Clone() (Forecaster, error)
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
}

// Clone returns a tracker in the same state, with the same History. Another goroutine may forecast
// from it while t goes on learning, unless [Fit] made t.
func (t *Tracker) Clone() (Forecaster, error) {
	state, err := t.MarshalBinary()
	if err != nil {
		return nil, err
	}
	clone := &Tracker{opts: t.opts, history: t.history, grid: t.grid}
	return clone, clone.UnmarshalBinary(state)
}
