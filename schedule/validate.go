package schedule

import (
	"errors"
	"fmt"
	"math"

	"github.com/floorcast/floorcast/forecast/recur"
	"github.com/floorcast/floorcast/internal/prose"
)

// Limits of a [Contract].
const (
	MaxReplicas = 1_000_000_000 // of any count, and of any need
	MaxGuards   = 64
	MaxLead     = day
)

// A FieldError is a wrong value. Field is its path within the workload, such as "windows[1].min".
type FieldError struct {
	Field   string
	Problem string // reads on from the field's name
}

func (e *FieldError) Error() string { return e.Field + " " + e.Problem }

func fieldErrorf(field, format string, args ...any) error {
	return &FieldError{field, fmt.Sprintf(format, args...)}
}

// A checker gathers the errors of the fields under one path.
type checker struct {
	path string
	errs *[]error
}

func (k checker) at(list string, i int) checker {
	return checker{fmt.Sprintf("%s[%d].", list, i), k.errs}
}

func (k checker) require(ok bool, field, format string, args ...any) {
	if !ok {
		*k.errs = append(*k.errs, fieldErrorf(k.path+field, format, args...))
	}
}

func (k checker) count(field string, n int) {
	k.require(n >= 0 && n <= MaxReplicas, field, "is %d; it must be from 0 to %d", n, MaxReplicas)
}

func (k checker) occurs(days recur.Days, h recur.Holidays) {
	k.require(days.Occurs(h), "days", "is %q, which never occurs; check the date, and for the end of a month write \"last day\"", days)
}

func positive(v float64) bool { return v > 0 && !math.IsInf(v, 0) }

// Validate returns every fault of c as a [*FieldError], joined by [errors.Join]. Lead must
// already have its default.
func (c *Contract) Validate() error {
	var errs []error
	k := checker{errs: &errs}
	c.checkSignals(k)
	c.checkSizing(k)
	k.require(c.Warmup >= 0, "warmup", "is %s; it must not be negative", prose.Duration(c.Warmup))
	k.require(c.Lead > 0 && c.Lead <= MaxLead, "lead", "is %s; it must be above 0 and at most %s", prose.Duration(c.Lead), prose.Duration(MaxLead))
	k.require(c.Lead <= 0 || c.Lead >= c.Warmup, "lead", "is %s, less than the warmup of %s, so replicas would come late; raise it, or leave it out", prose.Duration(c.Lead), prose.Duration(c.Warmup))
	k.require(c.Cycle >= 0, "cycle", "is %s; it must not be negative", prose.Duration(c.Cycle))

	k.count("min", c.Min)
	k.count("max", c.Max)
	k.count("spare", c.Spare)
	k.count("zones", c.Zones)
	k.require(c.Max <= 0 || c.Min <= c.Max, "min", "is %d, above the max of %d; lower min or raise max", c.Min, c.Max)
	if c.Baseline != nil {
		k.count("baseline", *c.Baseline)
		k.require(c.Max <= 0 || *c.Baseline <= c.Max, "baseline", "is %d, above the max of %d; lower it or raise max", *c.Baseline, c.Max)
	}

	k.require(c.Fall.Hold >= 0, "fall.hold", "is %s; it must not be negative", prose.Duration(c.Fall.Hold))
	k.require(c.Fall.Interval >= 0, "fall.interval", "is %s; it must not be negative", prose.Duration(c.Fall.Interval))
	k.require(c.Fall.Fraction >= 0 && c.Fall.Fraction <= 1, "fall.fraction", "is %v; it must be above 0 and at most 1, such as 0.25", c.Fall.Fraction)

	for i, ceiling := range c.Ceilings {
		k := k.at("ceilings", i)
		k.require(positive(ceiling.PerReplica), "per_replica", "is %v; give what one replica uses, above 0", ceiling.PerReplica)
		k.require(positive(ceiling.Limit), "limit", "is %v; give what all replicas together may use, above 0", ceiling.Limit)
		k.require(!positive(ceiling.Limit) || !positive(ceiling.PerReplica) || ceiling.Replicas() >= max(1, c.Min), "limit",
			"is %v, too little for %s at %v each; check that both are in one unit", ceiling.Limit, count(max(1, c.Min)), ceiling.PerReplica)
	}
	c.checkSchedules(k)
	k.require(len(c.Guards) <= MaxGuards, "guards", "has %d entries; at most %d are allowed, so join some queries", len(c.Guards), MaxGuards)
	for i, g := range c.Guards {
		k.at("guards", i).require(g.blocks() == Falls || g.blocks() == Rises, "blocks", "is %q; use %s or %s", g.Blocks, Falls, Rises)
	}
	return errors.Join(errs...)
}

