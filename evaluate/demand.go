package evaluate

import (
	"math"
	"time"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/schedule"
)

// A demand is a workload's load in full replicas, on the grid of a simulation.
type demand struct {
	start  time.Time
	tick   time.Duration
	total  []float64 // the largest over all signals; NaN where any has a gap
	direct []float64 // the largest over the signals that are not queues; NaN likewise
	queues []queue
}

// simulationTick is a minute, or the HPA's sync period where the load or the warm-up is finer than that.
func simulationTick(w *Workload) time.Duration {
	if warmup := w.Contract.Warmup; w.step() < time.Minute || warmup < 2*time.Minute && warmup%time.Minute != 0 {
		return hpaSync
	}
	return time.Minute
}

func newDemand(w *Workload, span series.Range, tick time.Duration) *demand {
	n := int(max(0, (span.To.Sub(span.From)+tick-1)/tick))
	d := &demand{start: span.From, tick: tick, total: make([]float64, n), direct: make([]float64, n)}
	for k, signal := range w.Contract.Signals {
		var arrived []float64
		if signal.Queue != nil {
			arrived = make([]float64, n+1)
			d.queues = append(d.queues, queue{arrived, max(signal.Queue.MaxWait.Seconds(), 1) / tick.Seconds()})
		}
		for i, load := range resample(w.Signals[k].Load, span, tick) {
			replicas := load / capacity(signal)
			if replicas > mostReplicas { // a wrong sample, which no simulation may follow
				load, replicas = math.NaN(), math.NaN()
			}
			d.total[i] = max(d.total[i], replicas)
			switch {
			case arrived == nil:
				d.direct[i] = max(d.direct[i], replicas)
			case math.IsNaN(load):
				arrived[i+1], d.direct[i] = arrived[i], load
			default:
				arrived[i+1] = arrived[i] + replicas
			}
		}
	}
	return d
}

// capacity returns the load at which one replica is full.
func capacity(s schedule.Signal) float64 {
	if s.Queue != nil {
		return 1 / s.Queue.PerMessage.Seconds()
	}
	return s.Capacity
}

// resample returns the mean of s in each tick of the span.
//
// Within a longer step, load is taken to move along a line through the step's mean, with van Leer's
// monotonized central slope. That keeps each mean, adds no peak and leaves a sharp edge sharp. A
// staircase would instead hand the reactive autoscaler jumps that never happened, to the floors' credit.
func resample(s series.Series, span series.Range, tick time.Duration) []float64 {
	if s.Step < tick {
		return s.Means(span, tick).Values
	}
	out, since := series.Missing(span.From, span.To, tick), span.From.Sub(s.Start)
	if s.Step == tick && since%tick == 0 {
		out.Fill(s)
		return out.Values
	}
	for i := range out.Values {
		middle := since + time.Duration(i)*tick + tick/2
		before, at, after := valueAfter(s, middle-s.Step), valueAfter(s, middle), valueAfter(s, middle+s.Step)
		out.Values[i] = at
		if left, right := at-before, after-at; left*right > 0 && s.Step > tick {
			slope := math.Copysign(min(2*math.Abs(left), 2*math.Abs(right), math.Abs(left+right)/2), left)
			out.Values[i] += slope * (float64(middle%s.Step)/float64(s.Step) - 0.5)
		}
	}
	return out.Values
}

// valueAfter is [series.Series.At] for a time so long after the start of s, and several times as fast.
func valueAfter(s series.Series, since time.Duration) float64 {
	if since < 0 || since >= time.Duration(len(s.Values))*s.Step {
		return math.NaN()
	}
	return s.Values[since/s.Step]
}

func (d *demand) duration(ticks int) time.Duration { return time.Duration(ticks) * d.tick }

func (d *demand) time(i int) time.Time { return d.start.Add(d.duration(i)) }

// ticks returns the ticks that it takes for span to pass.
func (d *demand) ticks(span time.Duration) int { return int((span + d.tick - 1) / d.tick) }

// first returns the first demand that was measured.
func (d *demand) first() float64 {
	for _, v := range d.total {
		if !math.IsNaN(v) {
			return v
		}
	}
	return 0
}

func (d *demand) backlogs() []backlog {
	backlogs := make([]backlog, len(d.queues))
	for i, q := range d.queues {
		backlogs[i].queue = q
	}
	return backlogs
}
