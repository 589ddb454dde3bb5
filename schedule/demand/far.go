package demand

import (
	"math"
	"slices"
	"time"

	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/forecast/longrange"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/schedule"
)

const (
	// Where the two models meet, the far one starts from the near one's last joinSpan. The
	// difference of their levels then halves in each joinSpan, and that of their last values in an hour.
	joinSpan = 2 * day
	// MaxFarValues bounds the steps times the quantiles of one forecast. A year of minutes with 15 quantiles fits.
	MaxFarValues = 8_000_000
)

// ForecastFar is [Follower.Forecast] for any horizon that far reaches. The first days are those of
// the follower's own forecast, and the rest, which joins them without a jump, comes from far.
// Remembered surges and events apply throughout.
func (f *Follower) ForecastFar(dst *forecast.Forecast, far *longrange.Model, events []schedule.Event, r forecast.Request) error {
	step, steps := f.forecaster.Step(), r.Steps
	r.Steps = min(steps, int(forecast.MaxHorizon/step))
	if err := f.Forecast(dst, events, r); err != nil || r.Steps == steps {
		return err
	}
	var near forecast.Forecast // without the surges and the events, which are no difference of level
	if err := f.forecaster.Forecast(&near, r); err != nil {
		return err
	}
	meet := near.Series(0).End()
	overlap := far.Forecast(meet.Add(-joinSpan/step*step), step, int(joinSpan/step), r.Quantiles)
	ordinary := func() (forecast.Forecast, error) {
		rest := far.Forecast(meet, step, steps-r.Steps, r.Quantiles)
		for q := range rest.Values {
			join(rest.Series(q), overlap.Values[q], near.Values[q][r.Steps-len(overlap.Values[q]):])
		}
		uncross(&rest)
		return rest, nil
	}
	median := func() (series.Series, error) { return far.Median(meet, step, steps-r.Steps), nil }
	rest, _ := ordinary()
	if err := f.addKnown(&rest, events, median, ordinary); err != nil {
		return err
	}
	for q := range dst.Values {
		dst.Values[q] = append(dst.Values[q], rest.Values[q]...)
	}
	return nil
}

// join bends the start of rest, which continues far, so that it continues near.
func join(rest series.Series, far, near []float64) {
	var farSum, nearSum float64
	for i := range far {
		farSum, nearSum = farSum+far[i], nearSum+near[i]
	}
	ratio := 1.0
	if farSum > 0 {
		ratio = nearSum / farSum
	}
	gap := near[len(near)-1] - ratio*far[len(far)-1]
	for i, v := range rest.Values {
		since := time.Duration(i) * rest.Step
		if since > 20*joinSpan {
			break
		}
		rest.Values[i] = max(0, v*(1+(ratio-1)*math.Exp2(-float64(since)/float64(joinSpan)))+gap*math.Exp2(-since.Hours()))
	}
}

// uncross raises each quantile to those below it, in whatever order they come.
func uncross(f *forecast.Forecast) {
	var below []float64
	for _, quantile := range slices.Sorted(slices.Values(f.Quantiles)) {
		values := f.Values[slices.Index(f.Quantiles, quantile)]
		for i, v := range below {
			values[i] = max(values[i], v)
		}
		below = values
	}
}
