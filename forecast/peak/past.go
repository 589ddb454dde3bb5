package peak

import (
	"math"
	"slices"
	"sync"
	"time"

	"github.com/floorcast/floorcast/forecast/series"
)

const day = 24 * time.Hour

const (
	// Memory is how much history [Recall] uses.
	Memory = pastDays*day + time.Hour

	pastDays  = 14
	pastHours = 24
	// levelSpan is the time over which load is averaged into the level from which it rises.
	levelSpan = 10 * time.Minute
	// leastRise is the share of the mean load that is added to the usual sharp rise. Load that is
	// idle for all but a few hours a week would otherwise have none.
	leastRise = 0.05
	// nearby is how far from its usual time a surge still counts as the same one.
	nearby = 30 * time.Minute
)

// A Past is what the load did at the times of day that come next.
type Past struct {
	// Mean is the mean load of the last week. Rise is how far the peak over the lead got above the
	// level before it, in the sharpest 2% of a usual day of that week. Highest is the
	// peak of such a day, or 0.
	Mean, Rise, Highest float64

	grid
	rows []precedent // one for each cell of the time that it serves
}

// A grid is the cells in which the model sees load: steps or, for finer ones, about a minute each.
type grid struct {
	origin      time.Time
	cell        time.Duration
	lead, level int // in cells
}

func (g grid) cells(d time.Duration) int { return int((d + g.cell/2) / g.cell) }

// pool returns the highest sample of s in each of the n cells before end, in the memory of dst.
func (g grid) pool(dst []float64, s series.Series, end time.Time, n int) []float64 {
	dst = slices.Grow(dst[:0], n)[:n]
	for i := range dst {
		dst[i] = gap
	}
	start := end.Add(-time.Duration(n) * g.cell)
	if s = s.Slice(start, end); len(s.Values) == 0 {
		return dst
	}
	at := s.Start.Sub(start)
	i, within := int(at/g.cell), at%g.cell
	for _, v := range s.Values {
		if v >= 0 && v <= math.MaxFloat32 && !(v <= dst[i]) {
			dst[i] = math.Abs(v) // not -0
		}
		if within += s.Step; within >= g.cell {
			i, within = i+1, within-g.cell
		}
	}
	return dst
}

// peakAt returns the highest load over the lead from cell i, and riseAt how far that is above the level before.
func (g grid) peakAt(load []float64, i int) float64 { return highest(part(load, i, i+g.lead)) }

func (g grid) riseAt(load []float64, i int) float64 {
	return g.peakAt(load, i) - series.Mean(part(load, i-g.level, i))
}

// A precedent sums up one time of day. Each value is NaN if no sample tells.
type precedent struct {
	peaks  [8]float32 // yesterday, a week ago, a summary of all days, and one of the peaks nearby
	rises  [5]float32 // yesterday, a week ago, and a summary of all days
	hourly [3]float32 // a summary of the rises at that minute of the hour
}

