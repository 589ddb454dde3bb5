package report

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/floorcast/floorcast/evaluate/plan"
	"github.com/floorcast/floorcast/internal/prose"
	"github.com/floorcast/floorcast/schedule"
)

// Plan renders a plan that has at least one workload.
type Plan struct{ *plan.Plan }

// A planSection is one answer of a plan, in the terminal and on the page.
type planSection struct {
	Title, Text string
	Table       grid
	Blocks      []codeBlock
}

type codeBlock struct{ Title, Code string }

// Text writes p for a terminal.
func (p Plan) Text(w io.Writer) error {
	var out page
	out.paragraph(p.Headline())
	for _, s := range p.sections() {
		out.paragraph(strings.TrimSpace(s.Title + ". " + s.Text))
		if len(s.Table.Rows) > 0 {
			out.table(s.Table)
		}
		for _, b := range s.Blocks {
			out.block(prose.Printable(b.Title), b.Code)
		}
	}
	out.list("Note: ", p.notes())
	_, err := io.WriteString(w, strings.TrimRight(out.String(), "\n")+"\n")
	return err
}

// JSON writes every figure of p.
func (p Plan) JSON(w io.Writer) error {
	return writeJSON(w, struct {
		Version int `json:"version"`
		*plan.Plan
		Notes []string `json:"notes"`
	}{Version, p.Plan, p.notes()})
}

// CSV writes a line for each month and case of each workload, each owner and the total. escape makes a
// user's words safe as a cell.
func (p Plan) CSV(w io.Writer, escape func(string) string) error {
	type line struct {
		level, month, which string
		row                 *plan.Row
		days                float64
		plan.Usage
	}
	var lines []line
	add := func(level string, r *plan.Row) {
		for _, m := range r.Months {
			month := m.From.Format("2006-01")
			lines = append(lines, line{level, month, "expected", r, m.Days, m.Usage}, line{level, month, "bad", r, m.Days, m.Bad})
		}
	}
	for i := range p.Workloads {
		add("workload", &p.Workloads[i].Row)
	}
	for i := range p.Owners {
		add("owner", &p.Owners[i])
	}
	add("total", &p.Total)
	return tabulate(lines,
		words("level", func(l line) string { return l.level }),
		words("workload", func(l line) string { return escape(l.row.Name) }),
		words("owner", func(l line) string { return escape(l.row.Owner) }),
		words("month", func(l line) string { return l.month }),
		figure("days", csvNumber, func(l line) float64 { return l.days }),
		words("case", func(l line) string { return l.which }),
		figure("replica_hours", csvNumber, func(l line) float64 { return l.ReplicaHours }),
		figure("cost", csvNumber, func(l line) float64 { return costOf(l.row, l.Usage) }),
		figure("peak_replicas", csvNumber, func(l line) float64 { return float64(l.Peak.Replicas) }),
		figure("peak_cores", csvNumber, func(l line) float64 { return cmp.Or(l.Peak.Cores, math.NaN()) }),
		figure("peak_memory_gib", csvNumber, func(l line) float64 { return cmp.Or(l.Peak.MemoryGiB, math.NaN()) }),
		figure("peak_gpus", csvNumber, func(l line) float64 { return cmp.Or(l.Peak.GPUs, math.NaN()) }),
	).writeCSV(w)
}

func costOf(r *plan.Row, u plan.Usage) float64 {
	if r.Priced == 0 {
		return math.NaN()
	}
	return u.Cost
}

func date(t time.Time) string { return t.Format("2 Jan 2006") }

func whole(n int) string { return plain(float64(n)) }

// Headline sums p up in two sentences.
func (p Plan) Headline() string {
	t, subject := p.Total, workloads(p.Total.Workloads)
	if len(p.Workloads) == 1 {
		subject = p.Workloads[0].Name
	}
	amount, bad := plain(t.ReplicaHours)+" replica-hours", plain(t.Bad.ReplicaHours)+" replica-hours"
	if t.Priced > 0 {
		amount, bad = amount+", costing "+prose.Money(t.Cost), bad+", costing "+prose.Money(t.Bad.Cost)
	}
	if p.Scenario != nil {
		subject = "with " + strings.Join(p.Scenario.Changes, " and ") + ", " + subject
	}
	return fmt.Sprintf("From %s to %s, %s should take %s. A bad case takes %s.", date(p.From), date(p.To.Add(-1)), subject, amount, bad)
}

