package forecast

import (
	"math"
	"slices"
	"time"

	"github.com/viterin/vek/vek32"

	"github.com/floorcast/floorcast/forecast/calendar"
)

// A seasonalTable lays history out by local day and time of day, so that "the same time on an earlier
// day" follows the local clock. A day has one slot for each whole step that fits in 24 hours.
// When the clocks go forward an hour of slots stays empty; when they go back, one is used twice.
type seasonalTable struct {
	from     int // the step of cell[0]
	slots    int
	firstDay calendar.Day
	holiday  []bool    // by day
	cell     []int32   // by step: day×slots + slot
	z        []float32 // by cell; NaN where nothing is to be learned
	daysOff  weekdays
	memory   *scratch // of cell and z, and of all that is made from them
}

// weekdays is a set of days of the week.
type weekdays uint8

func (w weekdays) has(d time.Weekday) bool { return w>>d&1 == 1 }

// newSeasonalTable lays out steps [from, to), of which z holds the first.
func newSeasonalTable(m *scratch, g grid, cal *calendar.Calendar, from, to int, z []float32) *seasonalTable {
	a := &seasonalTable{from: from, slots: int(day / g.step), cell: m.cells.take(to - from), memory: m}
	a.firstDay = cal.Day(g.time(from)) - 1 // the clocks may go back over midnight
	midnight, slotLength := int64(a.firstDay)*int64(day), int64(day)/int64(a.slots)
	var highest int32
	for i := from; i < to; {
		at := g.time(i).In(cal.Location())
		_, offset := at.Zone()
		until := to
		if _, change := at.ZoneBounds(); !change.IsZero() && change.Before(g.time(to)) {
			until = max(i+1, g.index(change.Add(-1))+1)
		}
		local := at.UnixNano() + int64(offset)*int64(time.Second) - midnight
		cell, within := int32(local/slotLength), local%slotLength
		for ; i < until; i++ { // a step is no longer than a slot
			a.cell[i-from], highest = cell, max(highest, cell)
			if within += int64(g.step); within >= slotLength {
				cell, within = cell+1, within-slotLength
			}
		}
	}
	a.holiday = make([]bool, int(highest)/a.slots+1)
	for d := range a.holiday {
		a.holiday[d] = cal.Holiday(a.firstDay + calendar.Day(d))
	}
	a.z = m.floats.take(len(a.holiday) * a.slots)
	fill(a.z, nan)
	for n, v := range z {
		if measured(v) {
			a.z[a.cell[n]] = v
		}
	}
	return a
}

func (a *seasonalTable) days() int { return len(a.holiday) }

func (a *seasonalTable) day(d int) []float32 { return a.z[d*a.slots : (d+1)*a.slots] }

func (a *seasonalTable) cellOf(step int) int { return int(a.cell[step-a.from]) }

func (a *seasonalTable) weekday(d int) time.Weekday { return (a.firstDay + calendar.Day(d)).Weekday() }

func (a *seasonalTable) off(d int) bool { return a.daysOff.has(a.weekday(d)) }

// phase returns the place of a cell in the week.
func (a *seasonalTable) phase(cell int) int32 {
	return int32(int(a.weekday(cell/a.slots))*a.slots + cell%a.slots)
}

// slotsIn returns the whole slots in d.
func (a *seasonalTable) slotsIn(d time.Duration) int { return int(d / (day / time.Duration(a.slots))) }

