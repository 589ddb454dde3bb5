package forecast

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/optimize"
)

// holtWinters is additive Holt-Winters on z with two seasons, a damped trend and an
// autoregressive error. With e = z − (level + Damping×trend + daily + weekly), a sample does
//
//	level  += Damping×trend + Alpha×e
//	trend   = Damping×trend + Beta×e
//	daily  += Gamma×e
//	weekly += Omega×e
//
// and the forecast h steps on is
//
//	level + (Damping + … + Damping^h)×trend + daily + weekly + Lambda^h×e
//
// Seasons are indexed by the local time of week.
type holtWinters struct {
	smoothing
	Daily, Weekly []float32
}

type smoothing struct {
	Alpha, Beta, Gamma, Omega, Damping, Lambda float64
}

// A trendState is the part of the Holt-Winters state that is not seasonal.
type trendState struct {
	Level, Trend, Error float64
}

func (m *holtWinters) season(phase int32) float64 {
	return float64(m.Daily[uint32(phase)%uint32(len(m.Daily))]) + float64(m.Weekly[phase])
}

// update moves c on by the sample z. The seasons learn from it only if it is usual.
func (m *holtWinters) update(c *trendState, z float32, phase int32, usual bool) {
	c.Trend *= m.Damping
	c.Error = float64(z) - c.Level - c.Trend - m.season(phase)
	c.Level += c.Trend + m.Alpha*c.Error
	c.Trend += m.Beta * c.Error
	if usual {
		m.Daily[uint32(phase)%uint32(len(m.Daily))] += float32(m.Gamma * c.Error)
		m.Weekly[phase] += float32(m.Omega * c.Error)
	}
}

// carry returns the shares of the trend and of the error that reach h steps ahead.
func (s *smoothing) carry(h int) (trend, err float64) {
	return s.Damping * (1 - math.Pow(s.Damping, float64(h))) / (1 - s.Damping), math.Pow(s.Lambda, float64(h))
}

func (m *holtWinters) forecast(c *trendState, h int, phase int32) float32 {
	trend, err := m.carry(h)
	return float32(c.Level + trend*c.Trend + m.season(phase) + err*c.Error)
}

// fitHoltWinters fits the model to the samples z, which a holds without their one-offs.
// It returns the model as it stands before sample n.
func fitHoltWinters(a *seasonalTable, z []float32, n int) (*holtWinters, trendState) {
	start, warm := startHoltWinters(a, len(z))
	phase, usual := make([]int32, len(z)), make([]bool, len(z))
	for i := range z {
		cell := int(a.cell[i])
		phase[i], usual[i] = a.phase(cell), measured(a.z[cell]) && !a.holiday[cell/a.slots]
	}
	far := max(2, a.slotsIn(holtWintersHorizon))
	m := &holtWinters{Daily: slices.Clone(start.Daily), Weekly: slices.Clone(start.Weekly)}
	// run returns the state after n samples, and a loss that weighs two horizons alike:
	// fitted one step ahead alone, the level would chase noise that is gone within the hour.
	run := func(x []float64, n int) (trendState, float64) {
		m.smoothing = smoothingAt(x)
		copy(m.Daily, start.Daily)
		copy(m.Weekly, start.Weekly)
		c, nearLoss, farLoss := trendState{}, 1e-9, 1e-9
		trend, err := m.carry(far)
		for i, v := range z[:n] {
			if !measured(v) {
				continue
			}
			before := c.Error
			m.update(&c, v, phase[i], usual[i])
			if i < warm {
				continue
			}
			nearLoss += math.Abs(c.Error - m.Lambda*before)
			if i+far < n && measured(z[i+far]) {
				farLoss += math.Abs(float64(z[i+far]) - c.Level - trend*c.Trend - m.season(phase[i+far]) - err*c.Error)
			}
		}
		return c, math.Log(nearLoss) + math.Log(farLoss)
	}
	x := []float64{logOdds(min(0.5, 3/float64(a.slots))), -4, -1.5, -1.5, 1, 1}
	if len(z)-warm >= a.slots {
		problem := optimize.Problem{Func: func(x []float64) float64 { _, loss := run(x, len(z)); return loss }}
		best, err := optimize.Minimize(problem, x, &optimize.Settings{FuncEvaluations: holtWintersEvaluations}, &optimize.NelderMead{SimplexSize: 1.5})
		if err == nil { // else the starting point serves
			x = best.X
		}
	}
	c, _ := run(x, n)
	return m, c
}

// smoothingAt maps any six numbers to parameters whose gains sum to less than 1.
func smoothingAt(x []float64) smoothing {
	share := func(i int) float64 { return 1 / (1 + math.Exp(-x[i])) }
	s := smoothing{Alpha: share(0), Damping: maxDamping * share(4), Lambda: share(5)}
	s.Beta = s.Alpha * share(1)
	s.Gamma = (1 - s.Alpha) * share(2)
	s.Omega = (1 - s.Alpha - s.Gamma) * share(3)
	return s
}

// startHoltWinters takes the first seasons from the first week of n samples, or from the first
// day if there is little more than a week. It also returns how many samples that was.
func startHoltWinters(a *seasonalTable, n int) (m holtWinters, used int) {
	used = min(n, a.slots)
	if n >= 9*a.slots {
		used = 7 * a.slots
	}
	early := *a
	early.z = slices.Repeat([]float32{nan}, len(a.z))
	for _, cell := range a.cell[:used] {
		early.z[cell] = a.z[cell]
	}
	m.Daily, m.Weekly = early.meanDay(), make([]float32, 7*a.slots)
	for cell, z := range early.z {
		if measured(z) && !a.holiday[cell/a.slots] {
			m.Weekly[a.phase(cell)] = z - m.Daily[cell%a.slots]
		}
	}
	m.Weekly = slices.Clone(a.memory.smooth(m.Weekly, a.slotsIn(weeklySeasonRadius)))
	return m, used
}