func (p Plan) sections() []planSection {
	var all []planSection
	add := func(applies bool, section func() planSection) {
		if applies {
			all = append(all, section())
		}
	}
	add(p.Event != nil, p.readiness)
	add(true, p.months)
	add(p.Scenario != nil, p.scenario)
	add(true, p.commitment)
	add(true, p.limits)
	add(len(p.Owners) > 1, p.owners)
	add(len(p.Workloads) > 1, p.byWorkload)
	add(p.Check != nil, p.check)
	return all
}

// usageTable has the given columns, and then each figure that the fleet has, with its bad case in brackets.
func usageTable[T any](p Plan, items []T, of func(T) (*plan.Row, plan.Figures), first ...field[T]) grid {
	both := func(title string, format func(float64) string, value func(*plan.Row, plan.Usage) float64) field[T] {
		return field[T]{column: column{title, true}, hidden: !(value(&p.Total, p.Total.Bad) > 0), cell: func(item T) string {
			r, f := of(item)
			if !(value(r, f.Bad) > 0) {
				return ""
			}
			return format(value(r, f.Usage)) + " (" + format(value(r, f.Bad)) + ")"
		}}
	}
	return tabulate(items, append(first,
		both("Replica-hours", plain, func(_ *plan.Row, u plan.Usage) float64 { return u.ReplicaHours }),
		both("Cost", prose.Money, costOf),
		both("Peak replicas", plain, func(_ *plan.Row, u plan.Usage) float64 { return float64(u.Peak.Replicas) }),
		both("Peak cores", plain, func(_ *plan.Row, u plan.Usage) float64 { return u.Peak.Cores }),
		both("Peak GiB", plain, func(_ *plan.Row, u plan.Usage) float64 { return u.Peak.MemoryGiB }),
		both("Peak GPUs", plain, func(_ *plan.Row, u plan.Usage) float64 { return u.Peak.GPUs }),
	)...)
}

func (p Plan) months() planSection {
	months := append(slices.Clone(p.Total.Months), plan.Month{Days: p.To.Sub(p.From).Hours() / 24, Figures: p.Total.Figures})
	return planSection{Title: "By month", Text: "The bad case is in brackets.", Table: usageTable(p, months,
		func(m plan.Month) (*plan.Row, plan.Figures) { return &p.Total, m.Figures },
		words("Month", func(m plan.Month) string {
			if m.From.IsZero() {
				return "Total"
			}
			return m.From.Format("Jan 2006")
		}),
		figure("Days", plain, func(m plan.Month) float64 { return m.Days }),
	)}
}

func (p Plan) owners() planSection {
	return planSection{Title: "By owner", Table: usageTable(p, p.Owners,
		func(r plan.Row) (*plan.Row, plan.Figures) { return &r, r.Figures },
		words("Owner", func(r plan.Row) string { return cmp.Or(r.Owner, "(none)") }),
		figure("Workloads", plain, func(r plan.Row) float64 { return float64(r.Workloads) }),
	)}
}

func (p Plan) byWorkload() planSection {
	largest := slices.SortedStableFunc(slices.Values(p.Workloads), func(a, b plan.Workload) int {
		return cmp.Or(cmp.Compare(b.Cost, a.Cost), cmp.Compare(b.ReplicaHours, a.ReplicaHours))
	})
	return planSection{Title: "By workload", Table: usageTable(p, largest,
		func(w plan.Workload) (*plan.Row, plan.Figures) { return &w.Row, w.Figures },
		words("Workload", func(w plan.Workload) string { return w.Name }),
		figure("Monthly growth", signed, growthOf),
	)}
}

