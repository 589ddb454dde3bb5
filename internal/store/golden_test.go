package store

import (
	"archive/zip"
	"flag"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/internal/control"
	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/target"
)

var writeGolden = flag.Bool("write-golden", false, "write testdata/vN.zip for a new format version")

// What the golden store holds. Every later release must read this from it.
var (
	goldenDecision = schedule.Decision{
		At: t0, Floor: 7, Previous: 5, Wanted: 7, Baseline: 3, Utilization: 0.7, Quantile: 0.98, Lead: 10 * time.Minute, Decider: 1,
		Reasons: []schedule.Reason{{Kind: "baseline", Replicas: 3}, {Kind: "forecast", Name: "requests", Replicas: 7, Expected: 380.5, High: 431.25, Capacity: 80}},
	}
	goldenStates = map[string]WorkloadState{"web": {State: schedule.State{Started: true, Floor: 7, LastRise: t0}, Decision: goldenDecision}}
	goldenAudit  = []AuditEntry{{At: t0, Workload: "web", Kind: "floor", From: 5, To: 7, Cause: "forecast", By: "cron", Decision: &goldenDecision}}
	// goldenFullEntry is there from version 2 on, and has a value of its own in every field.
	goldenFullEntry = AuditEntry{
		At: minute(1), Workload: "full", Kind: "condition", From: 1, To: 2, Cause: "why", By: "who", Shadow: true,
		Decision: &schedule.Decision{
			At: minute(2), Floor: 3, Previous: 4, Wanted: 5, Baseline: 6, Utilization: 0.1, Quantile: 0.2, Lead: time.Hour, Margin: 0.3, Objective: 0.995, Decider: 2,
			Tuning: schedule.Tuning{
				Margin: 0.4, Through: minute(3), Replayed: day, Target: 0.5, Kept: 0.6, Obstacle: "cap",
				Budget: schedule.Budget{Allowed: 0.7, Spent: 0.8, Counted: 0.9},
			},
			Reasons: []schedule.Reason{
				{Kind: "forecast", Name: "load", Replicas: 7, Expected: 1.1, High: 1.2, Usual: 1.25, Capacity: 1.3, Value: -1.4, Time: minute(4).Add(5), Detail: "detail"},
				{Kind: "step", Replicas: 8}, {Kind: "max", Replicas: 9},
			},
		},
	}
	goldenControl = control.State{
		Overrides: []schedule.Override{{ID: "1", Workload: "web", Kind: "pin", Replicas: 9, Reason: "launch", By: "on-call", Created: t0, Expires: minute(60)}},
		Held: map[string]control.Held{"hpa/shop/web": {
			Workload: "web", Ref: target.Ref{HPA: &target.Object{Namespace: "shop", Name: "web"}},
			Ownership: schedule.Ownership{Held: true, Marks: schedule.Marks{Instance: "floorcast", Baseline: 3, Previous: 5, Floor: 7, LastRise: t0}},
		}},
		Released: map[string]control.Release{"old": {Now: true, By: "on-call", At: t0}},
		Floors:   map[string]int{"web": 7},
	}
	goldenHistory = func() map[Key]series.Series {
		history := map[Key]series.Series{}
		for k, value := range map[Key]func(i int) float64{
			web:                  func(i int) float64 { return float64(i*i%997) / 7 },
			{web.Feed, "sparse"}: func(i int) float64 { return [...]float64{0.5, 0, 0, nan, nan, -2.5, 1e12}[i/3%7] },
			{web.Feed, "noisy"}:  func(i int) float64 { return 500 + float64(i*i*i%101)/8 },
			{"floor", "web"}:     func(i int) float64 { return float64(i / 100) },
		} {
			history[k] = series.Missing(t0, minute(3000), time.Minute) // eight chunks and an open window
			for i := range history[k].Values {
				history[k].Values[i] = value(i)
			}
		}
		return history
	}()
)

func unpackGolden(t *testing.T) string { return unpack(t, "v1") }

func unpack(t *testing.T, name string) string {
	t.Helper()
	archive, err := zip.OpenReader("testdata/" + name + ".zip")
	require.NoError(t, err)
	defer archive.Close()
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, archive))
	return dir
}

func assertGolden(t *testing.T, s *Store) {
	t.Helper()
	for k, want := range goldenHistory {
		requireHistory(t, s, k, want)
	}
	info, err := s.Feed("floor")
	assert.NoError(t, err)
	assert.Equal(t, FeedInfo{time.Minute, t0, minute(3000), map[string]MemberInfo{"web": {t0, minute(2999)}}}, info)
	states, err := s.States()
	assert.NoError(t, err)
	assert.Equal(t, goldenStates, states)
	audit, err := s.Audit(AuditQuery{Limit: 10}, "web")
	assert.NoError(t, err)
	assert.Equal(t, goldenAudit, audit)
	state, err := s.Control().Load(t.Context())
	assert.NoError(t, err)
	assert.Equal(t, goldenControl, state)
}

func TestAStoreOfEveryVersionOpens(t *testing.T) {
	if *writeGolden {
		createGolden(t)
	}
	for version := 1; version <= historyFormat.Version(); version++ {
		s := open(t, unpack(t, fmt.Sprint("v", version)))
		assertGolden(t, s)
		commit(t, s, Key{"new", ""}, wave(1, 2990, 3300))
		require.NoError(t, s.Maintain(minute(3300), Retention{}, time.Minute))
		s = reopen(t, s)
		assertGolden(t, s)
		requireHistory(t, s, Key{"new", ""}, wave(1, 2990, 3300))
		if version > 1 {
			full, err := s.Audit(AuditQuery{Limit: 9}, "full")
			require.NoError(t, err)
			assert.Equal(t, []AuditEntry{goldenFullEntry}, full)
		}
	}
}

func createGolden(t *testing.T) {
	sealAt(t, 1)
	s := open(t, t.TempDir())
	c := Commit{States: goldenStates, Audit: append(slices.Clip(goldenAudit), goldenFullEntry)}
	for k, load := range goldenHistory {
		c.Samples = append(c.Samples, samplesOf(k, load))
	}
	require.NoError(t, s.Commit(c))
	g := goldenControl
	require.NoError(t, s.Control().Update(t.Context(), control.Change{AddOverrides: g.Overrides, Hold: g.Held, Release: g.Released, Floors: g.Floors}))
	require.NoError(t, s.Close())

	file, err := os.OpenFile(fmt.Sprintf("testdata/v%d.zip", historyFormat.Version()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	require.NoError(t, err, "a golden store is never replaced")
	defer file.Close()
	archive := zip.NewWriter(file)
	require.NoError(t, archive.AddFS(os.DirFS(s.dir)))
	require.NoError(t, archive.Close())
}
