package store

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/internal/boltfile"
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

	web := []string{"web"}
	for name, c := range map[string]struct {
		workloads []string
		query     AuditQuery
		want      []int
	}{
		"all":                    {nil, AuditQuery{Limit: 9}, []int{5, 4, 3, 2, 1, 0}},
		"one workload":           {web, AuditQuery{Limit: 9}, []int{5, 4, 3, 0}},
		"with what names none":   {[]string{"web2", ""}, AuditQuery{Limit: 9}, []int{2, 1}},
		"an instant is not cut":  {web, AuditQuery{Limit: 1}, []int{5, 4}},
		"the next page":          {web, AuditQuery{Before: minute(5), Limit: 1}, []int{3}},
		"a period and two kinds": {nil, AuditQuery{Since: minute(2), Before: minute(5), Kinds: []AuditKind{"floor", "reload"}, Limit: 9}, []int{2, 1}},
		"before the first":       {[]string{"web2"}, AuditQuery{Before: minute(2), Limit: 9}, nil},
		"unknown":                {[]string{"we"}, AuditQuery{Limit: 9}, nil},
	} {
		var want []AuditEntry
		for _, i := range c.want {
			want = append(want, log[i])
		}
		got, err := s.Audit(c.query, c.workloads...)
		require.NoError(t, err)
		assert.Equal(t, want, got, name)
	}

	for at, want := range map[int]*AuditEntry{0: nil, 1: &log[0], 4: &log[0], 5: &log[4], 999: &log[4]} {
		got, err := s.DecisionAt("web", minute(at))
		require.NoError(t, err)
		assert.Equal(t, want, got, at)
	}
}

func wholeAudit(t *testing.T, s *Store) []AuditEntry {
	t.Helper()
	entries, err := s.Audit(AuditQuery{Limit: 1 << 30})
	require.NoError(t, err)
	return entries
}

// A field that is added to a decision must be added to the rows, or it would not be stored.
func TestTheGoldenEntryHasEveryField(t *testing.T) {
	var check func(v reflect.Value, path string)
	check = func(v reflect.Value, path string) {
		require.False(t, v.IsZero(), "%s is not stored; add it to rowCoder, in a new format version", path)
		switch v = reflect.Indirect(v); {
		case v.Kind() == reflect.Slice:
			check(v.Index(0), path)
		case v.Kind() == reflect.Struct && v.Type() != reflect.TypeFor[time.Time]():
			for field, value := range v.Fields() {
				check(value, path+"."+field.Name)
			}
		}
	}
	check(reflect.ValueOf(goldenFullEntry), "AuditEntry")
}

// randomEntry is at a time within two days, and mostly a decision that gives its own cause.
func randomEntry(random *rand.Rand) AuditEntry {
	e := AuditEntry{At: minute(random.IntN(48) * 60).Add(time.Duration(random.IntN(5) / 4 * random.IntN(1e12))), Kind: "floor", To: random.IntN(9)}
	if n := random.IntN(12); n > 0 {
		e.Workload = fmt.Sprint("w", n)
	}
	if random.IntN(4) == 0 {
		e.Kind, e.Cause = AuditKind(fmt.Sprint("rare", random.IntN(1+random.IntN(9)))), "floor"
		return e
	}
	d := *goldenFullEntry.Decision
	d.At, d.Floor, d.Margin = e.At, e.To, random.NormFloat64()
	d.Reasons = append(slices.Clip(d.Reasons), schedule.Reason{Detail: strings.Repeat("long ", random.IntN(2000))})
	e.Decision, e.Cause = &d, d.Summary()+"; more"[:random.IntN(2)*6]
	return e
}

// expected answers a query from a list of entries in the order in which they were written.
func expected(log []AuditEntry, q AuditQuery, workloads []string) (page []AuditEntry) {
	log = slices.Clone(log)
	slices.SortStableFunc(log, func(a, b AuditEntry) int { return a.At.Compare(b.At) })
	for _, e := range slices.Backward(log) {
		if !e.At.Before(q.Since) && (q.Before.IsZero() || e.At.Before(q.Before)) &&
			(q.Kinds == nil || slices.Contains(q.Kinds, e.Kind)) && (workloads == nil || slices.Contains(workloads, e.Workload)) &&
			(len(page) < q.Limit || e.At.Equal(page[len(page)-1].At)) {
			page = append(page, e)
		}
	}
	return page
}