func growthOf(w plan.Workload) float64 { return *cmp.Or(w.Growth, new(math.NaN())) }

func (p Plan) scenario() planSection {
	type line struct {
		title         string
		without, with float64
	}
	s := p.Scenario
	lines := slices.DeleteFunc([]line{
		{"Replica-hours", s.Total.ReplicaHours, p.Total.ReplicaHours},
		{"Cost", s.Total.Cost, p.Total.Cost},
		{"Peak replicas", float64(s.Total.Peak.Replicas), float64(p.Total.Peak.Replicas)},
		{"Replicas to commit", float64(s.Commitment.Replicas), float64(p.Commitment.Replicas)},
	}, func(l line) bool { return l.without+l.with == 0 })
	return planSection{Title: "Scenario", Text: "Every figure is for " + strings.Join(s.Changes, " and ") + ". This is what that changes.", Table: tabulate(lines,
		words("Expected case", func(l line) string { return l.title }),
		figure("Without", plain, func(l line) float64 { return l.without }),
		figure("With", plain, func(l line) float64 { return l.with }),
		figure("Change", signed, func(l line) float64 { return l.with/l.without - 1 }),
	)}
}

// amount writes a figure of the commitment, which is money where there is a price.
func (p Plan) amount(v float64) string {
	if p.Total.Priced > 0 {
		return prose.Money(v)
	}
	return "the price of " + plain(v) + " replica-hours"
}

func (p Plan) commitment() planSection {
	c := p.Commitment
	discount := "At a discount of " + percent(1-c.PriceShare)
	if c.Replicas == 0 {
		return planSection{Title: "Commitment", Text: discount + ", commit to nothing: no replica runs for enough of the time."}
	}
	size, all := prose.Count(c.Replicas, "replica"), p.Total.ReplicaHours
	if p.Total.Priced > 0 {
		if p.Total.Priced > 1 {
			size += " of the mean price"
		}
		size, all = size+", or "+prose.Money(c.HourlyCost)+" an hour", p.Total.Cost
	}
	low := "it still saves " + p.amount(c.LowSaving)
	if c.LowSaving < 0 {
		low = "it loses " + p.amount(-c.LowSaving)
	}
	return planSection{Title: "Commitment", Text: fmt.Sprintf(
		"%s, commit to %s. That should save %s (%s), with %s of it in use. If the low case comes, %s is paid for nothing, and %s.",
		discount, size, p.amount(c.Saving), percent(c.Saving/all), percent(c.Used), p.amount(c.LowUnused), low)}
}

func capName(c plan.Cap) string {
	switch c.Kind {
	case schedule.ReasonCeiling:
		return "ceiling " + c.Name
	case schedule.ReasonShare:
		return "shared ceiling " + c.Name
	case schedule.ReasonMax:
		return "floorcast's max"
	}
	return "maximum"
}

type workloadLimit struct {
	workload string
	plan.Limit
	allows, needed, badNeeded float64 // replicas, or the unit of a shared ceiling
}

// sharedLimit returns a shared ceiling as a row among the workloads' own limits.
func sharedLimit(c plan.SharedCeiling) workloadLimit {
	return workloadLimit{prose.Count(c.Workloads, "workload"), plan.Limit{
		Cap: plan.Cap{Kind: schedule.ReasonShare, Name: c.Name}, Reach: plan.Reach{At: c.Expected.At}, Bad: plan.Reach{At: c.Bad.At},
		Lift: c.Lift, Config: fmt.Sprintf("ceilings:\n  - {name: %q, limit: %.0f}\n", c.Name, c.Lift),
	}, c.Limit, c.Expected.Peak, c.Bad.Peak}
}

// reached returns the limits that are reached, the soonest first, and how many there are in all.
func (p Plan) reached() (reached []workloadLimit, all int) {
	for _, w := range p.Workloads {
		for _, l := range w.Limits {
			if all++; l.Reached() {
				reached = append(reached, workloadLimit{w.Name, l, float64(l.Replicas), float64(l.Needed), float64(l.Bad.Needed)})
			}
		}
	}
	for _, c := range p.Ceilings {
		if all++; c.Lift > 0 {
			reached = append(reached, sharedLimit(c))
		}
	}
	slices.SortStableFunc(reached, func(a, b workloadLimit) int { return a.first().Compare(b.first()) })
	return reached, all
}

