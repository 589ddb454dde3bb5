package demand

import (
	"math"
	"slices"
	"time"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/schedule"
)

const (
	// A shift is told of once it has lasted shiftAge, and until it is a day old.
	shiftAge = time.Hour
	// shiftBlock is the time over which load is averaged to look for one.
	shiftBlock = 10 * time.Minute
	// sideBlocks on each side of a jump show the level there.
	sideBlocks = 3
)

// leastJump is the log of the least factor of a shift. It is under 2, since load moves meanwhile.
var leastJump = math.Log(1.7)

// leastStep is the least factor across the block of a shift itself.
const leastStep = 1.6

var leastLogStep = math.Log(leastStep)

// A shift is a sudden change of load by a factor, which has lasted and is no part of its pattern.
// A new unit, or a series that is counted twice, looks just as real growth does.
type shift struct {
	at     time.Time
	factor float64 // 0 for no shift
}

// meanBlocks returns the mean load in each whole block of s, and NaN for no load.
func meanBlocks(s series.Series) series.Series {
	if len(s.Values) == 0 {
		return s
	}
	size := int((shiftBlock + s.Step - 1) / s.Step)
	blocks := series.Series{Step: time.Duration(size) * s.Step}
	s = s.Slice(series.Align(s.Start.Add(blocks.Step-1), blocks.Step), s.End())
	blocks.Start, blocks.Values = s.Start, make([]float64, len(s.Values)/size)
	for b := range blocks.Values {
		var sum, n float64
		for _, v := range s.Values[b*size:][:size] {
			if measured(v) {
				sum, n = sum+v, n+1
			}
		}
		if blocks.Values[b] = sum / n; sum == 0 {
			blocks.Values[b] = math.NaN()
		}
	}
	return blocks
}

// toLogs replaces each value of s by its log.
func toLogs(s series.Series) series.Series {
	for i, v := range s.Values {
		s.Values[i] = math.Log(v)
	}
	return s
}

// jumpAt returns the log of the factor by which load jumps across block i, if the blocks on its two
// sides lie well apart, and else 0.
func jumpAt(blocks []float64, i int) float64 {
	if i < sideBlocks || i+sideBlocks >= len(blocks) {
		return 0
	}
	before, after := blocks[i-sideBlocks:i], blocks[i+1:][:sideBlocks]
	jump := after[0] - before[sideBlocks-1]
	if math.Abs(jump) >= leastLogStep && max(slices.Min(after)-slices.Max(before), slices.Min(before)-slices.Max(after)) >= math.Abs(jump)/2 {
		return jump
	}
	return 0
}

// jumps reports whether recent may hold a shift that is old enough to tell of.
func jumps(recent series.Series) bool {
	blocks := meanBlocks(recent)
	if blocks.Step > 2*shiftBlock {
		return true // too few to tell, and history at such a step is cheap to read
	}
	// As a rule no block is far from the next but one, which is seen without the logs.
	far := false
	for i := 2; i < len(blocks.Values) && !far; i++ {
		before, after := blocks.Values[i-2], blocks.Values[i]
		far = before > leastStep*after || after > leastStep*before
	}
	if !far {
		return false
	}
	for i := range toLogs(blocks).Values {
		if jumpAt(blocks.Values, i) != 0 && blocks.End().Sub(blocks.Time(i+1)) >= shiftAge {
			return true
		}
	}
	return false
}

// shiftSpan is the history in which [newestShift] looks, with the week that it compares.
const shiftSpan = week + day + RecentSpan

// findShift brings the follower's shift up to date, once in each block. It reads history only at
// first, while there is a shift, and after a jump.
func (f *Follower) findShift(recent series.Series) {
	end := series.Align(f.forecaster.Through(), shiftBlock)
	s := &f.shape
	if end.Equal(s.shiftSought) {
		return
	}
	if s.shiftSought.IsZero() || s.shift.factor > 0 || jumps(recent.Slice(recent.Start, end)) {
		load, err := f.history(end.Add(-shiftSpan), end)
		if err != nil {
			return // the next refit fails for the same cause, and says so
		}
		s.shift = newestShift(load)
	}
	s.shiftSought = end
}

func (s shift) reason() schedule.Reason {
	return schedule.Reason{Kind: schedule.ReasonShift, Value: s.factor, Time: s.at}
}

// newestShift returns the newest shift in the last day of load.
func newestShift(load series.Series) shift {
	blocks := toLogs(meanBlocks(load))
	if len(blocks.Values) == 0 || blocks.Step > time.Hour {
		return shift{}
	}
	perDay := int(day / blocks.Step)
	for i := blocks.Index(blocks.End().Add(-shiftAge)) - 1; i >= max(0, len(blocks.Values)-perDay); i-- {
		jump := jumpAt(blocks.Values, i)
		if jump == 0 || recurs(blocks, i, jump) {
			continue
		}
		for _, lag := range []int{7 * perDay, perDay} {
			if change, ok := holds(blocks, i, lag, jump); ok {
				return shift{at: sharpest(load.Slice(blocks.Time(i-1), blocks.Time(i+2)), jump), factor: math.Exp(change)}
			}
		}
	}
	return shift{}
}

// recurs reports whether load made half of such a jump within an hour of that time, on any of the
// seven days before block i.
func recurs(blocks series.Series, i int, jump float64) bool {
	for ago := day; ago <= week; ago += day {
		then := blocks.Time(i).Add(-ago)
		near := blocks.Slice(then.Add(-time.Hour-blocks.Step), then.Add(time.Hour+2*blocks.Step)).Values
		for k := 2; k < len(near); k++ {
			if (near[k]-near[k-2])/jump > 0.5 {
				return true
			}
		}
	}
	return false
}

// holds compares load with that lag blocks earlier. It returns the change in that log ratio at block
// i, if the ratio was steady before, has been so since, and has left 0 rather than come back to it.
func holds(s series.Series, i, lag int, jump float64) (change float64, ok bool) {
	blocks, from := s.Values, i-3*sideBlocks
	if from < lag {
		return 0, false
	}
	ratios := func(from, to int) (all []float64) {
		for k := from; k < to; k++ {
			if r := blocks[k] - blocks[k-lag]; !math.IsNaN(r) {
				all = append(all, r)
			}
		}
		return all
	}
	before, after := ratios(from, i), ratios(i+1, len(blocks))
	if len(before) < sideBlocks || len(after) < sideBlocks || time.Duration(len(after))*s.Step < shiftAge {
		return 0, false
	}
	median := func(x []float64) float64 { return slices.Sorted(slices.Values(x))[len(x)/2] }
	was, is := median(before), median(after)
	change = is - was
	near := func(level float64) func(float64) bool {
		return func(r float64) bool { return math.Abs(r-level) < math.Abs(change)/3 }
	}
	lasts := near(is)(after[len(after)-1])
	steady := func(x []float64, level float64) bool { return 10*len(slices.DeleteFunc(x, near(level))) <= len(x) }
	return change, lasts && math.Abs(change) >= leastJump && change/jump > 0.5 && is/change > 0.5 && steady(before, was) && steady(after, is)
}

// sharpest returns the stamp of the sample of s that moves most, from the one before, the way of jump.
func sharpest(s series.Series, jump float64) time.Time {
	at, most := s.Start, 0.0
	for i := 1; i < len(s.Values); i++ {
		if move := math.Log(s.Values[i]/s.Values[i-1]) / jump; move > most {
			at, most = s.Time(i), move
		}
	}
	return at
}
