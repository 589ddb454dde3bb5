package backtest

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/evaluate"
)

var (
	cheaper = &evaluate.Result{
		Verdict: evaluate.Verdict{Finding: evaluate.Cheaper, Gain: evaluate.Gain{Saving: 0.12}},
		Signals: []evaluate.SignalResult{
			{Scores: []evaluate.Score{{WAPE: 0.05, Cover99: 0.99}, {WAPE: 0.9}}},
			{Scores: []evaluate.Score{{WAPE: 0.2, Cover99: 0.97, MASE: evaluate.Number(math.NaN())}}},
		},
		Scaling: &evaluate.Scaling{Trials: []evaluate.Trial{
			{Strategy: evaluate.Reactive, Later: evaluate.Outcome{ReplicaHours: 100, Short: 0.02}},
			{Strategy: evaluate.Floors, Later: evaluate.Outcome{ReplicaHours: 108, Short: 0.002, Unserved: 0.0001}},
		}},
	}
	noUse    = &evaluate.Result{Verdict: evaluate.Verdict{Finding: evaluate.NoUse, Gain: evaluate.Gain{Saving: 0.3}}}
	tooShort = &evaluate.Result{Verdict: evaluate.Verdict{Finding: evaluate.TooShort}}
)

func TestGates(t *testing.T) {
	for _, c := range []struct {
		condition string
		result    *evaluate.Result
		want      string
	}{
		{"wape>25%", cheaper, ""}, {"wape > 0.1", cheaper, "it is 0.2"},
		{"coverage<0.96", cheaper, ""}, {"coverage<98%", cheaper, "it is 0.97"}, {"mase>1", cheaper, "it is n/a"},
		{"short>1%", cheaper, ""}, {"short>0.1%", cheaper, "it is 0.002"}, {"unserved>0", cheaper, "it is 0.0001"},
		{"extra-cost>10%", cheaper, ""}, {"extra-cost>5%", cheaper, "it is 0.08"},
		{"saving<10%", cheaper, ""}, {"saving<10%", noUse, "it is 0"}, {"saving<10%", tooShort, "cannot be checked"},
		{"no-use", cheaper, ""}, {"no-use", noUse, "no-use"}, {"no-use", tooShort, "cannot be checked"},
		{"too-short", noUse, ""}, {"too-short", tooShort, "too-short"}, {"short>1%", noUse, "cannot be checked"},
	} {
		gate, err := ParseGate(c.condition)
		require.NoError(t, err)
		if err := gate.Check(c.result); c.want == "" {
			assert.NoError(t, err, c.condition)
		} else {
			assert.ErrorContains(t, err, c.want, c.condition)
		}
	}
}

func TestBadGates(t *testing.T) {
	for _, text := range []string{"", "wape", "mape>1", "wape>", "wape>=1", "wape>NaN", "cheaper"} {
		_, err := ParseGate(text)
		assert.ErrorContains(t, err, "such as", text)
	}
}

func FuzzParseGate(f *testing.F) {
	for _, seed := range []string{"wape>15%", "saving < 0.1", "no-use", "><", "short>1e999", "%"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		gate, err := ParseGate(text)
		if err != nil {
			return
		}
		again, err := ParseGate(gate.text)
		require.NoError(t, err)
		assert.Equal(t, gate.Check(cheaper), again.Check(cheaper))
	})
}
