package evaluate

import (
	"hash/fnv"
	"math"
	"slices"
	"time"

	"github.com/floorcast/floorcast/evaluate/margin"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/schedule"
)

// runIn is how long before a block its replay starts, so that the autoscaler and the floors have settled.
const runIn = time.Hour

// BlockEnd returns when the margin of a workload was last due to be chosen, by the time t. The name
// offsets that by whole steps, so that a fleet spreads its work.
func BlockEnd(name string, step time.Duration, t time.Time) time.Time {
	h := fnv.New32a()
	h.Write([]byte(name))
	unit := max(time.Minute, step.Truncate(time.Minute))
	offset := unit * (time.Duration(h.Sum32()) % max(1, margin.BlockSpan/unit))
	return series.Align(t.Add(-offset), margin.BlockSpan).Add(offset)
}

func (w *Workload) blockEnd(t time.Time) time.Time { return BlockEnd(w.Name, w.step(), t) }

// firstBlock returns the start of the oldest block that a choice at t looks at.
func (w *Workload) firstBlock(t time.Time) time.Time {
	return w.blockEnd(t).Add(-time.Duration(margin.Blocks) * margin.BlockSpan)
}

// until returns w without the samples that are not complete at end.
func (w Workload) until(end time.Time) *Workload {
	w.Signals = slices.Clone(w.Signals)
	for i := range w.Signals {
		load := &w.Signals[i].Load
		*load = load.Slice(load.Start, load.Time(load.Index(end)))
	}
	return &w
}

// replayBlock runs the autoscaler a, which has its defaults, through the block that ends at end,
// under the floors of the rungs. It reads no later sample.
func replayBlock(w *Workload, t *tape, a Autoscaler, end time.Time) (b margin.Block) {
	start := end.Add(-margin.BlockSpan)
	s := w.until(end).simulator(series.Range{From: start.Add(-runIn), To: end})
	counted := make([]int, 0, len(s.Total))
	for i := s.Ticks(runIn); i < len(s.Total); i++ {
		if at := s.Time(i); !math.IsNaN(s.Total[i]) && t.forecasts(at) && !w.excludes(at) {
			counted = append(counted, i)
		}
	}
	if len(counted) == 0 {
		return b
	}
	minutes, target := s.Tick.Minutes(), a.Status(0)
	limit := float64(max(w.Contract.Limit(&target), a.Baseline(&w.Contract)))
	try := func(r int) {
		tuning := schedule.Tuning{Margin: margin.Rung(r).Margin(), Through: start, Replayed: margin.BlockSpan}
		t.steer(s, a, schedule.LeastObjective, func(time.Time) schedule.Tuning { return tuning }, nil)
		for _, i := range counted {
			b.Paid[r] += minutes * float64(s.Replicas[i])
			switch {
			case !s.Short(i):
			case s.Total[i] <= limit:
				b.Short[r] += minutes
			case r == margin.Rungs-1:
				b.Capped += minutes
			}
		}
	}
	try(0)
	try(margin.Rungs - 1)
	fillRungs(&b, 0, margin.Rungs-1, try)
	b.Minutes = minutes * float64(len(counted))
	return b
}

// fillRungs fills in the rungs between two that have been tried. Where both were equally short, those
// between are taken to be so too. Their cost is then interpolated, if it is the same or the two are near.
func fillRungs(b *margin.Block, low, high int, try func(rung int)) {
	const near = 3
	if high-low > 1 && (b.Short[low] != b.Short[high] || high-low > near && b.Paid[low] != b.Paid[high]) {
		middle := (low + high) / 2
		try(middle)
		fillRungs(b, low, middle, try)
		fillRungs(b, middle, high, try)
		return
	}
	from, to := margin.Rung(low).Margin(), margin.Rung(high).Margin()
	for r := low + 1; r < high; r++ {
		b.Short[r] = b.Short[low]
		b.Paid[r] = b.Paid[low] + math.Round((b.Paid[high]-b.Paid[low])*(margin.Rung(r).Margin()-from)/(to-from))
	}
}

// excludes reports whether the owner has told floorcast not to learn from a time.
func (w *Workload) excludes(at time.Time) bool {
	return slices.ContainsFunc(w.Signals, func(s Signal) bool {
		return slices.ContainsFunc(s.Options.Exclude, func(r series.Range) bool { return r.Contains(at) })
	})
}

// A ladder is every block of a backtest under one autoscaler. It serves any objective.
type ladder struct {
	workload   *Workload
	tape       *tape
	autoscaler Autoscaler // with its defaults
	start      time.Time
	blocks     []margin.Block
}

// tunings returns the tuning that the service has at each time, which the tape must have reached.
func (l *ladder) tunings(objective schedule.Objective) func(now time.Time) schedule.Tuning {
	var (
		chooser = margin.NewChooser(objective)
		tuning  schedule.Tuning
		next    time.Time // the end of the block under way
	)
	return func(now time.Time) schedule.Tuning {
		if now.Before(next) {
			return tuning
		}
		end := l.workload.blockEnd(l.workload.final(now))
		if next = end.Add(margin.BlockSpan); end.Equal(tuning.Through) {
			return tuning
		}
		n := max(0, int(end.Sub(l.start)/margin.BlockSpan))
		for len(l.blocks) < n {
			l.blocks = append(l.blocks, replayBlock(l.workload, l.tape, l.autoscaler, l.start.Add(time.Duration(len(l.blocks)+1)*margin.BlockSpan)))
		}
		tuning = chooser.After(l.blocks[:n])
		tuning.Through, tuning.Target = end, l.autoscaler.Target
		return tuning
	}
}

// final returns the time before which every signal's samples are final at now.
func (w *Workload) final(now time.Time) time.Time {
	final := now
	for _, s := range w.Signals {
		if t := s.Load.Time(s.Load.Index(now.Add(-s.Settle))); t.Before(final) {
			final = t
		}
	}
	return final
}
