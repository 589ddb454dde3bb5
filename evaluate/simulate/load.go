package simulate

import (
	"math"
	"time"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/schedule"
)

// A Load is a workload's load in full replicas, on the grid of a simulation.
type Load struct {
	Start  time.Time
	Tick   time.Duration
	Total  []float64 // the largest over all signals; NaN where any has a gap
	direct []float64 // the largest over the signals that are not queues; NaN likewise
	queues []queue
}

// Tick returns the tick for load with the given step: a minute, or the HPA's sync period where the load or the
// warm-up is finer than that.
func Tick(step, warmup time.Duration) time.Duration {
	if step < time.Minute || warmup < 2*time.Minute && warmup%time.Minute != 0 {
		return hpaSync
	}
	return time.Minute
}

// NewLoad returns the load of a span, from the samples of each signal.
func NewLoad(signals []schedule.Signal, samples []series.Series, span series.Range, tick time.Duration) *Load {
	n := int(max(0, (span.To.Sub(span.From)+tick-1)/tick))
	l := &Load{Start: span.From, Tick: tick, Total: make([]float64, n), direct: make([]float64, n)}
	for k, signal := range signals {
		var arrived []float64
		if signal.Queue != nil {
			arrived = make([]float64, n+1)
			l.queues = append(l.queues, queue{arrived, max(signal.Queue.MaxWait.Seconds(), 1) / tick.Seconds()})
		}
		for i, load := range Resample(samples[k], span, tick) {
			replicas := load / signal.FullAt()
			if replicas > MostReplicas { // a wrong sample, which no simulation may follow
				load, replicas = math.NaN(), math.NaN()
			}
			l.Total[i] = max(l.Total[i], replicas)
			switch {
			case arrived == nil:
				l.direct[i] = max(l.direct[i], replicas)
			case math.IsNaN(load):
				arrived[i+1], l.direct[i] = arrived[i], load
			default:
				arrived[i+1] = arrived[i] + replicas
			}
		}
	}
	return l
}

// Resample returns the mean of s in each tick of the span.
//
// Within a longer step, load is taken to move along a line through the step's mean, with van Leer's
// monotonized central slope. That keeps each mean, adds no peak and leaves a sharp edge sharp. A
// staircase would instead hand the reactive autoscaler jumps that never happened, to the floors' credit.
func Resample(s series.Series, span series.Range, tick time.Duration) []float64 {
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
		before, at, after := s.After(middle-s.Step), s.After(middle), s.After(middle+s.Step)
		out.Values[i] = at
		if left, right := at-before, after-at; left*right > 0 && s.Step > tick {
			slope := math.Copysign(min(2*math.Abs(left), 2*math.Abs(right), math.Abs(left+right)/2), left)
			out.Values[i] += slope * (float64(middle%s.Step)/float64(s.Step) - 0.5)
		}
	}
	return out.Values
}

// Queued reports whether any signal is a queue.
func (l *Load) Queued() bool { return len(l.queues) > 0 }

// Duration returns the length of so many ticks.
func (l *Load) Duration(ticks int) time.Duration { return time.Duration(ticks) * l.Tick }

// Time returns when tick i starts.
func (l *Load) Time(i int) time.Time { return l.Start.Add(l.Duration(i)) }

// Ticks returns the ticks that it takes for span to pass.
func (l *Load) Ticks(span time.Duration) int { return int((span + l.Tick - 1) / l.Tick) }

// SeriesOf returns a value for each tick as a series.
func (l *Load) SeriesOf(value func(i int) float64) series.Series {
	s := series.Series{Start: l.Start, Step: l.Tick, Values: make([]float64, len(l.Total))}
	for i := range s.Values {
		s.Values[i] = value(i)
	}
	return s
}

// first returns the first demand that was measured.
func (l *Load) first() float64 {
	for _, v := range l.Total {
		if !math.IsNaN(v) {
			return v
		}
	}
	return 0
}

func (l *Load) backlogs() []backlog {
	backlogs := make([]backlog, len(l.queues))
	for i, q := range l.queues {
		backlogs[i].queue = q
	}
	return backlogs
}
