package store

import (
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/forecast/series"
)

// TestHistoryMatchesAPlainModel mixes commits, imports, upkeep and restarts in any order of time,
// on both sides of 1970, and compares the store with one slice for each series.
func TestHistoryMatchesAPlainModel(t *testing.T) {
	const steps = 1500
	feeds := map[string]time.Duration{"a": time.Minute, "b": time.Minute, "c": 7 * time.Second}
	for seed := range uint64(6) {
		sealAt(t, 1<<seed)
		random := rand.New(rand.NewPCG(seed, 0))
		model := map[Key]series.Series{}
		var keys []Key
		for _, feed := range []string{"a", "b", "c"} {
			step := feeds[feed]
			for _, member := range []string{"", "x"} {
				start := timeOf(-700 * int64(step))
				keys = append(keys, Key{feed, member})
				model[Key{feed, member}] = series.Missing(start, start.Add(steps*step), step)
			}
		}
		change := func() (Key, series.Series) {
			k := keys[random.IntN(len(keys))]
			from := random.IntN(steps)
			n := min(steps-from, 1+random.IntN(1<<random.IntN(10)))
			load := series.Series{Start: model[k].Time(from), Step: model[k].Step, Values: randomValues(random, n)}
			model[k].Fill(load)
			return k, load
		}
		s, now := open(t, t.TempDir()), timeOf(0)
		for range 60 {
			switch random.IntN(8) {
			case 0:
				s = reopen(t, s)
			case 1:
				now = now.Add(time.Hour)
				require.NoError(t, s.Maintain(now, Retention{}, time.Minute))
			case 2:
				require.NoError(t, s.Import(change()))
			default:
				var c Commit
				for range 1 + random.IntN(3) {
					c.Samples = append(c.Samples, samplesOf(change()))
				}
				require.NoError(t, s.Commit(c))
			}
			for k, want := range model {
				requireHistory(t, s, k, want.Trim())
			}
		}
	}
}

func TestReadsDuringCommitsSeeWholeCommits(t *testing.T) {
	sealAt(t, 1)
	s := open(t, t.TempDir())
	const batch, total = 45, 2700
	want := codesOf(wave(1, 0, total).Values)
	var readers sync.WaitGroup
	defer readers.Wait()
	readers.Go(func() {
		for seen := 0; seen < total && !t.Failed(); {
			got, err := s.Read(web, t0, minute(total))
			assert.NoError(t, err)
			assert.GreaterOrEqual(t, len(got.Values), seen)
			seen = len(got.Values)
			assert.Zero(t, seen%batch)
			assert.Equal(t, want[:seen], codesOf(got.Values))
		}
	})
	for from := 0; from < total; from += batch {
		commit(t, s, web, wave(1, from, from+batch))
	}
}
