package schedule_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/schedule"
)

func draw(name string, limit, perReplica float64, priority int) []schedule.Ceiling {
	return []schedule.Ceiling{{Name: name, Limit: limit, PerReplica: perReplica, Priority: priority, Shared: true}}
}

// allowed returns the floor of each claim under its share.
func allowed(claims []schedule.Claim) (floors []int) {
	for i, share := range schedule.Allocate(claims) {
		floor := claims[i].Wanted
		if share.Kind != "" {
			floor = share.Replicas
		}
		floors = append(floors, floor)
	}
	return floors
}

func TestAllocate(t *testing.T) {
	db, first := draw("db", 300, 10, 0), draw("db", 300, 10, 1)
	type claims = []schedule.Claim
	for name, test := range map[string]struct {
		claims claims
		want   []int
	}{
		"all fit":                   {claims{{Ceilings: db, Wanted: 10}, {Ceilings: db, Wanted: 20}}, []int{10, 20}},
		"equals in proportion":      {claims{{Ceilings: db, Wanted: 40}, {Ceilings: db, Wanted: 20}}, []int{20, 10}},
		"the higher priority first": {claims{{Ceilings: db, Wanted: 20}, {Ceilings: first, Wanted: 25}}, []int{5, 25}},
		"a baseline is not cut":     {claims{{Ceilings: db, Baseline: 8, Wanted: 20}, {Ceilings: first, Wanted: 25}}, []int{8, 22}},
		"baselines past the limit":  {claims{{Ceilings: db, Baseline: 20, Wanted: 25}, {Ceilings: db, Baseline: 20, Wanted: 25}}, []int{20, 20}},
		"running replicas count":    {claims{{Ceilings: db, Running: 18, Floor: 2, Wanted: 2}, {Ceilings: first, Wanted: 25}}, []int{2, 12}},
		"a rise waits for a cut":    {claims{{Ceilings: db, Running: 20, Floor: 20, Wanted: 20}, {Ceilings: first, Wanted: 25}}, []int{5, 10}},
		"floors fit whatever runs":  {claims{{Ceilings: db, Running: 25, Floor: 20, Wanted: 20}, {Ceilings: first, Running: 25, Floor: 20, Wanted: 20}}, []int{10, 20}},
		"a paused floor stays":      {claims{{Ceilings: db, Fixed: true, Floor: 20, Wanted: 20}, {Ceilings: first, Wanted: 25}}, []int{20, 10}},
		"one replica is not moved":  {claims{{Ceilings: db, Floor: 15, Wanted: 20}, {Ceilings: db, Floor: 15, Wanted: 22}}, []int{15, 15}},
		"nothing rises unseen":      {claims{{Workload: "new", Ceilings: db, Unknown: true}, {Ceilings: db, Floor: 5, Wanted: 9}}, []int{0, 5}},
		"a pulled floor runs more":  {claims{{Ceilings: db, Tolerance: 0.1, Wanted: 40}}, []int{28}},
		"the small use what is left": {
			claims{{Ceilings: draw("gpu", 30, 8, 1), Wanted: 9}, {Ceilings: draw("gpu", 30, 1, 0), Wanted: 9}}, []int{3, 6},
		},
		"a shadow floor takes nothing": {
			claims{{Ceilings: first, Shadow: true, Running: 4, Wanted: 25}, {Ceilings: db, Wanted: 40}}, []int{25, 26},
		},
		"what one ceiling denies is free under another": {
			claims{{Ceilings: slices.Concat(db, draw("gpu", 5, 1, 0)), Wanted: 30}, {Ceilings: db, Wanted: 30}}, []int{5, 25},
		},
	} {
		t.Run(name, func(t *testing.T) { require.Equal(t, test.want, allowed(test.claims)) })
	}
}

func TestAShareSaysWhoHoldsTheRest(t *testing.T) {
	claims := []schedule.Claim{{Workload: "batch", Ceilings: draw("db", 500, 20, 0), Wanted: 20}}
	for i, wanted := range []int{1, 10, 2, 5, 3} {
		claims = append(claims, schedule.Claim{Workload: fmt.Sprint("web", i), Ceilings: draw("db", 500, 20, 5), Wanted: wanted})
	}
	require.Equal(t, `the shared ceiling "db" caps the floor at 4: its limit is 500, at 20 a replica here, and the rest goes to `+
		`web1 (200 for 10 replicas, at priority 5), web3 (100 for 5 replicas, at priority 5), web4 (60 for 3 replicas, at priority 5), 2 others (60)`,
		schedule.Allocate(claims)[0].String())
}

func randomClaims(r *rand.Rand, ceilings int) []schedule.Claim {
	claims := make([]schedule.Claim, 1+r.IntN(6))
	limits := []float64{float64(20 + r.IntN(300)), float64(20 + r.IntN(300)), float64(20 + r.IntN(300))}
	for i := range claims {
		c := &claims[i]
		c.Workload, c.Baseline = fmt.Sprint(i), r.IntN(4)
		c.Floor, c.Wanted, c.Running = c.Baseline+r.IntN(12), c.Baseline+r.IntN(30), r.IntN(15)
		for k := range ceilings {
			if k == i%ceilings || r.IntN(2) == 0 {
				c.Ceilings = append(c.Ceilings, draw(fmt.Sprint(k), limits[k], float64(1+r.IntN(5)), r.IntN(2))...)
			}
		}
	}
	return claims
}