// The log starts in format 1, and gets entries of any time, as from a clock that jumps. It is
// searched after each piece of converting and merging.
func TestAuditAgreesWithAList(t *testing.T) {
	defer func(n int) { convertAtOnce = n }(convertAtOnce)
	convertAtOnce = 40
	random, s := rand.New(rand.NewPCG(4, 4)), open(t, t.TempDir())
	s.history.SkipSync()
	entries := func(n int) (entries []AuditEntry) {
		for range n {
			entries = append(entries, randomEntry(random))
		}
		return entries
	}
	log := entries(300)
	writeFormat1(t, s, log)
	for round, more := 0, true; more; round++ {
		if round < 40 {
			c := Commit{Audit: entries(random.IntN(4) / 3 * 30)}
			require.NoError(t, s.Commit(c))
			log = append(log, c.Audit...)
		}
		var err error
		more, err = s.maintainOnce(t0.Add(3*day), Retention{})
		require.NoError(t, err)
		more = more || round < 40

		q, like := AuditQuery{Limit: 1 + random.IntN(1<<random.IntN(8))}, log[random.IntN(len(log))]
		var workloads []string
		for _, narrow := range []func(){
			func() { q.Since = log[random.IntN(len(log))].At }, func() { q.Before = like.At.Add(time.Duration(random.IntN(2))) },
			func() { q.Kinds = []AuditKind{like.Kind, "rare3"} }, func() { workloads = []string{like.Workload, ""} },
		} {
			if random.IntN(2) == 0 {
				narrow()
			}
		}
		got, err := s.Audit(q, workloads...)
		require.NoError(t, err)
		require.Equal(t, expected(log, q, workloads), got, "round %d: %+v of %q", round, q, workloads)
	}
	s = reopen(t, s)
	require.Equal(t, expected(log, AuditQuery{Limit: len(log)}, nil), wholeAudit(t, s))
	for _, table := range []string{tableAudit1, tableAudit1Index, tableAuditRecent} {
		assert.Zero(t, count(t, s, table), table)
	}
}

func TestTheEntriesOfOneWorkloadCanFillSeveralBlocks(t *testing.T) {
	s := open(t, t.TempDir())
	var log []AuditEntry
	for i := range 90 {
		log = append(log, AuditEntry{At: minute(i), Workload: fmt.Sprint(i % 3), Cause: strings.Repeat("x", blockSize/7)})
	}
	require.NoError(t, s.Commit(Commit{Audit: log}))
	require.Greater(t, count(t, s, tableAuditRecent), 9)
	for _, name := range []string{"0", "1", "2"} {
		got, err := s.Audit(AuditQuery{Limit: 99}, name)
		require.NoError(t, err)
		assert.Len(t, got, 30)
	}
}

func TestADamagedBlockFailsOnlyTheSearchesThatReachIt(t *testing.T) {
	s := open(t, t.TempDir())
	for i := range 9 {
		require.NoError(t, s.Commit(Commit{Audit: []AuditEntry{{At: minute(i * 180), Kind: "reload"}}}))
	}
	require.NoError(t, s.history.Update(func(tx boltfile.Tx) error {
		key, stored := tx.Table(tableAuditRecent).Bolt.Cursor().First()
		return tx.Table(tableAuditRecent).Bolt.Put(key, append([]byte{0}, stored...))
	}))
	require.NoError(t, s.Maintain(t0.Add(2*day), Retention{}, time.Minute))
	assert.Zero(t, count(t, s, tableAuditRecent), "it does not hold up the merging")
	_, err := s.Audit(AuditQuery{Limit: 9})
	require.ErrorIs(t, err, boltfile.ErrDamaged)
	_, err = s.Audit(AuditQuery{Limit: 3})
	require.NoError(t, err)
	require.NoError(t, s.Maintain(t0.Add(2*day+time.Hour), Retention{Audit: 43 * time.Hour}, time.Minute))
	assert.Len(t, wholeAudit(t, s), 7)
}

func FuzzRow(f *testing.F) {
	f.Add(appendRow(nil, goldenFullEntry))
	f.Fuzz(func(t *testing.T, row []byte) {
		if e := (AuditEntry{At: t0}); readRow(row, &e) == nil {
			require.NoError(t, readRow(appendRow(nil, e), &AuditEntry{At: t0}))
		}
	})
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
