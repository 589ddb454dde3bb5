package schedule

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/floorcast/floorcast/internal/prose"
)

// A Finding is something in a valid contract that its owner should look at.
type Finding struct {
	Field string `json:"field"`
	Text  string `json:"text"`
}

func (f Finding) String() string { return f.Text }

// Findings reviews the contract at now. baseline is the target's, or 0 if it is not known.
func (c *Contract) Findings(baseline int, now time.Time) []Finding {
	var found []Finding
	add := func(field, format string, args ...any) {
		found = append(found, Finding{field, fmt.Sprintf(format, args...)})
	}
	if !c.Review.IsZero() && !now.Before(c.Review.AddDate(0, 0, 1)) {
		add("review", "the review was due on %s; check the capacity, bounds and schedules, and set a new date", c.Review.Format(time.DateOnly))
	}
	if c.Baseline != nil {
		baseline = *c.Baseline
	}
	if max(c.Min, baseline) == 1 && c.Spare == 0 && c.Zones < 2 && !slices.ContainsFunc(c.Windows, func(w Window) bool { return w.Min > 1 }) {
		add("min", "the minimum is 1 around the clock, which pays for idle hours and still fails with one replica; set min to 2, or to 0 with a window for business hours")
	}
	for i, e := range c.Events {
		if e.Min > c.limit(&TargetStatus{}, nil).Replicas && (e.Repeat != nil || now.Before(e.To)) {
			add(fmt.Sprintf("events[%d].min", i), "%s asks for %s, but %s", named("the event", e.Name), count(e.Min), c.limit(&TargetStatus{}, nil))
		}
	}
	return found
}

// An Entry is one line of a contract's record.
type Entry struct {
	Label string `json:"label"`
	Text  string `json:"text"`
}

// Record returns the contract in short, for a person to review. A label may repeat.
func (c *Contract) Record() []Entry {
	var record []Entry
	add := func(label, format string, args ...any) {
		record = append(record, Entry{label, prose.Printable(fmt.Sprintf(format, args...))})
	}
	if c.Owner != "" {
		add("owner", "%s", c.Owner)
	}
	if c.Goal != "" {
		add("goal", "%s", c.Goal)
	}
	if !c.Review.IsZero() {
		add("review", "%s", c.Review.Format(time.DateOnly))
	}
	for _, s := range c.Signals {
		if s.Queue != nil {
			add("signal", "%sa queue, at %s a message and a wait of at most %s", title(s.Name), prose.Duration(s.Queue.PerMessage), prose.Duration(s.Queue.MaxWait))
		} else {
			add("signal", "%s%s fills a replica", title(s.Name), number(s.Capacity))
		}
	}
	add("sizing", "%s, %s ahead, %s warm-up", c.sizing(), prose.Duration(c.Lead), prose.Duration(c.Warmup))
	add("bounds", "%s", c.bounds())
	for _, ceiling := range c.Ceilings {
		if ceiling.Shared {
			add("ceiling", "%sa share of %s, at %s each and priority %d", title(ceiling.Name), number(ceiling.Limit), number(ceiling.PerReplica), ceiling.Priority)
		} else {
			add("ceiling", "%s%s (%s at %s each)", title(ceiling.Name), count(ceiling.Replicas()), number(ceiling.Limit), number(ceiling.PerReplica))
		}
	}
	zone := c.Calendar.Location()
	for _, w := range c.Windows {
		add("window", "%sat least %d, %s %s", title(w.Name), w.Min, w.span(), zone)
	}
	for _, e := range c.Events {
		add("event", "%s%s, %s %s", title(e.Name), e.effect(zone), e.when(zone), zone)
	}
	for _, g := range c.Guards {
		add("guard", "%sstops %s", title(g.Name), g.blocks())
	}
	fall := c.fall()
	add("falls", "after %s, by up to %s every %s", prose.Duration(fall.Hold), prose.Percent(fall.Fraction), prose.Duration(fall.Interval))
	return record
}

func (c *Contract) bounds() string {
	text := fmt.Sprintf("min %d, no max", c.Min)
	if c.Max > 0 {
		text = fmt.Sprintf("min %d, max %d", c.Min, c.Max)
	}
	if c.Baseline != nil {
		text += fmt.Sprintf(", baseline %d", *c.Baseline)
	}
	if c.Spare > 0 {
		text += fmt.Sprintf(", %d spare", c.Spare)
	}
	if c.Zones > 1 {
		text += fmt.Sprintf(", survives losing 1 of %d zones", c.Zones)
	}
	return text
}

func (e *Event) when(zone *time.Location) string {
	if e.Repeat != nil {
		return e.Repeat.String()
	}
	const layout = "2006-01-02 15:04"
	return e.From.In(zone).Format(layout) + " to " + e.To.In(zone).Format(layout)
}

func (e *Event) effect(zone *time.Location) string {
	var effects []string
	if e.Multiplier != 0 {
		effects = append(effects, number(e.Multiplier)+" × ordinary load")
	}
	if !e.Like.IsZero() {
		effects = append(effects, "like "+e.Like.In(zone).Format(time.DateOnly))
	}
	if e.Min != 0 {
		effects = append(effects, fmt.Sprintf("at least %d", e.Min))
	}
	return strings.Join(effects, " and ")
}

func title(name string) string {
	if name == "" {
		return ""
	}
	return name + ": "
}
