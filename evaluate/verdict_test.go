package evaluate

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/floorcast/floorcast/evaluate/simulate"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/schedule"
)

const weekTicks = 7 * 24 * 60 // of which 99.5% allows 50 to be short

// made returns a trial that paid for so many thousand replica-minutes in a week. It was short for so
// many minutes on each of its first days.
func made(strategy Strategy, s Settings, paid float64, short ...float64) *trial {
	t := &trial{Trial: Trial{Strategy: strategy, Settings: s}, days: make([]figures, 7)}
	for d, minutes := range append(short, make([]float64, 7-len(short))...) {
		t.days[d] = figures{ticks: weekTicks / 7, paid: 1000 * paid / 7, short: minutes, unserved: minutes, needed: 9000}
		t.Later.MinutesShort += minutes
	}
	t.later.Short.Ticks = int(t.Later.MinutesShort)
	return t
}

// A result is what a strategy paid, and its minutes short. Today's autoscaler pays 100.
type result struct{ paid, short float64 }

func judgeOf(objective schedule.Objective, todayShort float64, floors, tuned, alone result) *judge {
	even := func(strategy Strategy, s Settings, r result) *trial {
		return made(strategy, s, r.paid, slices.Repeat([]float64{r.short / 7}, 7)...)
	}
	j := &judge{objective: objective, goal: objective, worthwhile: worthwhile, now: even(Reactive, Settings{Target: 0.7}, result{100, todayShort})}
	if objective == 0 {
		j.goal = objectiveOf(todayShort / weekTicks)
	}
	j.floors = even(Floors, Settings{Target: 0.7, Objective: objective}, floors)
	j.tuned = []*trial{even(Tuned, Settings{Target: 0.9, Objective: j.goal}, tuned)}
	j.simple = []*trial{even(FixedMinimum, Settings{Target: 0.8}, alone)}
	j.rivals = []*trial{j.now, j.simple[0]}
	return j
}

func TestFindings(t *testing.T) {
	for name, c := range map[string]struct {
		objective            schedule.Objective
		todayShort           float64
		floors, tuned, alone result
		finding              Finding
		advised              Strategy
	}{
		"a saving that needs floors":       {0, 200, result{108, 9}, result{85, 205}, result{100, 200}, Cheaper, Tuned},
		"a saving that needs no floors":    {0, 200, result{108, 190}, result{85, 190}, result{86, 190}, NoUse, FixedMinimum},
		"a saving at more risk":            {0, 200, result{108, 190}, result{85, 400}, result{100, 200}, NoUse, Reactive},
		"safety, with the contract's own":  {0, 200, result{108, 10}, result{99, 140}, result{130, 9}, Safer, Floors},
		"safety that a minimum also gives": {0, 200, result{108, 9}, result{108, 9}, result{109, 9}, NoUse, Reactive},

		"an objective that is looser than today":   {0.995, 5, result{100, 5}, result{80, 45}, result{90, 48}, Cheaper, Tuned},
		"an objective that today misses":           {0.995, 400, result{120, 40}, result{112, 45}, result{150, 48}, Safer, Tuned},
		"a hotter autoscaler that is not worth it": {0.995, 400, result{120, 40}, result{119, 45}, result{150, 48}, Safer, Floors},
		"a hotter autoscaler that is not safe":     {0.995, 400, result{120, 40}, result{105, 150}, result{150, 48}, Safer, Floors},
		"an objective that a minimum keeps":        {0.995, 400, result{120, 40}, result{112, 45}, result{110, 48}, NoUse, FixedMinimum},
		"floors would break an objective":          {0.995, 5, result{100, 5}, result{80, 150}, result{100, 5}, NoUse, Reactive},
	} {
		finding, advised := judgeOf(c.objective, c.todayShort, c.floors, c.tuned, c.alone).decide()
		assert.Equal(t, []string{string(c.finding), string(c.advised)}, []string{string(finding), string(advised.Strategy)}, name)
	}
}

func TestFloorsAreJudgedAgainstTheRetuningThatCouldBeChosen(t *testing.T) {
	for name, c := range map[string]struct {
		hindsight *trial
		want      Finding
	}{
		"hindsight comes close":         {made(FixedMinimum, Settings{Target: 0.88}, 81, 45), Cheaper},
		"hindsight is cheaper":          {made(FixedMinimum, Settings{Target: 0.88}, 79, 45), NoUse},
		"the hot autoscaler needs none": {made(FixedMinimum, Settings{Target: 0.9}, 81, 45), NoUse},
	} {
		j := judgeOf(0.995, 5, result{100, 5}, result{80, 45}, result{85, 20})
		j.rivals = append(j.rivals, c.hindsight)
		finding, _ := j.decide()
		assert.Equal(t, c.want, finding, name)
	}
}

func TestAFindingThatRestsOnOneDayIsACloseCall(t *testing.T) {
	j := judgeOf(0.995, 5, result{100, 5}, result{80, 70}, result{100, 5})
	finding, advised := j.decide()
	saving, others := j.doubt(finding, advised)
	assert.Equal(t, Cheaper, finding)
	assert.Zero(t, others)
	assert.InDelta(t, 0.2, saving.Low, 1e-9)

	j.tuned[0] = made(Tuned, j.tuned[0].Settings, 80, 70)
	finding, advised = j.decide()
	_, others = j.doubt(finding, advised)
	assert.Equal(t, Cheaper, finding)
	assert.Greater(t, others, closeShare, "that day is drawn twice or more in 26% of the draws")
}

func TestAFindingThatRestsOnAMinuteIsACloseCall(t *testing.T) {
	j := judgeOf(0, 0, result{100, 0}, result{80, 3}, result{90, 0})
	finding, advised := j.decide()
	_, others := j.doubt(finding, advised)
	assert.Equal(t, NoUse, finding)
	assert.Greater(t, others, closeShare)
}

func TestTodaysRiskAsAnObjective(t *testing.T) {
	for risk, want := range map[float64]string{0: "99.99%", 0.00267: "99.74%", 0.005: "99.5%", 0.0437: "95.7%", 0.4: "90%"} {
		assert.Equal(t, want, objectiveOf(risk).String())
	}
}

func TestRougheningKeepsEachMeanAndLeavesCleanLoadAlone(t *testing.T) {
	load := series.Series{Start: time.Unix(0, 0), Step: 5 * time.Minute, Values: make([]float64, 400)}
	for i := range load.Values {
		load.Values[i] = float64(100 + 50*(i/50%2)) // edges, and no noise
		if i >= 200 {
			load.Values[i] += float64(i * i * 7919 % 11)
		}
	}
	load.Values[300] = math.NaN()
	span := series.Range{From: load.Start, To: load.End()}
	smooth, rough := simulate.Resample(load, span, time.Minute), roughened(load, span, time.Minute).Values
	assert.Equal(t, smooth[:900], rough[:900])
	assert.NotEqual(t, smooth[1100:1200], rough[1100:1200])
	for i, mean := range load.Values {
		assert.InDelta(t, mean, series.Mean(rough[5*i:5*i+5]), 1e-9)
	}
}
