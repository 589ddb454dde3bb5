//go:build e2e

package e2e

import (
	"math/rand/v2"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/internal/testbed"
)

func TestE2ETwoHundredKillsLoseNothing(t *testing.T) {
	k, prometheus := testbed.StartKube(t), steady(t)
	k.Autoscaled("shop", "web", 3, 40)
	s := shop{newSite(t, k.Admin, webConfig(prometheus, 10)), k, prometheus}
	first := s.serve()
	s.awaitMinimum(10)
	s.run("override", "pin", "web", "6", "--for", "2h", "--reason", "outlive every kill")
	first.awaitCycles(1)
	history := s.run("export", "--config", s.config)
	require.Greater(t, strings.Count(history, "\n"), 8*24*60)
	first.Stop(syscall.SIGKILL)

	// Kills are spread over twice the time from a start to its write, so that they fall on both sides of it.
	s.write(webConfig(prometheus, 30))
	began := time.Now()
	s.run("serve", "--once", "--config", s.config)
	lifetime := 2 * time.Since(began)

	random, minimums := rand.New(rand.NewPCG(200, 9)), map[int]bool{}
	for range 200 {
		s.write(webConfig(prometheus, 2+random.IntN(35)))
		p := testbed.Start(t, s.env, binary(t), "serve", "--config", s.config, "--data-dir", s.dataDir, "--listen", "127.0.0.1:0")
		time.Sleep(time.Duration(random.Int64N(int64(lifetime))))
		require.Equal(t, -1, p.Stop(syscall.SIGKILL), "it ended by itself: %s", p.Output())
		minimums[s.minimum()] = true
		require.GreaterOrEqual(t, s.minimum(), 6)
	}
	assert.Greater(t, len(minimums), 3, "the floor moved among the kills")

	s.serve()
	assert.Contains(t, s.run("override", "list"), "outlive every kill")
	assert.True(t, strings.HasPrefix(s.run("export", "--config", s.config), history), "stored samples are as they were")
	s.run("release", "--now")
	assert.Equal(t, 3, s.minimum())
}