// A scratch is the memory that [Recall] works in.
type scratch struct {
	load []float64
	days [pastDays][]float64
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// Recall sums up the history before end, for peaks over the lead. It leaves out the unusual spans.
// The result serves for so long after end, which must be under 22 hours.
func Recall(history series.Series, end time.Time, serves, lead time.Duration, unusual []series.Range) *Past {
	g := grid{origin: end, cell: history.Step * max(1, time.Minute/history.Step)}
	g.lead, g.level = int((lead+g.cell-1)/g.cell), max(2, g.cells(levelSpan))
	n := g.cells(Memory)
	m := scratches.Get().(*scratch)
	defer scratches.Put(m)
	m.load = g.pool(m.load, history, end, n)
	load := series.Series{Start: end.Add(-time.Duration(n) * g.cell), Step: g.cell, Values: m.load}
	for _, r := range unusual {
		masked := load.Slice(r.From.Add(1-g.cell), r.To).Values
		for i := range masked {
			masked[i] = gap
		}
	}

	p := &Past{grid: g, rows: make([]precedent, g.cells(serves))}
	week := load.Tail(7 * day).Values
	p.Mean, p.Rise, p.Highest = series.Mean(week), g.usualRise(week), g.usualPeak(week)
	if p.Mean > 0 {
		p.Rise += leastRise * p.Mean
	}
	p.recallDays(load.Values, &m.days)
	p.recallHours(load.Values)
	return p
}

// usualRise takes the sharpest 2% of each day, and then the median day, which one freak day hardly moves.
func (g grid) usualRise(load []float64) float64 {
	var days, sharpest []float64
	stride := (g.lead + 1) / 2
	keep := 2 + g.cells(day)/stride/50 // the sharpest 2% of a whole day
	for end := len(load); end > 0; end -= g.cells(day) {
		sharpest = sharpest[:0]
		n := 0
		for i, first := end-g.lead, max(0, end-g.cells(day)); i > first; i -= stride {
			rise := g.riseAt(load, i)
			if math.IsNaN(rise) {
				continue
			}
			if n++; len(sharpest) < keep {
				sharpest = append(sharpest, rise)
			} else if rise <= sharpest[keep-1] {
				continue
			}
			k := len(sharpest) - 1
			for ; k > 0 && sharpest[k-1] < rise; k-- {
				sharpest[k] = sharpest[k-1]
			}
			sharpest[k] = rise
		}
		if n > 0 {
			days = append(days, sharpest[n-1-nearestRank(0.98, n)])
		}
	}
	if rise := quantile(days, 0.5); rise > 0 {
		return rise
	}
	return 0
}

// usualPeak returns the median of the days' peaks.
func (g grid) usualPeak(load []float64) float64 {
	var days []float64
	for end := len(load); end > 0; end -= g.cells(day) {
		days = append(days, highest(part(load, end-g.cells(day), end)))
	}
	if peak := quantile(days, 0.5); peak > 0 {
		return peak
	}
	return 0
}

func (p *Past) recallDays(load []float64, days *[pastDays][]float64) {
	// Each day's peaks are worked out once, for the rows and for the time around them.
	around := p.cells(nearby)
	var starts [pastDays]int
	for d := range days {
		days[d], starts[d] = days[d][:0], len(load)-p.cells(time.Duration(d+1)*day)
		for i := range len(p.rows) + 2*around {
			days[d] = append(days[d], p.peakAt(load, starts[d]-around+i))
		}
	}
	for i := range p.rows {
		var peaks, rises, near [pastDays]float64
		for d := range days {
			then := starts[d] + i
			peaks[d] = days[d][around+i]
			rises[d], near[d] = peaks[d]-series.Mean(part(load, then-p.level, then)), peaks[d]
			if high := highestOfEvery(days[d][i:i+2*around+1], p.lead); !math.IsNaN(high) {
				near[d] = max(peaks[d], high)
			}
		}
		row := &p.rows[i]
		row.peaks[0], row.peaks[1] = float32(peaks[0]), float32(peaks[6])
		row.rises[0], row.rises[1] = float32(rises[0]), float32(rises[6])
		summarize(row.peaks[2:5], peaks[:])
		summarize(row.peaks[5:], near[:])
		summarize(row.rises[2:], rises[:])
	}
}

// recallHours looks at a day of hours, from the newest whose peak is known for every row.
func (p *Past) recallHours(load []float64) {
	hour := p.cells(time.Hour)
	var starts [pastHours]int
	for h := range starts {
		starts[h] = len(load) - p.cells(time.Duration(h+2)*time.Hour)
	}
	for i := range p.rows {
		if i >= hour {
			p.rows[i].hourly = p.rows[i-hour].hourly
			continue
		}
		var rises [pastHours]float64
		for h := range rises {
			rises[h] = p.riseAt(load, starts[h]+i)
		}
		summarize(p.rows[i].hourly[:], rises[:])
	}
}

// summarize writes the median, the 85th percentile and the highest of at most [pastHours] values, apart from NaN.
// It sorts integers that are ordered as the values are, since that takes no branch that could be mispredicted.
func summarize(dst []float32, values []float64) {
	flip := func(bits int32) int32 { return bits ^ bits>>31&math.MaxInt32 } // it is its own inverse
	var buffer [pastHours]int32
	sorted := buffer[:0]
	for _, v := range values {
		if math.IsNaN(v) {
			continue
		}
		key := flip(int32(math.Float32bits(float32(v))))
		for i, other := range sorted {
			sorted[i], key = min(key, other), max(key, other)
		}
		sorted = append(sorted, key)
	}
	for i, q := range [...]float64{0.5, 0.85, 1} {
		if dst[i] = float32(math.NaN()); len(sorted) > 0 {
			dst[i] = math.Float32frombits(uint32(flip(sorted[nearestRank(q, len(sorted))])))
		}
	}
}

func nearestRank(q float64, n int) int { return int(q*float64(n-1) + 0.5) }

// quantile leaves out NaN, and is NaN of nothing. It overwrites values.
func quantile(values []float64, q float64) float64 {
	if values = slices.DeleteFunc(values, math.IsNaN); len(values) == 0 {
		return math.NaN()
	}
	return series.Rank(values, nearestRank(q, len(values)))
}

// part returns as much of load[from:to] as there is.
func part(load []float64, from, to int) []float64 {
	to = max(0, min(to, len(load)))
	return load[min(max(0, from), to):to]
}

// gap is the NaN of a cell with no sample. Its sign is set, so that its bits come before those of any load.
var gap = math.Copysign(math.NaN(), -1)

// bitsOf returns an integer that is ordered as loads are. The larger of two integers is found with no
// branch, which noisy load would often send the unexpected way.
func bitsOf(load float64) int64 { return int64(math.Float64bits(load)) }

// highestOfEvery returns the highest of every so many cells. It skips gaps, and is a gap for nothing.
func highestOfEvery(cells []float64, stride int) float64 {
	top := bitsOf(gap)
	for i := 0; i < len(cells); i += stride {
		top = max(top, bitsOf(cells[i]))
	}
	return math.Float64frombits(uint64(top))
}

func highest(cells []float64) float64 { return highestOfEvery(cells, 1) }
