package control_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/internal/control"
	"github.com/floorcast/floorcast/internal/control/controltest"
	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/target"
)

func hpa(name, object string) control.Workload {
	return control.Workload{Name: name, Ref: target.Ref{HPA: &target.Object{Namespace: "shop", Name: object}}, Load: object, Enforced: true}
}

func hook(name, url, load string) control.Workload {
	return control.Workload{Name: name, Ref: target.Ref{Webhook: &target.Webhook{URL: url}}, Load: load, Enforced: true}
}

func pull(name string) control.Workload {
	return control.Workload{Name: name, Ref: target.Ref{Pull: &target.Pull{}}, Load: "1", Enforced: true}
}

func carried(s control.State, workloads ...control.Workload) control.State {
	return s.With(s.Carry(control.NewIndex(workloads)))
}

// describe says under which name each thing is stored, and marks a held target that the config does not name.
func describe(s control.State, workloads []control.Workload) []string {
	var all []string
	for _, o := range s.Overrides {
		all = append(all, fmt.Sprint(o.Kind, " ", o.Workload))
	}
	for name := range s.Released {
		all = append(all, "release "+name)
	}
	for id, held := range s.Held {
		word := "hold"
		if !control.NewIndex(workloads).HasTarget(id) {
			word = "orphan"
		}
		all = append(all, fmt.Sprint(word, " ", held.Workload, " ", held.Ownership.Marks.Floor))
	}
	slices.Sort(all)
	return all
}

func TestStateFollowsItsTarget(t *testing.T) {
	type config = []control.Workload
	shadow, member := hook("b", "x", "1"), hook("b", "x", "2")
	shadow.Enforced, member.Member = false, true
	moved, left := []string{"cap b", "hold b 26", "release b"}, []string{"cap a", "orphan a 26", "release a"}
	for name, c := range map[string]struct {
		before, after config // the first of before is held, capped and released
		want          []string
	}{
		"an HPA's workload is renamed":   {config{hpa("a", "x")}, config{hpa("b", "x")}, moved},
		"two names are swapped":          {config{hpa("a", "x"), hpa("b", "y")}, config{hpa("a", "y"), hpa("b", "x")}, moved},
		"a workload gets another HPA":    {config{hpa("a", "x")}, config{hpa("a", "y")}, left},
		"a workload is removed":          {config{hpa("a", "x"), hpa("b", "y")}, config{hpa("b", "y")}, left},
		"a webhook gets another host":    {config{hook("a", "x", "1")}, config{hook("a", "y", "1")}, []string{"cap a", "hold a 26", "release a"}},
		"and another name with it":       {config{hook("a", "x", "1")}, config{hook("b", "y", "1")}, moved},
		"a new name and a new query":     {config{hook("a", "x", "1")}, config{hook("b", "x", "2")}, moved},
		"one of a shared URL is renamed": {config{hook("a", "x", "1"), hook("c", "x", "3")}, config{hook("b", "x", "1"), hook("c", "x", "3")}, moved},
		"one of a shared URL is swapped": {config{hook("a", "x", "1"), hook("c", "x", "3")}, config{hook("b", "x", "2"), hook("c", "x", "3")}, left},
		"a fleet has another member":     {config{hook("a", "x", "1")}, config{member}, left},
		"renamed into shadow mode":       {config{hook("a", "x", "1")}, config{shadow}, []string{"cap b", "orphan a 26", "release b"}},
		"a pulled floor is renamed":      {config{pull("a")}, config{pull("b")}, moved},
		"one of two alike is removed":    {config{pull("a"), pull("b")}, config{pull("b")}, left},
	} {
		t.Run(name, func(t *testing.T) {
			first := c.before[0]
			held := control.Held{Workload: "a", Ref: first.Ref, Ownership: schedule.Ownership{Held: true, Marks: schedule.Marks{Baseline: 3, Floor: 26}}}
			s := carried(control.State{
				Overrides: []schedule.Override{{ID: "1", Workload: "a", Kind: schedule.Cap}},
				Released:  map[string]control.Release{"a": {}},
				Held:      map[string]control.Held{first.Ref.ID("a"): held},
			}, c.before...)
			s = carried(s, c.after...)
			assert.Equal(t, c.want, describe(s, c.after))
			assert.Equal(t, s, carried(s, c.after...), "carrying twice changes nothing")
		})
	}
}

