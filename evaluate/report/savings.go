package report

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/floorcast/floorcast/evaluate"
	"github.com/floorcast/floorcast/evaluate/savings"

	"github.com/floorcast/floorcast/internal/prose"
)

// Savings is a report of what floors did, and the rows of it that are listed.
type Savings struct {
	savings.Report
	ByOwner bool
}

func (s Savings) rows() []savings.Row {
	if s.ByOwner {
		return s.Owners
	}
	return s.Workloads
}

// Text writes s for a terminal.
func (s Savings) Text(w io.Writer) error {
	var p page
	p.paragraph(s.period())
	for _, part := range s.parts() {
		p.paragraph(part.Headline)
		p.table(part.Table)
	}
	if len(s.Totals) == 0 {
		p.paragraph("Nothing was recorded in this time.")
	}
	p.list("Note: ", s.notes())
	_, err := io.WriteString(w, strings.TrimRight(p.String(), "\n")+"\n")
	return err
}

// JSON writes every figure of s, by workload and by owner.
func (s Savings) JSON(w io.Writer) error {
	return writeJSON(w, struct {
		Version int `json:"version"`
		savings.Report
	}{Version, s.Report})
}

// CSV writes the listed rows, and then the totals. escape makes a user's words safe as a cell.
func (s Savings) CSV(w io.Writer, escape func(string) string) error {
	type row = savings.Row
	number := func(title string, value func(row) float64) field[row] { return figure(title, csvNumber, value) }
	level := "workload"
	if s.ByOwner {
		level = "owner"
	}
	g := tabulate(slices.Concat(s.rows(), s.Totals),
		words("level", func(row) string { return level }),
		words("workload", func(r row) string { return escape(r.Name) }),
		words("owner", func(r row) string { return escape(r.Owner) }),
		words("mode", func(r row) string { return string(r.Mode) }),
		number("workloads", func(r row) float64 { return float64(r.Workloads) }),
		number("minutes", func(r row) float64 { return r.Minutes }),
		number("replica_hours", func(r row) float64 { return r.ReplicaHours }),
		number("replica_hours_alone", func(r row) float64 { return r.ReplicaHoursAlone }),
		number("replica_hours_saved", func(r row) float64 { return r.ReplicaHoursSaved }),
		number("cost", func(r row) float64 { return ifPriced(r, r.Cost) }),
		number("cost_alone", func(r row) float64 { return ifPriced(r, r.CostAlone) }),
		number("cost_saved", func(r row) float64 { return ifPriced(r, r.CostSaved) }),
		number("minutes_short", func(r row) float64 { return r.MinutesShort }),
		number("minutes_short_alone", func(r row) float64 { return r.MinutesShortAlone }),
		number("minutes_prevented", func(r row) float64 { return r.MinutesPrevented }),
		number("simulation_error", func(r row) float64 { return r.Fit.Miss() }),
	)
	for _, r := range g.Rows[len(s.rows()):] {
		r.Cells[0] = "total"
	}
	return g.writeCSV(w)
}

func ifPriced(r savings.Row, cost float64) float64 {
	if r.Priced == 0 {
		return math.NaN()
	}
	return cost
}

func (s Savings) period() string {
	text := fmt.Sprintf("What floors did from %s to %s UTC.", stamp(s.From), stamp(s.To))
	if first := s.FirstDay(); first.After(s.From) {
		text += " The records start on " + date(first) + "."
	}
	return text
}

// FirstDay returns the start of the first day that has figures, or zero.
func (s Savings) FirstDay() (first time.Time) {
	for _, t := range s.Totals {
		if len(t.Days) > 0 && (first.IsZero() || t.Days[0].Start.Before(first)) {
			first = t.Days[0].Start
		}
	}
	return first
}

// A savingsPart is the figures of one mode.
type savingsPart struct {
	Total    savings.Row
	Headline string
	Table    grid
	Members  grid // the workloads, where Table lists owners
}

func (s Savings) parts() (parts []savingsPart) {
	for _, total := range s.Totals {
		part := savingsPart{Total: total, Headline: savingsHeadline(total), Table: savingsTable(s.rows(), total, s.ByOwner)}
		if s.ByOwner {
			part.Members = savingsTable(s.Workloads, total, false)
		}
		parts = append(parts, part)
	}
	return parts
}

