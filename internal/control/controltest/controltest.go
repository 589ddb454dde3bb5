// Package controltest is the contract suite that every [control.Store] passes.
package controltest

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/internal/control"
	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/target"
)

var noon = time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)

// A Subject is one control store, empty at first.
type Subject struct {
	Open   func() control.Store // as a new process does; the one opened before is not used again
	Writes func() int           // counts transactions or requests that write
}

// Override returns a pin that was made so many minutes after a fixed time. For an even
// number, it has a selector and a start.
func Override(id string, minute int) schedule.Override {
	created := noon.Add(time.Duration(minute) * time.Minute)
	o := schedule.Override{ID: id, Workload: "web", Kind: "pin", Replicas: 9, Reason: "<launch> & \"more\"", Created: created, Expires: created.Add(time.Hour)}
	if minute%2 == 0 {
		o.Workload, o.Match, o.Starts = "", &schedule.Selector{Names: []string{"w*"}}, created.Add(time.Minute)
	}
	return o
}

// Held returns the nth of a fleet of held HPAs, with its ID.
func Held(n, floor int) (string, control.Held) {
	name, at := fmt.Sprintf("service-%08x", uint32(n)*2654435761), noon.Add(time.Duration(n*7919%86400)*time.Second)
	ref := target.Ref{HPA: &target.Object{Namespace: fmt.Sprint("team-", n%100), Name: name}}
	return ref.ID(name), control.Held{Workload: name, Ref: ref, Ownership: schedule.Ownership{
		Held: true, Wrote: at, Version: fmt.Sprint(1_000_000 + n*104729),
		Marks: schedule.Marks{Instance: "floorcast", Baseline: 1 + n%5, Previous: floor - 1, Floor: floor, LastRise: at, LastFall: at.Add(-time.Hour)},
	}}
}

// Fleet returns the change that holds so many targets and publishes their floors.
func Fleet(size int) control.Change {
	c := control.Change{Hold: map[string]control.Held{}, Floors: map[string]int{}}
	for n := range size {
		id, held := Held(n, 5+n%40)
		c.Hold[id], c.Floors[held.Workload] = held, held.Ownership.Marks.Floor
	}
	return c
}

// Load returns the state of c.
func Load(t *testing.T, c control.Store) control.State {
	t.Helper()
	state, err := c.Load(t.Context())
	require.NoError(t, err)
	return state
}

// Run runs the suite, each test on a new subject.
func Run(t *testing.T, newSubject func(*testing.T) Subject) {
	for name, test := range map[string]func(*testing.T, Subject){
		"entries are set, replaced and removed": setsAndRemoves,
		"a snapshot stays as it was":            keepsSnapshots,
		"no change is no write":                 writesOnlyChanges,
		"concurrent updates share writes":       coalesces,
		"a bad or cancelled update is not made": refuses,
		"10,000 targets fit":                    holdsAFleet,
	} {
		t.Run(name, func(t *testing.T) { test(t, newSubject(t)) })
	}
}

func setsAndRemoves(t *testing.T, s Subject) {
	c := s.Open()
	assert.Zero(t, Load(t, c))
	id, held := Held(1, 5)
	_, raised := Held(1, 8)
	const odd = "a/b c\n\u00e9<"
	require.NoError(t, c.Update(t.Context(), control.Change{
		AddOverrides: []schedule.Override{Override("a", 3), Override("b", 2), Override("c", 1), Override("d", 4)},
		Hold:         map[string]control.Held{id: held, "gone": held},
		Release:      map[string]control.Release{"": {Now: true, By: "on-call", At: noon}, "web": {At: noon}},
		Floors:       map[string]int{odd: 0, "web": 4, "gone": 1},
	}))
	require.NoError(t, c.Update(t.Context(), control.Change{
		RemoveOverrides: []string{"b", "unknown"},
		Hold:            map[string]control.Held{id: raised},
		Drop:            []string{"gone", id},
		Resume:          []string{"web"},
		DropFloors:      []string{"gone"},
	}))
	want := control.State{
		Overrides: []schedule.Override{Override("c", 1), Override("a", 3), Override("d", 4)},
		Held:      map[string]control.Held{id: raised},
		Released:  map[string]control.Release{"": {Now: true, By: "on-call", At: noon}},
		Floors:    map[string]int{odd: 0, "web": 4},
	}
	assert.Equal(t, want, Load(t, c))
	assert.Equal(t, want, Load(t, s.Open()))
}

func keepsSnapshots(t *testing.T, s Subject) {
	c := s.Open()
	require.NoError(t, c.Update(t.Context(), control.Change{Floors: map[string]int{"web": 1, "api": 1}}))
	before := Load(t, c)
	require.NoError(t, c.Update(t.Context(), control.Change{Floors: map[string]int{"web": 2}, DropFloors: []string{"api"}}))
	assert.Equal(t, map[string]int{"web": 1, "api": 1}, before.Floors)
	assert.Equal(t, map[string]int{"web": 2}, Load(t, c).Floors)
}

func writesOnlyChanges(t *testing.T, s Subject) {
	change := Fleet(20)
	change.AddOverrides, change.Drop = []schedule.Override{Override("a", 0)}, []string{"unknown"}
	require.NoError(t, s.Open().Update(t.Context(), change))
	c := s.Open()
	writes := s.Writes()
	require.NoError(t, c.Update(t.Context(), change))
	require.NoError(t, c.Update(t.Context(), control.Change{}))
	assert.Equal(t, writes, s.Writes())
	require.NoError(t, c.Update(t.Context(), control.Change{Floors: map[string]int{"web": 1}}))
	assert.Equal(t, writes+1, s.Writes())
}

func coalesces(t *testing.T, s Subject) {
	const size = 2000
	c := s.Open()
	writes := s.Writes()
	var workers sync.WaitGroup
	for n := range size {
		workers.Go(func() {
			id, held := Held(n, 5+n%40)
			assert.NoError(t, c.Update(t.Context(), control.Change{Hold: map[string]control.Held{id: held}}))
			assert.Equal(t, held, Load(t, c).Held[id])
		})
	}
	workers.Wait()
	assert.Less(t, s.Writes()-writes, size)
	assert.Equal(t, Fleet(size).Hold, Load(t, s.Open()).Held)
}

func refuses(t *testing.T, s Subject) {
	c := s.Open()
	floors, long := map[string]int{"web": 1}, Override("a", 0)
	long.Reason = strings.Repeat("x", 1<<20)
	require.ErrorContains(t, c.Update(t.Context(), control.Change{Floors: floors, AddOverrides: []schedule.Override{long}}), "shorten its text")
	require.ErrorContains(t, c.Update(t.Context(), control.Change{Floors: floors, AddOverrides: []schedule.Override{{}}}), "needs an ID")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorIs(t, c.Update(ctx, control.Change{Floors: floors}), context.Canceled)
	require.NoError(t, c.Update(t.Context(), control.Change{Floors: map[string]int{"api": 2}}))
	assert.Equal(t, control.State{Floors: map[string]int{"api": 2}}, Load(t, s.Open()))
}

func holdsAFleet(t *testing.T, s Subject) {
	c, fleet := s.Open(), Fleet(10_000)
	writes := s.Writes()
	require.NoError(t, c.Update(t.Context(), fleet))
	assert.LessOrEqual(t, s.Writes()-writes, 37)
	assert.Equal(t, control.State{Held: fleet.Hold, Floors: fleet.Floors}, Load(t, s.Open()))
}
