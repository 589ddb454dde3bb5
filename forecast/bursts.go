package forecast

import (
	"math"
	"slices"
)

// markBursts sets Bursty and Burst in the rows of t.
func (f *fit) markBursts(a *seasonalTable, t table) {
	if !f.mixes {
		return
	}
	stride, today := max(1, a.slotsIn(burstStride)), -1
	var from sources
	for n := range t.rows {
		r, cell := &t.rows[n], a.cellOf(t.from+n)
		if r.Scatter < burstScatter {
			continue
		}
		if d := cell / a.slots; d != today {
			from.find(a, d)
			today = d
		}
		slot := cell % a.slots
		if n > 0 && slot%stride != 0 && t.rows[n-1].Scatter >= burstScatter {
			r.Burst, r.Bursty = t.rows[n-1].Burst, t.rows[n-1].Bursty
		} else {
			r.Burst, r.Bursty = a.burstHeight(from.alike, slot-slot%stride+stride/2)
		}
	}
}

// burstHeight returns the highest z of the newest like days around a slot, if they agree on bursts.
func (a *seasonalTable) burstHeight(alike [][]float32, slot int) (height float32, ok bool) {
	around := func(values []float32, radius int) []float32 {
		return values[max(0, slot-radius):min(a.slots, slot+radius+1)]
	}
	reach, heightReach := max(burstSlots, a.slotsIn(burstRadius)), max(2, a.slotsIn(burstHeightRadius))
	tops := make([]float32, 0, profileLikeDays)
	var highest float32
	days := 0
	for _, values := range alike {
		wide := around(values, reach)
		if !slices.ContainsFunc(wide, measured) {
			continue
		}
		top := highestOf(wide)
		highest, height = max(highest, top), max(height, highestOf(around(values, heightReach)))
		if burstsIn(wide, top) >= burstsADay {
			tops = append(tops, top)
		}
		if days++; days == profileLikeDays || days-len(tops) > profileLikeDays-burstDays {
			break
		}
	}
	return height, len(tops) >= burstDays && highest-slices.Min(tops) <= burstAgreement
}

func highestOf(values []float32) float32 {
	var key uint32 // values of z sort as their bits do, which takes no branch
	for _, z := range values {
		if measured(z) {
			key = max(key, math.Float32bits(z))
		}
	}
	return math.Float32frombits(key)
}

func burstsIn(values []float32, top float32) (n int) {
	off := false
	for _, z := range values {
		if z < top-burstOff {
			off = true
		} else if off && z > top-burstOn {
			n, off = n+1, false
		}
	}
	return n
}

// trackBursts keeps how far bursts have lately passed their usual height.
func (f *fit) trackBursts(s *state, z float32, r *row) {
	if s.BurstExcess -= f.rates.peak * s.BurstExcess; r.Bursty {
		s.BurstExcess = max(s.BurstExcess, z-r.Burst)
	}
}

// burstLimit returns the z that no quantile of a bursty row passes.
func burstLimit(s *state, r *row, ordinary bool) float32 {
	if ordinary {
		return r.Burst
	}
	return r.Burst + s.BurstExcess
}
