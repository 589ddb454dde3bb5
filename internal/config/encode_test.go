package config_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/internal/config"
)

func TestAWrittenSpecReadsBackTheSame(t *testing.T) {
	words, random := []string{"yes", "null", "~", "007", "1.10", "<<", "a: b", "# c", "- ", "'", `"`, "\n", "\r", "\t", " ", "\u0085", "\u2028", "\x7f", "é"}, rand.New(rand.NewPCG(1, 2))
	text := func() (s string) {
		for range 1 + random.IntN(4) {
			s += words[random.IntN(len(words))]
		}
		return s
	}
	for i := range 1000 {
		spec := config.Spec{
			Name: "web", Goal: text(), Labels: map[string]string{"tier": text()},
			Signals:   []config.Signal{{Question: config.Question{Source: "main", Query: "q" + text()}, Capacity: 1e-7}},
			Objective: 0.995, Warmup: new(time.Duration(i) * 1500 * time.Millisecond), Min: new(0), MeasureWarmup: true,
		}
		item, err := spec.YAML()
		require.NoError(t, err)
		c, err := parse(oneSource + "workloads:\n" + item)
		require.NoError(t, err, item)
		assert.Equal(t, spec, c.Specs[0], item)
	}
}
