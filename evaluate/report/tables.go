package report

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/floorcast/floorcast/evaluate"
	"github.com/floorcast/floorcast/internal/prose"
)

// A grid is a table that both the terminal and the page show.
type grid struct {
	Columns []column
	Rows    []row
}

type column struct {
	Title   string
	Numeric bool
}

type row struct {
	Cells  []string
	Marked bool
}

// A field makes one column of a grid of T.
type field[T any] struct {
	column
	cell   func(T) string
	hidden bool
}

func words[T any](title string, cell func(T) string) field[T] {
	return field[T]{column: column{Title: title}, cell: cell}
}

func figure[T any](title string, format func(float64) string, value func(T) float64) field[T] {
	return field[T]{column: column{title, true}, cell: func(item T) string { return format(value(item)) }}
}

func (f field[T]) when(shown bool) field[T] {
	f.hidden = !shown
	return f
}

func tabulate[T any](items []T, fields ...field[T]) grid {
	g := grid{Rows: make([]row, len(items))}
	for _, f := range fields {
		if f.hidden {
			continue
		}
		g.Columns = append(g.Columns, f.column)
		for i, item := range items {
			g.Rows[i].Cells = append(g.Rows[i].Cells, f.cell(item))
		}
	}
	return g
}

var (
	plain   = prose.Figure
	percent = prose.Percent
)

func signed(share float64) string {
	switch {
	case math.Abs(share) < 1e-5:
		return percent(0)
	case share > 0:
		return "+" + percent(share)
	}
	return percent(share)
}

func change(amount float64) string {
	if amount > 0 {
		return "+" + plain(amount)
	}
	return plain(amount)
}

func against(o, today evaluate.Outcome) string { return signed(o.ReplicaHours/today.ReplicaHours - 1) }

func seconds(s float64) string { return prose.Span(time.Duration(s * float64(time.Second))) }

func stamp(t time.Time) string { return t.Format("Mon 2 Jan 2006 15:04") }

var strategyNames = map[evaluate.Strategy]string{
	evaluate.FixedFleet: "Fixed fleet", evaluate.Reactive: "Reactive, as today", evaluate.Retuned: "Reactive, best target",
	evaluate.FixedMinimum: "Best fixed minimum", evaluate.Cron: "Weekly schedule", evaluate.Floors: "floorcast added",
	evaluate.FileFloors: "Added, from the file",
	evaluate.Tuned:      "floorcast, tuned", evaluate.Stopped: "Tuned, floorcast off", evaluate.Foresight: "Perfect foresight",
}

func settings(t evaluate.Trial) string {
	switch t.Strategy {
	case evaluate.FixedFleet:
		return plain(float64(t.Settings.Min))
	case evaluate.Foresight:
		return ""
	}
	if o := t.Settings.Objective; o != 0 {
		return targetAndMin(t.Settings) + ", " + o.String()
	}
	return targetAndMin(t.Settings)
}

func targetAndMin(s evaluate.Settings) string {
	return fmt.Sprintf("%s, min %d", percent(s.Target), s.Min)
}

func unserved(s *evaluate.Scaling) string {
	if s.Queued {
		return "Served late"
	}
	return "Unserved"
}

func strategies(r *evaluate.Result) grid {
	type trial = evaluate.Trial
	s := r.Scaling
	today := s.Trial(evaluate.Reactive).Later
	coldStarts := slices.ContainsFunc(s.Trials, func(t trial) bool { return t.Later.ColdStarts > 0 })
	g := tabulate(s.Trials,
		words("Strategy", func(t trial) string { return strategyNames[t.Strategy] }),
		words("Settings", settings),
		figure("Replica-hours", plain, func(t trial) float64 { return t.Later.ReplicaHours }),
		figure("Cost", prose.Money, func(t trial) float64 { return t.Later.Cost }).when(s.Price > 0),
		field[trial]{column: column{"Against today", true}, cell: func(t trial) string { return against(t.Later, today) }},
		figure("Minutes short", plain, func(t trial) float64 { return t.Later.MinutesShort }),
		figure(unserved(s), percent, func(t trial) float64 { return t.Later.Unserved }),
		figure("Worst shortage", plain, func(t trial) float64 { return t.Later.WorstShortage }),
		figure("Mean wait", seconds, func(t trial) float64 { return t.Later.MeanWait }).when(s.Queued),
		figure("Longest wait", seconds, func(t trial) float64 { return t.Later.LongestWait }).when(s.Queued),
		figure("Cold starts", plain, func(t trial) float64 { return float64(t.Later.ColdStarts) }).when(coldStarts),
		figure("Scaling actions", plain, func(t trial) float64 { return float64(t.Later.Actions) }),
		figure("Minutes at max", plain, func(t trial) float64 { return t.Later.MinutesAtMax }).when(s.Max > 0),
	)
	for i, t := range s.Trials {
		g.Rows[i].Marked = t.Strategy == r.Verdict.Advised
	}
	return g
}