func TestNoRiseTakesATotalPastItsLimit(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		claims := randomClaims(r, 1+r.IntN(3))
		for i := range claims {
			claims[i].Shadow, claims[i].Yielding = r.IntN(5) == 0, r.IntN(5) == 0
		}
		floors := allowed(claims)
		before, after := map[string]float64{}, map[string]float64{}
		least, lent := map[string]float64{}, map[string]float64{}
		quiet := slices.Clone(claims)
		for i, c := range claims {
			require.GreaterOrEqual(t, floors[i], c.Baseline, "%+v", claims)
			require.LessOrEqual(t, floors[i], c.Wanted, "%+v", claims)
			held, next := max(c.Running, c.Floor), floors[i]
			if c.Shadow {
				held, next = max(c.Running, c.Baseline), 0
				quiet[i].Floor, quiet[i].Wanted = c.Baseline, c.Baseline
			}
			for _, ceiling := range c.Ceilings {
				before[ceiling.Name] += float64(held) * ceiling.PerReplica
				after[ceiling.Name] += float64(max(held, next)) * ceiling.PerReplica // as if every cut failed
				least[ceiling.Name] += float64(c.Baseline) * ceiling.PerReplica
				lent[ceiling.Name] += float64(max(c.Baseline, next)) * ceiling.PerReplica
			}
		}
		without := allowed(quiet)
		for i, c := range claims {
			require.True(t, c.Shadow || floors[i] == without[i], "a shadow floor moved an enforced one: %+v", claims)
			for _, ceiling := range c.Ceilings {
				require.LessOrEqual(t, after[ceiling.Name], max(before[ceiling.Name], ceiling.Limit), "%+v", claims)
				require.LessOrEqual(t, lent[ceiling.Name], max(least[ceiling.Name], ceiling.Limit), "%+v", claims)
			}
		}
		slices.Reverse(claims)
		slices.Reverse(floors)
		require.Equal(t, floors, allowed(claims), "the order of the claims counted")
	}
}

// Each autoscaler here runs what its own load needs or its floor, and scales down five minutes late.
func TestFloorsSettleUnderSteadyNeeds(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 300 {
		claims := randomClaims(r, 1+r.IntN(3))
		own, cut, recent := make([]int, len(claims)), make([]int, len(claims)), make([][]int, len(claims))
		for i, c := range claims {
			own[i], cut[i] = c.Running, -100
		}
		for minute := range 120 {
			for i := range claims {
				c := &claims[i]
				recent[i] = append(recent[i], max(own[i], c.Floor))
				c.Running = slices.Max(recent[i][max(0, minute-5):])
				c.Yielding = time.Duration(minute-cut[i])*time.Minute < schedule.YieldTime
			}
			for i, floor := range allowed(claims) {
				c := &claims[i]
				if minute >= 60 && floor != c.Floor {
					t.Fatalf("floor %d moves to %d in minute %d: %+v", i, floor, minute, claims)
				}
				if floor < c.Floor && floor < c.Wanted {
					cut[i] = minute
				}
				c.Floor = floor
			}
		}
	}
}

func TestSharedOutlookAddsUpNeedsByTheClock(t *testing.T) {
	now := time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)
	peakAt := func(start time.Time, hour int) schedule.Prospect {
		p := schedule.Prospect{Start: start, Step: time.Hour, Floors: slices.Repeat([]int{2}, 24)}
		p.Floors[hour] = 20
		return p
	}
	claims := []schedule.Claim{{Workload: "a", Ceilings: draw("db", 300, 10, 0)}, {Workload: "b", Ceilings: draw("db", 300, 10, 0)}}
	earlier := now.Add(-time.Hour)
	require.Empty(t, schedule.SharedOutlook(claims, []schedule.Prospect{peakAt(now, 9), peakAt(earlier, 9)}, now)[0])

	warning := schedule.SharedOutlook(claims, []schedule.Prospect{peakAt(now, 9), peakAt(earlier, 10)}, now)[1][0]
	require.Equal(t, 10, warning.Shortfall)
	require.Equal(t, `the total need meets the shared ceiling "db" at Mon 2 Mar 09:00 UTC and peaks at 400, against a limit of 300: `+
		`a (200 for 20 replicas), b (200 for 20 replicas)`, warning.String())
}

func BenchmarkAllocate(b *testing.B) {
	for _, members := range []int{10, 5000} {
		claims := make([]schedule.Claim, members)
		for i := range claims {
			claims[i] = schedule.Claim{Workload: fmt.Sprint(i), Ceilings: draw("db", float64(15*members), 1, 0), Baseline: 2, Floor: 10, Wanted: 10 + i%30}
		}
		b.Run(fmt.Sprint(members), func(b *testing.B) {
			for b.Loop() {
				schedule.Allocate(claims)
			}
		})
	}
}