func (l workloadLimit) first() time.Time { return cmp.Or(l.Bad.At, l.At) }

func (p Plan) limits() planSection {
	s := planSection{Title: "Limits"}
	reached, all := p.reached()
	switch {
	case all == 0:
		s.Text = "No maximum or ceiling is set."
	case len(reached) == 0:
		s.Text = "No maximum or ceiling is reached, even in the bad case."
	default:
		s.Text = "The other figures are held under these limits, so lifting one raises them. Each new value leaves a replica to spare in the bad case."
		if len(p.Ceilings) > 0 {
			s.Text += " A shared ceiling is given in its own unit, and no figure is held under it."
		}
	}
	when := func(t time.Time) string {
		if t.IsZero() {
			return "no"
		}
		return date(t)
	}
	s.Table = tabulate(reached,
		words("Workload", func(l workloadLimit) string { return l.workload }),
		words("Limit", func(l workloadLimit) string { return capName(l.Cap) }),
		figure("Allows", plain, func(l workloadLimit) float64 { return l.allows }),
		words("Reached", func(l workloadLimit) string { return when(l.At) }),
		words("In a bad case", func(l workloadLimit) string { return when(l.Bad.At) }),
		field[workloadLimit]{column: column{"Needed", true}, cell: func(l workloadLimit) string { return plain(l.needed) + " (" + plain(l.badNeeded) + ")" }},
		words("Lift to", func(l workloadLimit) string {
			if l.Kind == schedule.ReasonCeiling { // whose other figures are replicas
				return "a limit of " + plain(l.Lift)
			}
			return plain(l.Lift)
		}),
	)
	for _, l := range reached {
		if l.Config != "" {
			s.Blocks = append(s.Blocks, codeBlock{"Set in floorcast's config, for " + l.workload + ":", l.Config})
		}
		for _, patch := range l.Patches {
			s.Blocks = append(s.Blocks, codeBlock{"Set in the autoscaler of " + l.workload + ":", "# " + patch.Command + "FILE\n" + patch.Body})
		}
	}
	return s
}

// room returns the replicas that a workload has to spare during the event, in a case that needs so many.
func room(r *plan.Readiness, needed int) int {
	if r.Cap == nil {
		return math.MaxInt
	}
	return r.Cap.Replicas - needed
}

func (p Plan) readiness() planSection {
	tightest := slices.SortedStableFunc(slices.Values(p.Workloads), func(a, b plan.Workload) int {
		return cmp.Compare(room(a.Readiness, a.Readiness.BadNeeded), room(b.Readiness, b.Readiness.BadNeeded))
	})
	var short int
	var first time.Time
	for _, w := range tightest {
		r := w.Readiness
		if room(r, r.BadNeeded) < 0 {
			short++
		}
		if !r.FirstRise.IsZero() && (first.IsZero() || r.FirstRise.Before(first)) {
			first = r.FirstRise
		}
	}
	text := fmt.Sprintf("It runs from %s to %s. ", stamp(p.Event.From), stamp(p.Event.To))
	var faults []string
	if short > 0 {
		faults = append(faults, "A cap is too low for "+workloads(short)+".")
	}
	for _, c := range p.Ceilings {
		if c.Bad.Event > c.Limit {
			faults = append(faults, fmt.Sprintf("The shared ceiling %s allows %s, but its workloads need %s, and %s in a bad case.",
				c.Name, plain(c.Limit), plain(c.Expected.Event), plain(c.Bad.Event)))
		}
	}
	text += cmp.Or(strings.Join(faults, " "), "Every workload fits under its caps, even in the bad case.")
	if !first.IsZero() {
		text += " The first floor rises on " + stamp(first) + "."
	}
	type item = plan.Workload
	return planSection{Title: "Readiness for " + p.Event.Name, Text: text, Table: tabulate(tightest,
		words("Workload", func(w item) string { return w.Name }),
		field[item]{column: column{"Replicas needed", true}, cell: func(w item) string { return whole(w.Readiness.Needed) + " (" + whole(w.Readiness.BadNeeded) + ")" }},
		words("Lowest cap", func(w item) string {
			if c := w.Readiness.Cap; c != nil {
				return whole(c.Replicas) + ", " + capName(*c)
			}
			return "none"
		}),
		words("Ready", func(w item) string {
			switch r := w.Readiness; {
			case room(r, r.Needed) < 0:
				return "no, " + whole(-room(r, r.Needed)) + " short"
			case room(r, r.BadNeeded) < 0:
				return whole(-room(r, r.BadNeeded)) + " short in a bad case"
			}
			return "yes"
		}),
		words("First rise", func(w item) string {
			switch r := w.Readiness; {
			case !r.Declared:
				return "event not declared"
			case r.FirstRise.IsZero():
				return "none"
			}
			return w.Readiness.FirstRise.Format("Mon 2 Jan 15:04")
		}),
	)}
}

