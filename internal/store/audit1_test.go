package store

import (
	"encoding/json"
	"math/rand/v2"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/internal/boltfile"
)

// writeFormat1 stores entries as format 1 did.
func writeFormat1(t *testing.T, s *Store, entries []AuditEntry) {
	t.Helper()
	require.NoError(t, s.history.Update(func(tx boltfile.Tx) error {
		for _, e := range entries {
			serial, err := tx.Table(tableAudit1).Bolt.NextSequence()
			require.NoError(t, err)
			packed, err := packRecord(e)
			require.NoError(t, err)
			key := appendSerial(appendInt64(nil, nanos(e.At)), serial)
			require.NoError(t, tx.Table(tableAudit1).Put(key, packed))
			require.NoError(t, tx.Table(tableAudit1Index).Put(append(workloadHash(e.Workload), key...), nil))
		}
		return nil
	}))
}

// Each of these archives holds the history file of the demo of that commit, after some overrides
// and a release, and what its own `floorcast audit --format json` printed.
var oldDemos = []string{"demo-0367cfd", "demo-cc34819"}

func TestTheAuditLogOfOlderBuildsIsConvertedWhole(t *testing.T) {
	type listed struct {
		At                        time.Time
		Workload, Kind, Cause, By string
		Previous, Floor           int
	}
	for _, name := range oldDemos {
		dir := unpack(t, name)
		var printed struct{ Entries []listed }
		require.NoError(t, json.Unmarshal(readFile(t, filepath.Join(dir, "audit.json")), &printed))
		require.Greater(t, len(printed.Entries), 20)
		path := filepath.Join(dir, historyFile)
		unopened := readFile(t, path)

		s := open(t, dir)
		before := wholeAudit(t, s)
		require.Equal(t, unopened, readFile(t, path), "reading leaves the file to the older build")
		require.NoError(t, s.Maintain(before[0].At.Add(day), Retention{}, time.Minute))
		s = reopen(t, s)
		require.Zero(t, count(t, s, tableAudit1)+count(t, s, tableAudit1Index))
		after := wholeAudit(t, s)
		require.Equal(t, before, after)
		var got []listed
		for _, e := range after {
			got = append(got, listed{e.At, e.Workload, string(e.Kind), e.Cause, e.By, e.From, e.To})
		}
		assert.Equal(t, printed.Entries, got)

		require.NoError(t, s.Close())
		_, err := boltfile.Open(path, boltfile.Format{Tables: historyFormat.Tables[:1]})
		require.ErrorIs(t, err, boltfile.ErrNewer, "a build that knows only format 1")
	}
}

func TestKillsDuringTheConversionLoseNothing(t *testing.T) {
	random, dir := rand.New(rand.NewPCG(3, 3)), unpack(t, oldDemos[0])
	s := open(t, dir)
	want := wholeAudit(t, s)
	midway := 0
	for patience := 4 * time.Millisecond; count(t, s, tableAudit1Index) > 0; patience += patience / 2 {
		require.NoError(t, s.Close())
		killWriter(t, convertEnv, dir, patience+time.Duration(random.Int64N(int64(time.Millisecond))))
		s = open(t, dir)
		require.Equal(t, want, wholeAudit(t, s))
		if left := count(t, s, tableAudit1); left > 0 && left < len(want) {
			midway++
		}
	}
	t.Logf("%d kills came in the middle", midway)
}

func TestADamagedEntryOfFormat1DoesNotHoldUpTheRest(t *testing.T) {
	s := open(t, t.TempDir())
	writeFormat1(t, s, []AuditEntry{{At: minute(1), Kind: "reload"}, {At: minute(2), Kind: "start"}})
	require.NoError(t, s.history.Update(func(tx boltfile.Tx) error {
		key, _ := tx.Table(tableAudit1).Bolt.Cursor().First()
		return tx.Table(tableAudit1).Bolt.Put(key, []byte("damaged"))
	}))
	require.NoError(t, s.Maintain(minute(3), Retention{}, time.Minute))
	entries := wholeAudit(t, s)
	require.Len(t, entries, 2)
	assert.Equal(t, []AuditKind{"start", AuditDamaged}, []AuditKind{entries[0].Kind, entries[1].Kind})
}