func savingsHeadline(t savings.Row) string {
	subject, would := "Enforced on "+workloads(t.Workloads)+", floors", " "
	if t.Mode == savings.Shadow {
		subject, would = "In shadow mode on "+workloads(t.Workloads)+", floors", " would have "
	}
	verb, amount := "saved", plain(math.Abs(t.ReplicaHoursSaved))+" replica-hours"
	if t.ReplicaHoursSaved < 0 || t.Mode == savings.Shadow {
		verb = "added"
	}
	details := []string{percent(math.Abs(t.ReplicaHoursSaved) / t.ReplicaHoursAlone)}
	switch {
	case t.CostSaved > 0:
		details = append(details, "costing "+prose.Money(t.CostSaved)+" less")
	case t.CostSaved < 0:
		details = append(details, "costing "+prose.Money(-t.CostSaved)+" more")
	}
	risk := fmt.Sprintf("prevented %s of %s short", plain(t.MinutesPrevented), prose.Minutes(t.MinutesShortAlone))
	switch {
	case t.MinutesPrevented < 0:
		risk = fmt.Sprintf("were short for %s, where the autoscaler alone would have been for %s", prose.Minutes(t.MinutesShort), plain(t.MinutesShortAlone))
	case t.MinutesShortAlone == 0:
		risk = "had no shortage to prevent"
	}
	return fmt.Sprintf("%s%s%s %s (%s), and %s.", subject, would, verb, amount, strings.Join(details, ", "), risk)
}

func workloads(n int) string { return prose.Count(n, "workload") }

func savingsTable(all []savings.Row, total savings.Row, byOwner bool) grid {
	type row = savings.Row
	rows := slices.DeleteFunc(slices.Clone(all), func(r row) bool { return r.Mode != total.Mode })
	owned := slices.ContainsFunc(rows, func(r row) bool { return r.Owner != "" })
	summed := len(rows) > 1
	if summed {
		rows = append(rows, total)
	}
	g := tabulate(rows,
		words("Workload", func(r row) string { return r.Name }).when(!byOwner),
		words("Owner", func(r row) string { return cmp.Or(r.Owner, "(none)") }).when(byOwner || owned),
		figure("Workloads", plain, func(r row) float64 { return float64(r.Workloads) }).when(byOwner),
		words("Before", func(r row) string {
			if r.Before == nil {
				return ""
			}
			return targetAndMin(*r.Before)
		}).when(!byOwner && total.Mode == savings.Enforce),
		figure("Days counted", plain, func(r row) float64 { return r.Minutes / float64(r.Workloads) / (24 * 60) }),
		figure("Replica-hours", plain, func(r row) float64 { return r.ReplicaHours }),
		figure("Hours saved", plain, func(r row) float64 { return r.ReplicaHoursSaved }),
		figure("Cost", prose.Money, func(r row) float64 { return ifPriced(r, r.Cost) }).when(total.Priced > 0),
		figure("Cost saved", prose.Money, func(r row) float64 { return ifPriced(r, r.CostSaved) }).when(total.Priced > 0),
		figure("Minutes short", plain, func(r row) float64 { return r.MinutesShort }),
		figure("Minutes prevented", plain, func(r row) float64 { return r.MinutesPrevented }),
		figure("Simulation error", percent, func(r row) float64 { return r.Fit.Miss() }),
	)
	if summed {
		cells := g.Rows[len(rows)-1].Cells
		if !byOwner && owned {
			cells[1] = ""
		}
		cells[0] = "Total"
	}
	return g
}

// notes says how the figures were made, and which of them to doubt.
func (s Savings) notes() (notes []string) {
	for _, t := range s.Totals {
		method := "Enforced floors are set against a simulation of the autoscaler alone, at the target and minimum that it had before."
		if t.Mode == savings.Shadow {
			method = "Shadow floors are added to the recorded replicas, after a warm-up. They save money only once the autoscaler runs hotter: see floorcast backtest."
		}
		if f := t.Fit; f.RecordedHours > 0 {
			method += fmt.Sprintf(" A simulation of what really ran is %s off the recorded replicas minute by minute, and %s in total. It is short for %s against the recorded %s.",
				percent(f.Miss()), signed(f.SimulatedHours/f.RecordedHours-1), prose.Minutes(f.SimulatedShort), plain(f.RecordedShort))
		}
		if t.Priced > 0 && t.Priced < t.Workloads {
			method += fmt.Sprintf(" Costs cover only the %s with a price.", workloads(t.Priced))
		}
		notes = append(notes, method)
	}
	some := func(format string, applies func(savings.Row) bool) {
		var names []string
		for _, r := range s.Workloads {
			if applies(r) {
				names = append(names, r.Name)
			}
		}
		if slices.Sort(names); len(names) > 0 {
			notes = append(notes, fmt.Sprintf(format, prose.List(slices.Compact(names))))
		}
	}
	some("No replicas were counted for %s, so a simulation stands in for the record.", func(r savings.Row) bool { return r.Fit == savings.Fit{} })
	some("The simulation is over "+strings.TrimSuffix(percent(evaluate.PoorFit), "%")+"%% off for %s. Check the capacity and the autoscaler's settings before you quote these figures.",
		func(r savings.Row) bool { return r.Mode == savings.Enforce && r.Fit.Miss() > evaluate.PoorFit })
	byReason := map[string][]string{}
	for _, o := range s.Omitted {
		byReason[o.Reason] = append(byReason[o.Reason], o.Name)
	}
	for _, o := range s.Omitted {
		if names := byReason[o.Reason]; names[0] == o.Name {
			notes = append(notes, fmt.Sprintf("Left out %s: %s.", prose.List(names), o.Reason))
		}
	}
	return notes
}
