package plan

import (
	"math"
	"slices"
	"time"

	"github.com/floorcast/floorcast/evaluate"
	"github.com/floorcast/floorcast/forecast/series"
)

// The cases of a plan.
const (
	Low = iota
	Expected
	Bad
	cases
)

// quantiles are those of the level of load in each case.
var quantiles = [cases]float64{0.1, 0.5, 0.9}

// A Peak is the most that runs at once.
type Peak struct {
	Replicas int `json:"replicas"`
	evaluate.Resources
}

func combine(a, b evaluate.Resources, f func(a, b float64) float64) evaluate.Resources {
	return evaluate.Resources{Cores: f(a.Cores, b.Cores), MemoryGiB: f(a.MemoryGiB, b.MemoryGiB), GPUs: f(a.GPUs, b.GPUs)}
}

// Usage is what runs over a span, in one case.
type Usage struct {
	ReplicaHours float64 `json:"replica_hours"`
	Cost         float64 `json:"cost"` // of the workloads that have a price
	Peak         Peak    `json:"peak"`

	pricedHours float64
}

// Figures are the usage in the expected and in the bad case.
type Figures struct {
	Usage
	Bad Usage `json:"bad"`
}

// A Month is the part of a calendar month that a plan covers.
type Month struct {
	From time.Time `json:"from"`
	Days float64   `json:"days"`
	Figures
}

// A Row is the figures of a workload, of an owner or of the fleet.
type Row struct {
	Name      string `json:"name,omitempty"`
	Owner     string `json:"owner,omitempty"`
	Workloads int    `json:"workloads"`
	Priced    int    `json:"priced"` // how many of them have a price
	Figures
	Months []Month `json:"months"`
}

// hours are the usage in each hour of a span.
type hours []Usage

// hoursOf sums up the replicas of each minute.
func hoursOf(replicas []int, price float64, each evaluate.Resources) hours {
	all := make(hours, 0, len(replicas)/60)
	for minutes := range slices.Chunk(replicas, 60) {
		var sum, peak int
		for _, n := range minutes {
			sum, peak = sum+n, max(peak, n)
		}
		u, n := Usage{ReplicaHours: float64(sum) / 60}, float64(peak)
		u.Cost, u.Peak = price*u.ReplicaHours, Peak{peak, combine(each, each, func(v, _ float64) float64 { return n * v })}
		if price > 0 {
			u.pricedHours = u.ReplicaHours
		}
		all = append(all, u)
	}
	return all
}

// beside returns h with another workload's hours added. Peaks in the same hour count as coinciding.
func (h hours) beside(other hours) hours {
	if h == nil {
		return slices.Clone(other)
	}
	for i, o := range other {
		h[i].spend(o)
		p, q := &h[i].Peak, o.Peak
		*p = Peak{p.Replicas + q.Replicas, combine(p.Resources, q.Resources, func(a, b float64) float64 { return a + b })}
	}
	return h
}

func (u *Usage) spend(o Usage) {
	u.ReplicaHours, u.Cost, u.pricedHours = u.ReplicaHours+o.ReplicaHours, u.Cost+o.Cost, u.pricedHours+o.pricedHours
}

func (h hours) sum() (u Usage) {
	for _, o := range h {
		u.spend(o)
		p, q := u.Peak, o.Peak
		u.Peak = Peak{max(p.Replicas, q.Replicas), combine(p.Resources, q.Resources, math.Max)}
	}
	return u
}

// A group is the hours of some workloads, in each case.
type group struct {
	workloads, priced int
	cases             [cases]hours
}

func (g *group) add(other group) {
	g.workloads, g.priced = g.workloads+other.workloads, g.priced+other.priced
	for c := range g.cases {
		g.cases[c] = g.cases[c].beside(other.cases[c])
	}
}

func (g *group) figures(from, to int) Figures {
	return Figures{g.cases[Expected][from:to].sum(), g.cases[Bad][from:to].sum()}
}

// row returns the figures of a group whose first hour begins at start.
func (g *group) row(name, owner string, start time.Time) Row {
	n := len(g.cases[Expected])
	r := Row{Name: name, Owner: owner, Workloads: g.workloads, Priced: g.priced, Figures: g.figures(0, n)}
	for from := 0; from < n; {
		at := start.Add(time.Duration(from) * time.Hour)
		next := time.Date(at.Year(), at.Month()+1, 1, 0, 0, 0, 0, at.Location())
		to := min(n, from+int((next.Sub(at)+time.Hour-1)/time.Hour))
		r.Months, from = append(r.Months, Month{at, float64(to-from) / 24, g.figures(from, to)}), to
	}
	return r
}

func (h hours) dailyPeaks(start time.Time) series.Series {
	s := series.Series{Start: start, Step: 24 * time.Hour}
	for day := range slices.Chunk(h, 24) {
		s.Values = append(s.Values, float64(day.sum().Peak.Replicas))
	}
	return s
}