// released opens a control.db that the first release wrote, with three webhooks under a pin for all:
// shop is capped at 10, cart is released, and gone has been given back.
func released(t *testing.T) (f *control.File, path string) {
	packed, err := os.ReadFile("testdata/v1-control.db.gz")
	require.NoError(t, err)
	r, err := gzip.NewReader(bytes.NewReader(packed))
	require.NoError(t, err)
	data, err := io.ReadAll(r)
	require.NoError(t, err)
	require.True(t, bytes.Contains(data, []byte("the-secret-of-gone")), "in a free page")
	path = filepath.Join(t.TempDir(), "control.db")
	require.NoError(t, os.WriteFile(path, data, 0o600))
	return open(t, path), path
}

func open(t *testing.T, path string) *control.File {
	f, err := control.Open(path)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, f.Close()) })
	return f
}

func TestTheFirstReleasesFileIsCarriedThroughARename(t *testing.T) {
	f, _ := released(t)
	renamed := []control.Workload{hook("store", "http://127.0.0.1:18471/shop", "1"), hook("basket", "http://127.0.0.1:18471/cart", "2")}
	require.NoError(t, f.Update(t.Context(), controltest.Load(t, f).Carry(control.NewIndex(renamed))))
	assert.Equal(t, []string{"cap gone", "cap store", "hold basket 2", "hold store 10", "pin ", "release basket"}, describe(controltest.Load(t, f), renamed))
}

func TestASecretLeavesTheFileWithItsEntry(t *testing.T) {
	f, path := released(t)
	has := func(secret string) bool {
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		return bytes.Contains(data, []byte(secret))
	}
	assert.False(t, has("the-secret-of-gone"))
	require.True(t, has("the-secret-of-cart"))
	require.NoError(t, f.Update(t.Context(), controltest.Load(t, f).Carry(control.Index{})))
	assert.False(t, has("the-secret-of-cart"), "it is released, at its baseline, and in no config")
	assert.True(t, has("the-secret-of-shop"), "it has yet to be given back")
}

func TestStateSurvivesTurningLeaderElectionOnAndOff(t *testing.T) {
	local, path := released(t)
	shared, want := open(t, filepath.Join(t.TempDir(), "shared.db")), controltest.Load(t, local)
	require.NoError(t, local.Share(t.Context(), shared))
	require.NoError(t, local.Copy(t.Context(), shared))
	require.Equal(t, want, controltest.Load(t, shared))

	undo := control.Change{RemoveOverrides: []string{want.Overrides[0].ID}, Resume: []string{"cart"}}
	require.NoError(t, shared.Update(t.Context(), undo))
	require.NoError(t, local.Close())
	local = open(t, path)
	require.NoError(t, local.Share(t.Context(), shared))
	assert.Equal(t, want.With(undo), controltest.Load(t, shared), "a restart brings nothing back")
	require.NoError(t, local.Copy(t.Context(), shared))
	assert.Equal(t, want.With(undo), controltest.Load(t, local), "the file is ready for use without election")

	meanwhile := schedule.Override{ID: "new", Created: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)}
	require.NoError(t, local.Update(t.Context(), control.Change{AddOverrides: []schedule.Override{meanwhile}}))
	require.NoError(t, local.Share(t.Context(), shared))
	assert.Contains(t, controltest.Load(t, shared).Overrides, meanwhile)
}

func TestAnOldReleaseDoesNotReachReplicasThatHaveLedSince(t *testing.T) {
	local, _ := released(t)
	shared := open(t, filepath.Join(t.TempDir(), "shared.db"))
	require.NoError(t, shared.Update(t.Context(), control.Change{Floors: map[string]int{"cart": 26}}))
	require.NoError(t, local.Share(t.Context(), shared))
	assert.Empty(t, controltest.Load(t, shared).Released)
}

func BenchmarkCarryAFleet(b *testing.B) {
	s, workloads := control.State{}.With(controltest.Fleet(10_000)), []control.Workload(nil)
	for _, held := range s.Held {
		workloads = append(workloads, control.Workload{Name: held.Workload, Ref: held.Ref})
	}
	index := control.NewIndex(workloads)
	for b.Loop() {
		s.Carry(index)
	}
}
