package savings

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/floorcast/floorcast/evaluate"
)

// A Report is what floors did for many workloads. Figures of the two modes are never added together.
type Report struct {
	From      time.Time `json:"from"`
	To        time.Time `json:"to"`
	Totals    []Row     `json:"totals"` // one for each mode that occurs
	Owners    []Row     `json:"owners"`
	Workloads []Row     `json:"workloads"`
	Omitted   []Omitted `json:"omitted,omitempty"`
}

// Omitted is a workload that has no figures.
type Omitted struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

// A Row is the figures of one workload, of one owner or of all, in one mode. Each comes with floors,
// for the autoscaler alone, and as the gain, which is negative where floors did worse.
type Row struct {
	Name      string  `json:"name,omitempty"`
	Owner     string  `json:"owner,omitempty"`
	Mode      Mode    `json:"mode"`
	Workloads int     `json:"workloads"`
	Minutes   float64 `json:"minutes"` // that were counted, over all its workloads

	ReplicaHours      float64 `json:"replica_hours"`
	ReplicaHoursAlone float64 `json:"replica_hours_alone"`
	ReplicaHoursSaved float64 `json:"replica_hours_saved"`

	Priced    int     `json:"priced"` // the workloads that have a price, which are all that the costs cover
	Cost      float64 `json:"cost"`
	CostAlone float64 `json:"cost_alone"`
	CostSaved float64 `json:"cost_saved"`

	MinutesShort      float64 `json:"minutes_short"`
	MinutesShortAlone float64 `json:"minutes_short_alone"`
	MinutesPrevented  float64 `json:"minutes_prevented"`

	Fit    Fit                `json:"simulation,omitzero"` // zero where no replicas were counted
	Before *evaluate.Settings `json:"before,omitempty"`    // of one workload in enforce mode
	Days   []Day              `json:"days,omitempty"`      // in the totals only
}

// Fit sets a simulation of the autoscaler as it really was, floors and all, against the recorded replicas.
type Fit struct {
	RecordedHours  float64 `json:"recorded_replica_hours"` // of ready replicas, as are the next two
	SimulatedHours float64 `json:"simulated_replica_hours"`
	MissedHours    float64 `json:"absolute_error_replica_hours"`
	RecordedShort  float64 `json:"recorded_minutes_short"`
	SimulatedShort float64 `json:"simulated_minutes_short"`
}

// Miss is the mean difference between the two, as a share of the recorded replicas. It is NaN without any.
func (f Fit) Miss() float64 { return f.MissedHours / f.RecordedHours }

// A Day is the gains of one day in UTC.
type Day struct {
	Start             time.Time `json:"start"`
	ReplicaHoursSaved float64   `json:"replica_hours_saved"`
	MinutesPrevented  float64   `json:"minutes_prevented"`
}

func (f *Fit) add(length time.Duration, recorded, simulated step) {
	hours, minutes := length.Hours(), length.Minutes()
	f.merge(Fit{recorded.ready * hours, simulated.ready * hours, math.Abs(simulated.ready-recorded.ready) * hours, recorded.short * minutes, simulated.short * minutes})
}

func (f *Fit) merge(o Fit) {
	*f = Fit{
		f.RecordedHours + o.RecordedHours, f.SimulatedHours + o.SimulatedHours, f.MissedHours + o.MissedHours,
		f.RecordedShort + o.RecordedShort, f.SimulatedShort + o.SimulatedShort,
	}
}

func (r *Row) add(at time.Time, length time.Duration, with, alone step) {
	hours, minutes := length.Hours(), length.Minutes()
	r.Minutes += minutes
	r.ReplicaHours += with.paid * hours
	r.ReplicaHoursAlone += alone.paid * hours
	r.MinutesShort += with.short * minutes
	r.MinutesShortAlone += alone.short * minutes
	const day = 24 * time.Hour
	if n := len(r.Days); n == 0 || at.Sub(r.Days[n-1].Start) >= day {
		r.Days = append(r.Days, Day{Start: at.UTC().Truncate(day)})
	}
	today := &r.Days[len(r.Days)-1]
	today.ReplicaHoursSaved += (alone.paid - with.paid) * hours
	today.MinutesPrevented += (alone.short - with.short) * minutes
}

// finish works out what follows from the sums of one workload.
func (r *Row) finish(of *Record) {
	r.ReplicaHoursSaved, r.MinutesPrevented = r.ReplicaHoursAlone-r.ReplicaHours, r.MinutesShortAlone-r.MinutesShort
	if price := of.Workload.Price; price > 0 {
		r.Priced, r.Cost, r.CostAlone, r.CostSaved = 1, r.ReplicaHours*price, r.ReplicaHoursAlone*price, r.ReplicaHoursSaved*price
	}
	if r.Mode == Enforce {
		r.Before = new(of.Before)
	}
}

func (r *Row) merge(o Row) {
	r.Workloads, r.Priced, r.Minutes = r.Workloads+o.Workloads, r.Priced+o.Priced, r.Minutes+o.Minutes
	r.ReplicaHours += o.ReplicaHours
	r.ReplicaHoursAlone += o.ReplicaHoursAlone
	r.ReplicaHoursSaved += o.ReplicaHoursSaved
	r.Cost += o.Cost
	r.CostAlone += o.CostAlone
	r.CostSaved += o.CostSaved
	r.MinutesShort += o.MinutesShort
	r.MinutesShortAlone += o.MinutesShortAlone
	r.MinutesPrevented += o.MinutesPrevented
	r.Fit.merge(o.Fit)
}

// Sum returns the report of the rows of many workloads, which it takes over. Enforce mode comes first,
// and within a mode what saved most.
func Sum(from, to time.Time, rows []Row, omitted []Omitted) Report {
	r := Report{
		From: from.UTC(), To: to.UTC(), Workloads: append([]Row{}, rows...), Omitted: omitted,
		Totals: group(rows, func(Row) string { return "" }), Owners: group(rows, func(r Row) string { return r.Owner }),
	}
	for i := range r.Totals {
		r.Totals[i].Days = days(rows, r.Totals[i].Mode)
	}
	for i := range r.Workloads {
		r.Workloads[i].Days = nil
	}
	slices.SortFunc(r.Workloads, byGain)
	return r
}

func group(rows []Row, owner func(Row) string) []Row {
	type key struct {
		owner string
		mode  Mode
	}
	sums := map[key]Row{}
	for _, row := range rows {
		k := key{owner(row), row.Mode}
		sum := sums[k]
		sum.Owner, sum.Mode = k.owner, k.mode
		sum.merge(row)
		sums[k] = sum
	}
	return append([]Row{}, slices.SortedFunc(maps.Values(sums), byGain)...)
}

func days(rows []Row, mode Mode) []Day {
	sums := map[time.Time]Day{}
	for _, row := range rows {
		for _, d := range row.Days {
			if sum := sums[d.Start]; row.Mode == mode {
				sums[d.Start] = Day{d.Start, sum.ReplicaHoursSaved + d.ReplicaHoursSaved, sum.MinutesPrevented + d.MinutesPrevented}
			}
		}
	}
	return slices.SortedFunc(maps.Values(sums), func(a, b Day) int { return a.Start.Compare(b.Start) })
}

func byGain(a, b Row) int {
	return cmp.Or(cmp.Compare(a.Mode, b.Mode), cmp.Compare(b.CostSaved, a.CostSaved), cmp.Compare(b.ReplicaHoursSaved, a.ReplicaHoursSaved),
		cmp.Compare(a.Owner, b.Owner), cmp.Compare(a.Name, b.Name))
}