func (c *Contract) checkSizing(k checker) {
	k.require(c.Utilization >= 0 && c.Utilization <= 1, "utilization", "is %v; it must be above 0 and at most 1, such as 0.7 for 70%%", c.Utilization)
	k.require(c.BadCase() >= 0.5 && c.BadCase() < 1, "quantile", "is %v; it must be at least 0.5 and below 1, such as 0.98", c.Quantile)
	if c.Objective != 0 {
		k.require(c.Objective.valid(), "objective", "is %s; %s", c.Objective, objectiveRange)
		k.require(!c.SizedByHand(), "objective", "is set beside utilization or quantile, but it sizes the floors itself; "+
			"remove those, and put the share at which the autoscaler aims in autoscaler.target")
	}
}

func (c *Contract) checkSignals(k checker) {
	k.require(len(c.Signals) > 0, "signals", "is empty; give at least one measure of total demand")
	names := make(map[string]bool, len(c.Signals))
	for i, s := range c.Signals {
		k := k.at("signals", i)
		k.require(s.Name == "" || !names[s.Name], "name", "is %q, as is an earlier signal's; give each its own", s.Name)
		names[s.Name] = true
		if s.Queue == nil {
			k.require(positive(s.Capacity), "capacity", "is %v; give the load at which one replica is full, above 0", s.Capacity)
			continue
		}
		k.require(s.Queue.PerMessage > 0, "queue.per_message", "is %s; give one worker's time for one message, such as 500ms", prose.Duration(s.Queue.PerMessage))
		k.require(s.Queue.MaxWait > 0, "queue.max_wait", "is %s; give the longest that a message should wait, such as 1m", prose.Duration(s.Queue.MaxWait))
	}
}

func (c *Contract) checkSchedules(k checker) {
	for i, w := range c.Windows {
		k := k.at("windows", i)
		k.occurs(w.Days, c.Calendar)
		k.require(w.From >= 0 && w.From < day, "from", "must be from 00:00 to 23:59")
		k.require(w.To >= 0 && w.To <= day, "to", "must be from 00:00 to 24:00")
		k.require(w.Min >= 1 && w.Min <= MaxReplicas, "min", "is %d; a window can only raise the floor, so it needs 1 to %d", w.Min, MaxReplicas)
		k.require(c.Max <= 0 || w.Min <= c.Max, "min", "is %d, above the max of %d; lower it or raise max", w.Min, c.Max)
	}
	// An event above the max is no error: [Outlook] warns of it, with the shortfall.
	for i, e := range c.Events {
		k := k.at("events", i)
		if e.Repeat == nil {
			k.require(!e.From.IsZero(), "from", "is missing; give the event's start")
			k.require(e.To.After(e.From), "to", "must be after from")
			k.require(e.Like.IsZero() || !e.Like.Add(e.To.Sub(e.From)).After(e.From), "like", "must be a day that is over before the event starts")
		} else {
			k.occurs(e.Repeat.Days, e.Repeat.Calendar)
			k.require(e.Repeat.Days != recur.Days{} || e.Repeat.Length() < day, "days", "is every day, all day, which leaves no ordinary load to learn; use min or a window")
		}
		k.require(e.Multiplier == 0 || e.Multiplier >= 1 && positive(e.Multiplier), "multiplier", "is %v; an event can only raise the floor, so it must be 1 or more", e.Multiplier)
		k.require(e.Multiplier != 0 || e.Min != 0 || !e.Like.IsZero(), "min", "is missing; an event needs a min, a multiplier or a day that it is like")
		k.count("min", e.Min)
	}
}