func (p Plan) check() planSection {
	c, subject := p.Check, ""
	if c.Workloads < p.Total.Workloads {
		subject = " for the " + workloads(c.Workloads) + " with enough history"
	}
	return planSection{Title: "Last quarter's plan", Text: fmt.Sprintf(
		"Made on %s%s, it would have expected %s replica-hours, and %s in a bad case. The load that came took %s, so it was off by %s. "+
			"It would have committed to %s, where %s was best in hindsight, and cost %s more for that.",
		date(c.From), subject, plain(c.Planned.ReplicaHours), plain(c.Planned.Bad.ReplicaHours), plain(c.Actual.ReplicaHours),
		signed(c.Planned.ReplicaHours/c.Actual.ReplicaHours-1), whole(c.Committed), whole(c.Best), percent(c.Excess))}
}

// notes says what the plan rests on, and what it leaves out.
func (p Plan) notes() []string {
	notes := []string{"In the bad case, every workload's level of load is at the 90th percentile of its forecast's past errors at once. In the low case it is at the 10th."}
	var trendless, texts []string
	byText := map[string][]string{}
	for _, w := range p.Workloads {
		if w.Growth == nil {
			trendless = append(trendless, w.Name)
		}
		for _, text := range w.Notes {
			if byText[text] = append(byText[text], w.Name); len(byText[text]) == 1 {
				texts = append(texts, text)
			}
		}
	}
	if len(trendless) > 0 {
		notes = slices.Insert(notes, 0, "With under four weeks of history, no trend can be seen for "+prose.List(trendless)+", so none is planned for. Give the growth that you expect with --growth, such as --growth 8%.")
	} else if len(p.Workloads) == 1 && p.Scenario == nil {
		notes = append(notes, "The trend is "+signed(growthOf(p.Workloads[0]))+" a month, and fades. --growth replaces it.")
	}
	if p.Commitment.PriceShare == plan.DefaultCommitShare {
		notes = append(notes, "For another discount than "+percent(1-plan.DefaultCommitShare)+", give --commit-price.")
	}
	if p.Check == nil {
		notes = append(notes, "A check against the past quarter needs 17 weeks of history.")
	}
	if t := p.Total; t.Priced > 0 && t.Priced < t.Workloads {
		notes = append(notes, "Costs and the commitment cover only the "+workloads(t.Priced)+" with a price.")
	}
	for _, text := range texts {
		if names := byText[text]; len(names) < len(p.Workloads) {
			text = prose.List(names) + ": " + text
		}
		notes = append(notes, text)
	}
	if len(p.Failures) > 0 {
		var names []string
		for _, f := range p.Failures {
			names = append(names, f.Name)
		}
		notes = slices.Insert(notes, 0, "No figure includes "+prose.List(names)+", which could not be planned.")
	}
	return notes
}