// findDaysOff returns the one to three days in a row that differ most from the rest of the week.
// Saturday and Sunday win unless others are clearly better, and always before a week is seen.
func (a *seasonalTable) findDaysOff() weekdays {
	const parts = 8 // of a day
	var sum, count [7][parts]float64
	for d := range a.days() {
		if a.holiday[d] {
			continue
		}
		w := a.weekday(d)
		for part := range parts {
			s, n := sumOf(a.day(d)[part*a.slots/parts : (part+1)*a.slots/parts])
			sum[w][part] += s
			count[w][part] += n
		}
	}
	best := weekdays(1<<time.Saturday | 1<<time.Sunday)
	if slices.Contains(count[:], [parts]float64{}) {
		return best
	}
	contrast := func(set weekdays) (total float64) {
		for part := range parts {
			var s, n [2]float64
			for w := range 7 {
				s[set>>w&1] += sum[w][part]
				n[set>>w&1] += count[w][part]
			}
			gap := s[0]*n[1] - s[1]*n[0]
			total += gap * gap / max(1, n[0]*n[1]*(n[0]+n[1]))
		}
		return total
	}
	most := weekendBias*contrast(best) + 1e-6
	for w := range 7 {
		for _, run := range []int{0b1, 0b11, 0b111} {
			set := weekdays((run<<w | run<<w>>7) & 0x7f)
			if c := contrast(set); c > most {
				best, most = set, c
			}
		}
	}
	return best
}

// dropOutliers empties the cells that lie far outside what every other day of their kind shows
// at that time. What has happened twice stays, so weekly jobs and lasting changes are learned.
func (a *seasonalTable) dropOutliers(noise float32) {
	gap := outlierNoises*noise + outlierMargin
	var working, off [][]float32
	for d, holiday := range a.holiday {
		switch {
		case holiday:
		case a.off(d):
			off = append(off, a.day(d))
		default:
			working = append(working, a.day(d))
		}
	}
	ordinary := slices.Concat(working, off)
	for _, kind := range [...][][]float32{working, off} {
		for slot := range a.slots {
			e := extremesOf(kind, slot)
			if e.n < outlierDays {
				if e = extremesOf(ordinary, slot); e.n < outlierDays {
					continue
				}
			}
			margin := gap + (e.high-e.low)*outlierRanges
			if e.highest <= e.high+margin && e.lowest >= e.low-margin {
				continue
			}
			for _, values := range kind {
				if v := values[slot]; v > e.high+margin || v < e.low-margin {
					values[slot] = nan
				}
			}
		}
	}
}

// extremes are the two lowest and the two highest of n values.
type extremes struct {
	lowest, low, high, highest float32
	n                          int
}

func extremesOf(days [][]float32, slot int) extremes {
	// Values of z are not negative, so their bits sort as they do, and integers sort without branches.
	lowest, low := uint32(math.MaxUint32), uint32(math.MaxUint32)
	var high, highest uint32
	n := 0
	for _, values := range days {
		if v := values[slot]; measured(v) {
			key := math.Float32bits(v)
			lowest, low = min(lowest, key), min(low, max(lowest, key))
			highest, high = max(highest, key), max(high, min(highest, key))
			n++
		}
	}
	z := math.Float32frombits
	return extremes{z(lowest), z(low), z(high), z(highest), n}
}

// noise returns the median difference between a cell and the same time a day before.
func (a *seasonalTable) noise() float32 {
	diffs := vek32.Sub_Into(a.memory.floats.take(len(a.z)-a.slots), a.z[a.slots:], a.z[:len(a.z)-a.slots])
	vek32.Abs_Inplace(diffs)
	return medianOf(diffs)
}

// meanDay returns the mean of all days, with straight lines across times that none has.
func (a *seasonalTable) meanDay() []float32 {
	mean, count := make([]float32, a.slots), make([]float32, a.slots)
	for d := range a.days() {
		for slot, z := range a.day(d) {
			if measured(z) {
				count[slot]++
				mean[slot] += (z - mean[slot]) / count[slot]
			}
		}
	}
	first := slices.IndexFunc(count, func(n float32) bool { return n > 0 })
	for last, i := first, first+1; first >= 0 && i <= first+a.slots; i++ {
		if count[i%a.slots] == 0 {
			continue
		}
		for j := last + 1; j < i; j++ {
			mean[j%a.slots] = lerp(mean[last%a.slots], mean[i%a.slots], float32(j-last)/float32(i-last))
		}
		last = i
	}
	return mean
}
