package store

import (
	"bufio"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/internal/control"
	"github.com/floorcast/floorcast/schedule"
)

const (
	writerEnv   = "FLOORCAST_TEST_WRITER"  // the folder
	convertEnv  = "FLOORCAST_TEST_CONVERT" // likewise
	roundSteps  = 100                      // so some rounds log, and some seal
	roundSeries = 5
)

// TestMain turns this binary into a writer when a test starts it as one.
func TestMain(m *testing.M) {
	if dir := os.Getenv(writerEnv); dir != "" {
		panic(writeUntilKilled(dir))
	}
	if dir := os.Getenv(convertEnv); dir != "" {
		panic(convertUntilKilled(dir))
	}
	os.Exit(m.Run())
}

// convertUntilKilled converts and merges the audit log, in the smallest pieces.
func convertUntilKilled(dir string) error {
	convertAtOnce = 1
	s, err := Open(dir)
	fmt.Println(0)
	for err == nil {
		_, err = s.tidyAudit(nanos(latest))
	}
	return err
}

// writeUntilKilled carries on from the watermark, and prints each round that it has stored.
func writeUntilKilled(dir string) error {
	sealAtPatches = 1
	fmt.Println(0)
	s, err := Open(dir)
	if err != nil {
		return err
	}
	for round := committedRounds(s); ; round++ {
		id, from, to := fmt.Sprint(round), round*roundSteps, (round+1)*roundSteps
		change := control.Change{AddOverrides: []schedule.Override{{ID: id}}, Hold: map[string]control.Held{id: {Workload: id}}}
		if err := s.Control().Update(context.Background(), change); err != nil {
			return err
		}
		c := Commit{States: map[string]WorkloadState{"web": {State: schedule.State{Floor: round + 1}}}, Audit: []AuditEntry{{At: minute(from)}}}
		for n := range roundSeries {
			c.Samples = append(c.Samples, samplesOf(Key{web.Feed, fmt.Sprint(n)}, wave(n, from, to)))
		}
		if err := s.Commit(c); err != nil {
			return err
		}
		fmt.Println(round + 1)
		if err := s.Maintain(minute(to), Retention{Audit: DefaultHistory}, time.Second); err != nil {
			return err
		}
	}
}

func committedRounds(s *Store) int {
	info, _ := s.Feed(web.Feed)
	if info.Through.IsZero() {
		return 0
	}
	return int(info.Through.Sub(t0).Minutes()) / roundSteps
}

// killWriter kills a writer some time after its start, and returns the last round that it reported.
func killWriter(t *testing.T, env, dir string, after time.Duration) (rounds int) {
	writer := exec.Command(os.Args[0])
	writer.Env, writer.Stderr = append(os.Environ(), env+"="+dir), os.Stderr
	out, err := writer.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, writer.Start())
	lines := bufio.NewScanner(out)
	lines.Scan()
	time.Sleep(after)
	require.NoError(t, writer.Process.Kill())
	for lines.Scan() {
		_, err := fmt.Sscan(lines.Text(), &rounds)
		require.NoError(t, err)
	}
	require.EqualError(t, writer.Wait(), "signal: killed")
	return rounds
}

// killRepeatedly starts a new store every 20 kills, so that some hit its creation.
func killRepeatedly(t *testing.T, kills int) {
	random := rand.New(rand.NewPCG(8, 8))
	root, known, total := t.TempDir(), map[string]int{}, 0
	for kill := 0; kill < kills || total == 0; kill++ {
		dir := filepath.Join(root, fmt.Sprint(kill/20))
		after := time.Duration(random.Int64N(int64(4*time.Millisecond) * int64(1+kill%20)))
		known[dir] = max(known[dir], killWriter(t, writerEnv, dir, after))

		s := open(t, dir)
		rounds := committedRounds(s)
		require.GreaterOrEqual(t, rounds, known[dir], "kill %d", kill)
		known[dir], total = rounds, total+rounds
		for n := range roundSeries {
			requireHistory(t, s, Key{web.Feed, fmt.Sprint(n)}, wave(n, 0, rounds*roundSteps))
		}
		states, err := s.States()
		require.NoError(t, err)
		require.Equal(t, rounds, states["web"].State.Floor)
		require.Equal(t, rounds, len(wholeAudit(t, s)))
		state, err := s.Control().Load(t.Context())
		require.NoError(t, err)
		require.Len(t, state.Overrides, len(state.Held))
		for round := range rounds {
			require.Contains(t, state.Held, fmt.Sprint(round))
		}
		require.NoError(t, s.Close())
	}
}

func TestKillsLoseNothingCommitted(t *testing.T) { killRepeatedly(t, 15) }
