package demand

import "time"

const (
	// A uniform surge bounds the forecast, but not below surgeHeadroom times the usual load or
	// that of the last surgeLately.
	surgeHeadroom = 1.1
	surgeLately   = 15 * time.Minute
)

// capAtSurge bounds the lead by the height of a uniform surge that is due or under way. One that comes
// a little early or late is a huge error to the model, whose bad case is then twice the surge.
func (p *plan) capAtSurge() {
	var high float64
	for run := range p.forecaster.Surges().Runs(p.recent, p.now, timeOf(&p.live, p.leadSteps)) {
		if !run.Rule.Uniform() {
			return
		}
		high = max(high, run.High)
	}
	if high == 0 {
		return
	}
	for _, v := range p.recent.Tail(max(surgeLately, p.recent.Step)).Values {
		if measured(v) {
			high = max(high, surgeHeadroom*v)
		}
	}
	for n := range p.leadSteps {
		limit := max(high, surgeHeadroom*at(&p.ordinary, n).Expected)
		p.live.Values[0][n], p.live.Values[1][n] = min(limit, p.live.Values[0][n]), min(limit, p.live.Values[1][n])
	}
}
