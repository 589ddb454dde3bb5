package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/floorcast/floorcast/ingest"
	"github.com/floorcast/floorcast/schedule"
)

// A Question is a query to one of the file's sources.
type Question struct {
	// Source may be left out where the file has only one.
	Source string `json:"source,omitempty"`
	Query  string `json:"query,omitempty"`
}

func (q *Question) prepare(at field, c *Config) {
	c.chooseSource(at, &q.Source)
	at.key("query").require(strings.TrimSpace(q.Query) != "", "is missing")
}

// A Signal is one measure of a workload's total demand.
type Signal struct {
	Name     string `json:"name,omitempty"`
	Question `json:",inline"`
	// Per is the time over which the query counts: 1s for a rate, 1m for a count a minute.
	Per time.Duration `json:"per,omitempty"`
	// Capacity is the load at which one replica is full.
	Capacity float64 `json:"capacity,omitempty"`
	// Threshold is the load on each replica at which the autoscaler aims. It stands in for a Capacity that is not known.
	Threshold float64 `json:"threshold,omitempty"`
	// CapacityPer is the time over which Capacity counts, where that differs from Per.
	CapacityPer time.Duration `json:"capacity_per,omitempty"`
	EmptyIsZero bool          `json:"empty_is_zero,omitempty"`
	Queue       *Queue        `json:"queue,omitempty"`
	Forecast    *Forecast     `json:"forecast,omitempty"`

	// Missing says what discovery could not give the signal. Unless a layer gives it, the signal is left out.
	Missing string `json:"-"`
}

// A Queue makes a signal the rate at which messages arrive.
type Queue struct {
	PerMessage time.Duration `json:"per_message,omitempty"`
	MaxWait    time.Duration `json:"max_wait,omitempty"`
	// Backlog is a query, to the signal's source, for the messages that wait now.
	Backlog string `json:"backlog,omitempty"`
}

// A Guard is a query that, while above 0, stops the floor moving one way.
type Guard struct {
	Name     string `json:"name"`
	Question `json:",inline"`
	Blocks   schedule.Direction `json:"blocks,omitempty" jsonschema:"enum=falls,enum=rises"`
	// PerWorkload says that, in a fleet, the query has a series for each value of the fleet's label.
	PerWorkload bool `json:"per_workload,omitempty"`
}

func defaultSignalName(i int) string {
	if i == 0 {
		return "load"
	}
	return fmt.Sprint("load-", i+1)
}

func (w *Workload) prepareSignals(at field, c *Config) {
	w.leaveOutUnfinished()
	at.key("signals").require(len(w.Signals) > 0, "%s", cmp.Or(strings.Join(w.LeftOut(), "; "), "is missing; a workload needs at least one query of its load"))
	contract := &w.derived.contract
	for i := range w.Signals {
		s, at := &w.Signals[i], at.key("signals").index(i)
		s.prepare(at, c)
		s.Name = cmp.Or(s.Name, defaultSignalName(i))
		at.key("name").require(validName(s.Name), "needs from 1 to %d printable characters", maxNameLength)
		at.key("name").require(!slices.ContainsFunc(w.Signals[:i], func(o Signal) bool { return o.Name == s.Name }), "%q names two signals; give each its own", s.Name)
		signal, scale := s.terms(at)
		contract.Signals = append(contract.Signals, signal)
		w.derived.feeds = append(w.derived.feeds,
			newFeed(s.Source, ingest.Query{Text: s.Query, Step: w.Step, By: w.ForEach, EmptyIsZero: s.EmptyIsZero, Scale: scale}))
	}
	w.applyThresholds(at)
	w.noteGuesses()
	for i := range w.Guards {
		g, at := &w.Guards[i], at.key("guards").index(i)
		g.prepare(at, c)
		if g.Blocks == "" {
			g.Blocks = schedule.Falls
		}
		at.key("per_workload").require(!g.PerWorkload || w.ForEach != "", "needs for_each")
		contract.Guards = append(contract.Guards, schedule.Guard{Name: g.Name, Blocks: g.Blocks})
	}
}

// terms returns the signal as the contract has it, and the factor on its samples. Capacity is put into
// the query's unit, so that correcting it keeps the history. A queue's arrivals are put into seconds.
func (s *Signal) terms(at field) (signal schedule.Signal, scale float64) {
	signal = schedule.Signal{Name: s.Name, Capacity: s.Capacity}
	at.require(s.Per >= 0 && s.CapacityPer >= 0, "per and capacity_per cannot be negative")
	if s.Queue != nil {
		at.key("capacity").require(s.Capacity == 0 && s.CapacityPer == 0, "does not go with queue, whose per_message sets it")
		signal.Queue = &schedule.Queue{PerMessage: s.Queue.PerMessage, MaxWait: s.Queue.MaxWait}
		if s.Per > 0 && s.Per != time.Second {
			scale = 1 / s.Per.Seconds()
		}
		return signal, scale
	}
	if at.require((s.Per == 0) == (s.CapacityPer == 0),
		"give both per and capacity_per, as in `per: 1s` for a rate and `capacity_per: 1m` for a capacity a minute, or neither if the units match") && s.Per > 0 {
		signal.Capacity *= s.Per.Seconds() / s.CapacityPer.Seconds()
	}
	return signal, 0
}