// objectives shows what each objective costs, with floors and with the best autoscaler in hindsight.
func objectives(r *evaluate.Result) grid {
	type priced = evaluate.PricedObjective
	s := r.Scaling
	today := s.Trial(evaluate.Reactive).Later
	perMonth := r.Verdict.HoursToday / max(today.ReplicaHours, 1e-9)
	cell := func(title string, of func(priced) *evaluate.Trial, text func(*evaluate.Trial) string) field[priced] {
		return field[priced]{column: column{title, true}, cell: func(p priced) string {
			if t := of(p); t != nil {
				return text(t)
			}
			return "none"
		}}
	}
	floors, alone := func(p priced) *evaluate.Trial { return &p.Floors }, func(p priced) *evaluate.Trial { return p.Alone }
	hours := func(t *evaluate.Trial) string { return against(t.Later, today) }
	money := func(t *evaluate.Trial) string { return prose.Money(t.Later.Cost * perMonth) }
	return tabulate(s.Objectives,
		words("Objective", func(p priced) string {
			if p.Objective == r.Verdict.Objective && s.Trial(evaluate.Floors).Settings.Objective == 0 {
				return p.Objective.String() + " (today's)"
			}
			return p.Objective.String()
		}),
		cell("Hours with floors", floors, hours),
		cell("Cost with floors", floors, money).when(s.Price > 0),
		cell("Kept with floors", floors, func(t *evaluate.Trial) string { return evaluate.Met(t.Later.Short) }),
		cell("Hours without floors", alone, hours),
		cell("Cost without floors", alone, money).when(s.Price > 0),
		cell("Autoscaler without floors", alone, func(t *evaluate.Trial) string { return targetAndMin(t.Settings) }),
	)
}

func objectivesCaption(r *evaluate.Result) string {
	s := r.Scaling
	text := fmt.Sprintf("What each objective takes, in replica-hours against today's. Under floors the autoscaler is at %s. Without them, it has its best settings in hindsight.",
		targetAndMin(s.Trial(evaluate.Tuned).Settings))
	if s.Price > 0 {
		text += " Costs are for 30 days, and today's is " + prose.Money(r.Verdict.HoursToday*s.Price) + "."
	}
	return text
}

func horizon(s evaluate.Score) string { return seconds(60 * float64(s.HorizonMinutes)) }

func scores(signal evaluate.SignalResult) grid {
	type score = evaluate.Score
	return tabulate(signal.Scores,
		words("Model", func(s score) string { return string(s.Model) }),
		words("Up to", horizon),
		figure("MAE", plain, func(s score) float64 { return float64(s.MAE) }),
		figure("RMSE", plain, func(s score) float64 { return float64(s.RMSE) }),
		figure("WAPE", percent, func(s score) float64 { return float64(s.WAPE) }),
		figure("MASE", plain, func(s score) float64 { return float64(s.MASE) }),
		figure("Bias", signed, func(s score) float64 { return float64(s.Bias) }),
		figure("Pinball p90", plain, func(s score) float64 { return float64(s.Pinball) }),
		figure("Under p90", percent, func(s score) float64 { return float64(s.Cover90) }),
		figure("Under p99", percent, func(s score) float64 { return float64(s.Cover99) }),
	)
}

func misses(signal evaluate.SignalResult) grid {
	type miss = evaluate.Miss
	return tabulate(signal.Misses,
		words("Time", func(m miss) string { return stamp(m.At) }),
		figure("Load", plain, func(m miss) float64 { return m.Load }),
		figure("Forecast", plain, func(m miss) float64 { return m.Forecast }),
		figure("Its p99", plain, func(m miss) float64 { return m.High }),
	)
}

var findingNames = map[evaluate.Finding]string{
	evaluate.Cheaper: "use: cheaper", evaluate.Safer: "use: safer", evaluate.NoUse: "do not use",
	evaluate.TooShort: "too short", evaluate.Unscaled: "no capacity",
}

// ranking shows what each workload's advice changes in 30 days, which for "do not use" may be to retune the autoscaler.
func ranking(results []*evaluate.Result) grid {
	type result = *evaluate.Result
	gain := func(title string, format func(float64) string, value func(*evaluate.Verdict) float64) field[result] {
		return field[result]{column: column{title, true}, cell: func(r result) string {
			if !r.Verdict.Changes() {
				return ""
			}
			return format(value(&r.Verdict))
		}}
	}
	scaled := slices.ContainsFunc(results, func(r result) bool { return r.Scaling != nil })
	priced := slices.ContainsFunc(results, func(r result) bool { return r.Scaling != nil && r.Scaling.Price > 0 })
	return tabulate(results,
		words("Workload", func(r result) string { return r.Name }),
		words("Advice", advice).when(scaled),
		gain("Against today", signed, func(v *evaluate.Verdict) float64 { return -v.Saving }).when(scaled),
		gain("Replica-hours", change, func(v *evaluate.Verdict) float64 { return -v.HoursSaved }).when(scaled),
		gain("Cost", change, func(v *evaluate.Verdict) float64 { return -v.MoneySaved }).when(priced),
		gain("Minutes short", change, func(v *evaluate.Verdict) float64 { return -v.MinutesAvoided }).when(scaled),
		figure("Retuning alone", signed, func(r result) float64 { return -r.Verdict.Alone.Saving }).when(scaled),
		field[result]{column: column{"Forecast WAPE", true}, cell: func(r result) string {
			if scores := r.Signals[0].Scores; len(scores) > 0 {
				return percent(float64(scores[0].WAPE))
			}
			return ""
		}},
	)
}

