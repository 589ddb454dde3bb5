package schedule_test

import (
	"encoding/json"
	"errors"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/schedule"
)

const day = 24 * time.Hour

// monday is 12:00 UTC on Monday 2 March 2026.
var monday = time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)

// contract returns one under which a load of 100 needs one replica.
func contract() *schedule.Contract {
	return &schedule.Contract{
		Signals:     []schedule.Signal{{Name: "requests", Capacity: 100}},
		Utilization: 1, Quantile: 0.98, Warmup: 3 * time.Minute, Lead: 10 * time.Minute, Max: 100,
	}
}

func needing(replicas int) []schedule.SignalInput {
	load := 100 * float64(replicas)
	return []schedule.SignalInput{{Knowledge: schedule.Forecasted, Peak: schedule.Peak{Expected: load, High: load}}}
}

// A system is a way in which a target takes a write.
type system string

const (
	atomic     system = "one checked patch"
	marksFirst system = "marks first"
	blind      system = "webhook"
	absent     system = "no target"
)

// A fault is the point at which a cycle stops.
type fault int

const (
	noFault fault = iota
	beforeStoring
	beforeWriting
	betweenCalls
	afterWriting
	unreadable
)

// A world is one target and one installation that follows the doc comment of Step.
type world struct {
	t      require.TestingT
	system system
	now    time.Time

	target  schedule.Observation
	version int
	writes  int

	contract  *schedule.Contract
	inputs    schedule.Inputs
	instance  string
	writer    int
	watched   bool
	intent    schedule.Intent
	state     schedule.State
	ownership schedule.Ownership
	once      bool // every cycle starts with an empty data folder

	last    schedule.Result
	notices []schedule.NoticeKind
}

func newWorld(t require.TestingT, s system, baseline int) *world {
	w := &world{t: t, system: s, now: monday, contract: contract(), instance: "main", writer: 1, intent: schedule.Enforce}
	w.target = schedule.Observation{Min: baseline, Max: schedule.Unbounded, Replicas: schedule.Unknown, Ready: schedule.Unknown}
	if s == blind || s == absent {
		w.contract.Baseline = &baseline
	}
	return w
}

func onEach(t *testing.T, test func(*testing.T, *world), systems ...system) {
	for _, s := range systems {
		t.Run(string(s), func(t *testing.T) { test(t, newWorld(t, s, 3)) })
	}
}

func (w *world) wipe() {
	w.state, w.ownership = schedule.State{}, schedule.Ownership{}
	w.restart()
}

func (w *world) restart() { w.writer, w.watched = w.writer+1, false }

func (w *world) setMin(n int) { w.target.Min, w.version = n, w.version+1 }

func (w *world) deleteMarks() { w.target.Marks, w.version = nil, w.version+1 }

func (w *world) observe() *schedule.Observation {
	o := w.target
	switch w.system {
	case absent:
		return nil
	case blind:
		o.Blind, o.Min, o.Marks = true, 0, nil
	case atomic:
		o.Version = strconv.Itoa(w.version)
	}
	return &o
}

// stored returns v as a store would give it back.
func stored[T comparable](t require.TestingT, v T) T {
	var back T
	data, err := json.Marshal(v)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &back))
	require.True(t, v == back, "%+v changed in the store to %+v", v, back)
	return back
}

func (w *world) cycle(f fault) {
	defer func() { w.now = w.now.Add(time.Minute) }()
	if w.once {
		w.wipe()
	}
	sit := schedule.Situation{Instance: w.instance, Intent: w.intent, Ownership: w.ownership, Observation: w.observe(), Writer: w.writer, Watched: w.watched}
	w.watched = true
	if f == unreadable && w.system != absent {
		sit.Observation, sit.Err = nil, errors.New("connection refused")
	}
	r := schedule.Step(w.contract, w.state, w.inputs, sit, w.now.Add(137*time.Millisecond))
	w.last = r
	if f == beforeStoring {
		return
	}
	if r.Before != w.ownership {
		w.ownership = stored(w.t, r.Before)
	}
	if r.Write == nil {
		require.Equal(w.t, r.Before, r.After)
	} else if !w.apply(r.Write, f) {
		return
	}
	if w.system == absent {
		w.target.Min = r.Minimum
	}
	if r.After != w.ownership {
		w.ownership = stored(w.t, r.After)
	}
	if r.State != w.state {
		w.state = stored(w.t, r.State)
	}
	for _, n := range r.Notices {
		w.notices = append(w.notices, n.Kind)
	}
}

func (w *world) apply(write *schedule.Write, f fault) bool {
	if f == beforeWriting || f == betweenCalls && w.system != marksFirst {
		return false
	}
	w.writes++
	w.version++
	w.target.Marks = write.Marks
	if f == betweenCalls {
		return false
	}
	if write.Min != write.From {
		w.target.Min = write.Min
	}
	return f != afterWriting
}

// run steps the clock with a steady need, and returns the target's minimum after each minute.
func (w *world) run(need, minutes int) []int {
	w.inputs.Signals = needing(need)
	return w.wait(minutes)
}

func (w *world) wait(minutes int) []int {
	var minimums []int
	for range minutes {
		w.cycle(noFault)
		minimums = append(minimums, w.target.Min)
	}
	return minimums
}

func (w *world) command(intent schedule.Intent) {
	mode := w.intent
	w.intent = intent
	w.cycle(noFault)
	w.intent = mode
}

func (w *world) override(kind schedule.OverrideKind, replicas int, d time.Duration) {
	o := schedule.Override{Workload: "shop", Kind: kind, Replicas: replicas, Reason: "incident 42", By: "on-call", Created: w.now, Expires: w.now.Add(d)}
	require.NoError(w.t, o.Validate())
	w.inputs.Overrides = append(w.inputs.Overrides, o)
}

// changes maps the index of each value that differs from the one before to that value.
func changes(from int, values []int) map[int]int {
	at := map[int]int{}
	for i, v := range values {
		if v != from {
			at[i], from = v, v
		}
	}
	return at
}
