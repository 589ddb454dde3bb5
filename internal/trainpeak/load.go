package main

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/floorcast/floorcast/forecast/series"
)

const (
	hour = 60 // minutes
	day  = 24 * hour
)

// A generator draws one workload's load, minute by minute. Each of its parts is present in some
// workloads and absent in others, and sizes spread over orders of magnitude, so that the model
// must read the kind of load from its inputs.
type generator struct {
	*rand.Rand
	load []float64
}

// generate returns the load of the given seed, at a step of 1 to 10 minutes.
func generate(seed uint64, days int) series.Series {
	g := generator{rand.New(rand.NewPCG(seed, 0)), make([]float64, days*day)}
	g.seasons()
	g.wander()
	for range 2 {
		if g.chance(0.35) {
			g.job()
		}
	}
	if g.chance(0.6) {
		g.bursts()
	}
	g.noise()
	perStep := []int{1, 1, 1, 2, 5, 5, 5, 10}[g.IntN(8)]
	s := series.Series{Start: time.Date(2026, 1, 5, 0, 0, 0, 0, time.UTC), Step: time.Duration(perStep) * time.Minute}
	s.Values = make([]float64, len(g.load)/perStep)
	for i, v := range g.load {
		s.Values[i/perStep] += v / float64(perStep)
	}
	return s
}

func (g generator) chance(p float64) bool { return g.Float64() < p }

// between draws evenly on the log scale.
func (g generator) between(low, high float64) float64 { return low * math.Pow(high/low, g.Float64()) }

// drift returns a process of unit variance that forgets in about the given minutes.
func (g generator) drift(minutes float64) func() float64 {
	keep, x := math.Exp(-1/minutes), g.NormFloat64()
	fresh := math.Sqrt(1 - keep*keep)
	return func() float64 {
		x = keep*x + fresh*g.NormFloat64()
		return x
	}
}

// seasons lays down a daily shape, from a gentle wave to a plateau with steep sides, and a weekend.
func (g generator) seasons() {
	swing, steepness, weekend := g.between(0.05, 1.5), g.between(0.3, 4), math.Exp(0.3*g.NormFloat64())
	var size, phase [4]float64
	for k := range size {
		size[k], phase[k] = g.Float64()/float64(k+1), 2*math.Pi*g.Float64()
	}
	for i := range g.load {
		var wave float64
		for k := range size {
			wave += size[k] * math.Sin(2*math.Pi*float64((k+1)*i)/day+phase[k])
		}
		g.load[i] = math.Exp(swing * math.Tanh(steepness*wave))
		if i/day%7 >= 5 {
			g.load[i] *= math.Pow(weekend, math.Sin(math.Pi*float64(i%day)/day))
		}
	}
}

// wander moves the level over minutes and over days, and now and then shifts it at once.
func (g generator) wander() {
	quick, slow := g.drift(g.between(5, 2*hour)), g.drift(g.between(6*hour, 5*day))
	quickSize, slowSize := g.between(0.005, 0.2), g.between(0.02, 0.4)
	shift, shiftSize, shiftEvery := 0.0, g.between(0.05, 0.8), g.between(6*hour, 30*day)
	for i := range g.load {
		if g.chance(1 / shiftEvery) {
			shift = shiftSize * g.NormFloat64()
		}
		g.load[i] *= math.Exp(quickSize*quick() + slowSize*slow() + shift)
	}
}

// job adds work that starts by the clock, not always on time, at the same height, or at all.
func (g generator) job() {
	period := []int{10, 15, 30, hour, hour, 3 * hour, 6 * hour, day, day, day, 7 * day}[g.IntN(11)]
	length := g.between(1, min(float64(period)/4, 4*hour))
	height, spread := g.between(0.1, 2+float64(min(period, day))/hour), g.between(0.05, 0.7)
	late, skipped := min(g.between(0.3, 30), float64(period)/20), g.between(0.01, 0.4)
	for at := g.IntN(period); at < len(g.load); at += period {
		if !g.chance(skipped) {
			g.surge(at+int(late*g.Float64()), length*math.Exp(spread*g.NormFloat64()/2), height*math.Exp(spread*g.NormFloat64()), 0)
		}
	}
}

// bursts adds surges that nothing foretells, except that they come in spells and favour some hours.
func (g generator) bursts() {
	every, height, length := g.between(hour/2, 3*day), g.between(0.05, 2), g.between(1, hour)
	spell, spells, byHour, decay := g.drift(g.between(hour, day)), 1.5*g.Float64(), 2*g.Float64(), float64(2*g.IntN(2))
	for i := range g.load {
		if g.chance(math.Exp(spells*(spell()-spells/2)+byHour*(math.Sin(2*math.Pi*float64(i)/day)-0.5)) / every) {
			g.surge(i, min(length*g.between(0.3, 3), every/2), height*math.Exp(0.8*g.NormFloat64()), decay)
		}
	}
}

// surge adds height for length minutes, falling by a factor of e^decay over them.
func (g generator) surge(at int, length, height, decay float64) {
	for n := 0; float64(n) < length && at+n < len(g.load); n++ {
		g.load[at+n] += height * math.Exp(-decay*float64(n)/length)
	}
}

// noise scatters each minute, more in some spells than in others, and now and then lets one dip as a failed scrape does.
func (g generator) noise() {
	size, tick := g.between(0.01, 0.5), g.drift(g.between(0.2, 4))
	spell, spells := g.drift(g.between(hour/2, day)), 0.6*g.Float64()
	dips, power := g.between(1e-5, 3e-3), g.Float64()/2
	for i, v := range g.load {
		sigma := min(1, size*math.Exp(spells*spell())/math.Pow(v, power))
		if g.load[i] = 100 * v * math.Exp(sigma*tick()); g.chance(dips) {
			g.load[i] *= g.Float64()
		}
	}
}
