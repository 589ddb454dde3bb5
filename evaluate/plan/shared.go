package plan

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/schedule"
)

// A SharedCeiling is a limit on which several workloads draw, and when their total meets it. The total
// is of each one's peak in the hour, under its own maximum.
type SharedCeiling struct {
	Name      string      `json:"name"`
	Limit     float64     `json:"limit"`
	Workloads int         `json:"workloads"`
	Expected  SharedReach `json:"expected"`
	Bad       SharedReach `json:"bad"`
	// Lift is the limit that leaves a replica of any member to spare in the bad case, or 0 if it is not reached.
	Lift float64 `json:"lift_to,omitempty"`
}

// SharedReach is how one case meets a shared ceiling.
type SharedReach struct {
	At    time.Time `json:"reached_at,omitzero"`
	Peak  float64   `json:"peak"`
	Event float64   `json:"event_peak,omitempty"` // the peak during the plan's event
}

// draws adds up what workloads take of each shared ceiling, by its name.
type draws map[string]*draw

type draw struct {
	limit, largest float64 // largest is the most that a replica takes
	workloads      int
	hours          [cases][]float64
}

func (all draws) add(ceilings []schedule.Ceiling, g group) {
	for _, ceiling := range ceilings {
		d := all[ceiling.Name]
		if d == nil {
			d = &draw{limit: ceiling.Limit}
			for c := range d.hours {
				d.hours[c] = make([]float64, len(g.cases[c]))
			}
			all[ceiling.Name] = d
		}
		d.workloads, d.largest = d.workloads+1, max(d.largest, ceiling.PerReplica)
		for c, hours := range g.cases {
			for h := range hours {
				d.hours[c][h] += float64(hours[h].Peak.Replicas) * ceiling.PerReplica
			}
		}
	}
}

func (all draws) ceilings(o Options) (ceilings []SharedCeiling) {
	for _, name := range slices.Sorted(maps.Keys(all)) {
		d := all[name]
		reach := func(hours []float64) SharedReach {
			r := SharedReach{Peak: slices.Max(hours)}
			if h := slices.IndexFunc(hours, func(total float64) bool { return total >= d.limit }); h >= 0 {
				r.At = o.From.Add(time.Duration(h) * time.Hour)
			}
			if e := o.Event; e != nil {
				for _, total := range (series.Series{Start: o.From, Step: time.Hour, Values: hours}).Slice(e.From.Add(1-time.Hour), e.To).Values {
					r.Event = max(r.Event, total)
				}
			}
			return r
		}
		c := SharedCeiling{Name: name, Limit: d.limit, Workloads: d.workloads, Expected: reach(d.hours[Expected]), Bad: reach(d.hours[Bad])}
		if peak := max(c.Expected.Peak, c.Bad.Peak); peak >= d.limit {
			c.Lift = math.Ceil(peak + d.largest)
		}
		ceilings = append(ceilings, c)
	}
	return ceilings
}