func advice(r *evaluate.Result) string {
	text := findingNames[r.Verdict.Finding]
	if r.Verdict.Finding == evaluate.NoUse && r.Verdict.Changes() {
		text += ": retune"
	}
	if r.Verdict.CloseCall {
		text += " (close)"
	}
	return text
}

// overview sums up a fleet. Its figures are the net of the ranking: what costs more is set against what saves.
func overview(results []*evaluate.Result) string {
	f := evaluate.SumUp(results)
	if f.Judged == 0 {
		return fmt.Sprintf("None of the %d workloads has a verdict.", len(results))
	}
	text := fmt.Sprintf("Floors help %d of %d workloads.", f.Helped, len(results))
	if f.Advised != (evaluate.Gain{}) {
		text += fmt.Sprintf(" In 30 days, all the advice together %s, and %s.", netCost(f.Advised), netRisk(f.Advised.MinutesAvoided))
	}
	if f.Alone != (evaluate.Gain{}) {
		text += fmt.Sprintf(" Retuning the autoscalers alone %s, and %s.", netCost(f.Alone), netRisk(f.Alone.MinutesAvoided))
	}
	return text
}

func netCost(g evaluate.Gain) string {
	text := "saves " + plain(g.HoursSaved) + " replica-hours"
	if g.HoursSaved < 0 {
		text = "adds " + plain(-g.HoursSaved) + " replica-hours"
	}
	switch {
	case g.MoneySaved > 0:
		text += " (" + prose.Money(g.MoneySaved) + " saved)"
	case g.MoneySaved < 0:
		text += " (at a cost of " + prose.Money(-g.MoneySaved) + ")"
	}
	return text
}

func netRisk(avoided float64) string {
	if avoided < 0 {
		return "adds " + plain(-avoided) + " minutes short"
	}
	return "avoids " + plain(avoided) + " minutes short"
}

// setting says what was replayed, and under which settings.
func setting(r *evaluate.Result) string {
	text := fmt.Sprintf("Replayed %s to %s %s", stamp(r.From), stamp(r.To), r.To.Location())
	if r.Input != "" {
		text += ", from " + r.Input
	}
	s := r.Scaling
	if s == nil {
		return text + "."
	}
	var capacities []string
	for _, signal := range r.Signals {
		capacities = append(capacities, plain(signal.Capacity))
		if len(r.Signals) > 1 {
			capacities[len(capacities)-1] += " of " + signal.Name
		}
	}
	text += ". Capacity: " + strings.Join(capacities, " or ") + " a replica."
	if s.Price > 0 {
		text += " Price: " + plain(s.Price) + " a replica-hour."
	}
	today, bound := s.Trial(evaluate.Reactive).Settings, "no maximum"
	if s.Max > 0 {
		bound = "maximum " + strconv.Itoa(s.Max)
	}
	return text + fmt.Sprintf(" Today's autoscaler: %s, target %s, minimum %d, %s, warm-up %s.",
		s.Kind, percent(today.Target), today.Min, bound, seconds(s.WarmupSeconds))
}

func parts(r *evaluate.Result) string {
	goal := "today's risk"
	if o := r.Scaling.Trial(evaluate.Floors).Settings.Objective; o != 0 {
		goal = o.String()
	}
	return fmt.Sprintf("Settings were chosen on the first %s, to keep %s at least cost. The figures are from the last %s.",
		prose.Span(r.Scaling.Split.Sub(r.From)), goal, prose.Span(r.To.Sub(r.Scaling.Split)))
}

func tomorrow(s *evaluate.Scaling) string {
	t := s.Tomorrow
	var sentences []string
	if !t.PeakAt.IsZero() {
		text := fmt.Sprintf("In the next 24 hours the floor peaks at %d, on %s", t.Peak, stamp(t.PeakAt))
		if t.Peak < s.Max {
			text += fmt.Sprintf(", below the maximum of %d", s.Max)
		}
		sentences = append(sentences, text+".")
	}
	for _, warning := range t.Warnings {
		sentences = append(sentences, "Warning: "+strings.TrimSuffix(warning, ".")+".")
	}
	return strings.Join(sentences, " ")
}

// caveats returns the notes of r, and what was not replayed.
func caveats(r *evaluate.Result) []string {
	notes := slices.Clone(r.Notes)
	if len(r.NotReplayed) > 0 {
		notes = append(notes, "Not replayed: "+strings.Join(r.NotReplayed, ", ")+".")
	}
	return notes
}
