package evaluate

import (
	"math"
	"math/rand/v2"
	"slices"
	"sort"
	"time"

	"github.com/floorcast/floorcast/evaluate/simulate"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/schedule"
)

// A roughLoad is a workload's load with the noise put back that samples longer than a minute average
// away. A hot autoscaler looks safe without it. A nil one finds no fault with any advice.
type roughLoad struct {
	*search
	now, smoothNow *trial // today's autoscaler on this load, and on the samples as they are
	tried          map[*trial]*trial
}

func newRoughLoad(w Workload, period series.Range, smooth *search, now *trial) *roughLoad {
	if w.step() <= time.Minute {
		return nil
	}
	w.Signals = slices.Clone(w.Signals)
	for i := range w.Signals {
		w.Signals[i].Load = roughened(w.Signals[i].Load, period, smooth.Tick)
	}
	s := *smooth
	s.Simulator, s.tried = simulate.New(w.load(period, s.Tick), s.Warmup), map[Strategy][]*trial{}
	return &roughLoad{&s, s.try(Reactive, now.Settings, nil), now, map[*trial]*trial{}}
}

const (
	// hiddenNoise is the noise within a sample, over that between samples. On eleven public traces of
	// minutes that were averaged to five, its median was 1.13, and nine had from 0.85 to 1.6.
	hiddenNoise = 1.1
	// noiseSamples is how many samples to each side tell the noise at a time.
	noiseSamples = 6
)

// roughened returns s in ticks, with seeded noise that leaves the mean of each sample as it is. The
// noise between samples is the median size of the second differences nearby, which a ramp or an edge
// leaves alone; for white noise that is 0.6745 × √6 standard deviations.
func roughened(s series.Series, period series.Range, tick time.Duration) series.Series {
	out := series.Series{Start: period.From, Step: tick, Values: simulate.Resample(s, period, tick)}
	random := rand.New(rand.NewPCG(1, 2))
	var bends, noise []float64
	for i := max(0, s.Index(period.From)); i < len(s.Values) && s.Time(i).Before(period.To); i++ {
		bends = bends[:0]
		for k := max(1, i-noiseSamples); k <= min(len(s.Values)-2, i+noiseSamples); k++ {
			if bend := math.Abs(s.Values[k-1] - 2*s.Values[k] + s.Values[k+1]); !math.IsNaN(bend) {
				bends = append(bends, bend)
			}
		}
		within := out.Slice(s.Time(i), s.Time(i+1)).Values
		if len(bends) == 0 || len(within) < 2 {
			continue
		}
		slices.Sort(bends)
		n := float64(len(within))
		deviation := hiddenNoise * bends[len(bends)/2] / (0.6745 * math.Sqrt(6)) * math.Sqrt(n/(n-1))
		noise = noise[:0]
		for range within {
			noise = append(noise, deviation*random.NormFloat64())
		}
		mean := series.Mean(noise)
		for k := range within {
			within[k] = max(0, within[k]+noise[k]-mean)
		}
	}
	return out
}

// of returns the settings of t on the rough load. Floors that follow an objective are raised until
// they keep it there, as they would be on finer samples.
func (r *roughLoad) of(t *trial) *trial {
	if known := r.tried[t]; known != nil {
		return known
	}
	best := r.try(t.Strategy, t.Settings, t.floors)
	if o := t.Settings.Objective; o != 0 {
		limit := max(allowed(o), t.Later.Short)
		if best.Later.Short > limit {
			const steps = 63
			sort.Search(steps, func(i int) bool {
				floors := make([]int, len(t.floors))
				for k, floor := range t.floors {
					floors[k] = int(math.Round(float64(floor) * (1 + float64(i+1)/steps)))
				}
				raised := r.try(t.Strategy, t.Settings, floors)
				if raised.Later.Short <= limit || best.Later.Short > limit {
					best = raised
				}
				return raised.Later.Short <= limit
			})
		}
	}
	r.tried[t] = best
	return best
}

// leastSaving returns what t may be expected to save on finer samples, at worst. Floors that are forecast
// from those are noisier themselves, which this load cannot show. On the traces, they lost up to about
// as much again as the noise costs today's autoscaler.
func (r *roughLoad) leastSaving(t *trial) float64 {
	saving := share(float64(r.now.later.Paid-r.of(t).later.Paid), float64(r.now.later.Paid))
	if t.floors == nil {
		return saving
	}
	today := float64(r.smoothNow.later.Paid)
	return min(saving, share(today-float64(t.later.Paid), today)-share(float64(r.now.later.Paid)-today, today))
}

// A smaller allowance is not worth a departure from the replay's own figures. A larger one comes
// from load so noisy that today's autoscaler pays for the noise as much as floors do.
const leastAllowance, mostAllowance = 0.005, 0.05

// allowance returns what to take off the saving of t for the noise that the samples hide: half of the
// way to [roughLoad.leastSaving]. Most traces lose nothing on their real minutes, and a few lose all of the way.
func (r *roughLoad) allowance(t *trial) float64 {
	if r == nil {
		return 0
	}
	today := float64(r.smoothNow.later.Paid)
	if half := (share(today-float64(t.later.Paid), today) - r.leastSaving(t)) / 2; half >= leastAllowance {
		return min(half, mostAllowance)
	}
	return 0
}

// keeps reports whether t nearly keeps an objective on the rough load.
func (r *roughLoad) keeps(t *trial, o schedule.Objective) bool {
	return r == nil || r.of(t).Later.Short <= nearly(o)
}

// bearsOut reports whether t still saves on the rough load, and keeps the objective or, without one, today's risk.
func (r *roughLoad) bearsOut(t *trial, o schedule.Objective) bool {
	switch {
	case r == nil:
		return true
	case r.leastSaving(t) <= 0:
		return false
	case o != 0:
		return r.keeps(t, o)
	}
	return r.of(t).Later.Short <= luck(max(nearMiss*r.now.Later.Short, r.smoothNow.Later.Short))
}
