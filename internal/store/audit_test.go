package store

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/schedule"
)

func TestAudit(t *testing.T) {
	log := []AuditEntry{
		{At: minute(1), Workload: "web", Kind: "floor", From: 2, To: 5, Cause: "forecast", Decision: &schedule.Decision{At: minute(1), Floor: 5}},
		{At: minute(2), Workload: "web2", Kind: "floor", To: 9, Decision: &schedule.Decision{At: minute(2), Floor: 9}},
		{At: minute(3), Kind: "reload"},
		{At: minute(4), Workload: "web", Kind: "override", By: "on-call"},
		{At: minute(5), Workload: "web", Kind: "floor", To: 8, Decision: &schedule.Decision{At: minute(5), Floor: 8}},
		{At: minute(5), Workload: "web", Kind: "write"},
	}
	s := open(t, t.TempDir())
	require.NoError(t, s.Commit(Commit{Audit: log[3:]}))
	require.NoError(t, s.Commit(Commit{Audit: log[:3]}))
	s = reopen(t, s)

	for name, c := range map[string]struct {
		workload string
		before   time.Time
		limit    int
		want     []int
	}{
		"all":                   {"", time.Time{}, 9, []int{5, 4, 3, 2, 1, 0}},
		"one workload":          {"web", time.Time{}, 9, []int{5, 4, 3, 0}},
		"an instant is not cut": {"web", time.Time{}, 1, []int{5, 4}},
		"the next page":         {"web", minute(5), 1, []int{3}},
		"before the first":      {"web2", minute(2), 9, nil},
		"unknown":               {"we", time.Time{}, 9, nil},
	} {
		var want []AuditEntry
		for _, i := range c.want {
			want = append(want, log[i])
		}
		got, err := s.Audit(c.workload, c.before, c.limit)
		require.NoError(t, err)
		assert.Equal(t, want, got, name)
	}

	for at, want := range map[int]*AuditEntry{0: nil, 1: &log[0], 4: &log[0], 5: &log[4], 999: &log[4]} {
		got, err := s.DecisionAt("web", minute(at))
		require.NoError(t, err)
		assert.Equal(t, want, got, at)
	}
}

func TestStates(t *testing.T) {
	s := open(t, t.TempDir())
	state := func(floor int) WorkloadState { return WorkloadState{Decision: schedule.Decision{At: t0, Floor: floor}} }
	require.NoError(t, s.Commit(Commit{States: map[string]WorkloadState{"a": state(1), "b": state(2), "c": state(3)}}))
	require.NoError(t, s.Commit(Commit{States: map[string]WorkloadState{"a": state(4)}, Forget: []string{"b", "", "unknown"}}))
	got, err := reopen(t, s).States()
	require.NoError(t, err)
	assert.Equal(t, map[string]WorkloadState{"a": state(4), "c": state(3)}, got)
}
