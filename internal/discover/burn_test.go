package discover

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/demand"
)

// A Java service: its pods burn CPU until they are ready, and some more while the JIT compiles.
const (
	traffic     = 10.0 // cores, all day
	podRequest  = 1.0
	podTarget   = 0.7
	bootMinutes = 2
	bootBurn    = 2.0
	jitMinutes  = 3
	jitBurn     = 0.6
)

// A javaPod has its use, in cores, for each minute of its life.
type javaPod struct {
	born int
	use  []float64
}

type javaFleet struct {
	minute int // minutes that have passed
	live   []*javaPod
	all    []*javaPod
}

func (f *javaFleet) start(n int) {
	for range n {
		p := &javaPod{born: f.minute}
		f.live, f.all = append(f.live, p), append(f.all, p)
	}
}

// run passes one minute, with the load shared among the pods that are ready.
func (f *javaFleet) run(load float64) {
	ready := 0
	for _, p := range f.live {
		if len(p.use) >= bootMinutes {
			ready++
		}
	}
	for _, p := range f.live {
		use := bootBurn
		if age := len(p.use); age >= bootMinutes+jitMinutes {
			use = load / float64(ready)
		} else if age >= bootMinutes {
			use = load/float64(ready) + jitBurn
		}
		p.use = append(p.use, use)
	}
	f.minute++
}

// rates yields each pod's age and its rate() over the window that ends at the minute.
func (f *javaFleet) rates(minute int, each func(age time.Duration, rate float64)) {
	window := int(rateWindow / time.Minute)
	for _, p := range f.all {
		from, to := max(0, minute-window-p.born), min(len(p.use), minute-p.born)
		if from >= to {
			continue
		}
		sum := 0.0
		for _, use := range p.use[from:to] {
			sum += use
		}
		each(time.Duration(minute-p.born)*time.Minute, sum/float64(window))
	}
}

// derivedLoad is the arithmetic of loadQuery. TestE2EQueries holds it to a real Prometheus.
func (f *javaFleet) derivedLoad(minute int) float64 {
	serving := servingAge(bootMinutes * time.Minute)
	var sum, settled, counted float64
	f.rates(minute, func(age time.Duration, rate float64) {
		if age > serving+settling {
			sum, settled = sum+rate, settled+1
		}
		if age > serving {
			counted++
		}
	})
	return sum / settled * counted // NaN with no settled pod, as the query is then empty
}

func (f *javaFleet) plainSum(minute int) (sum float64) {
	f.rates(minute, func(_ time.Duration, rate float64) { sum += rate })
	return sum
}

// floorsUnderBurn runs the real tracker and Decide for 14 days, against a fleet that follows the
// floor and is redeployed every morning. It returns the floor of each minute.
func floorsUnderBurn(t *testing.T, measure func(*javaFleet, int) float64) []int {
	const day, days, deployAt, batch = 24 * 60, 14, 10 * 60, 3
	reactive := int(math.Ceil(traffic / (podRequest * podTarget)))
	c := schedule.Contract{
		Signals: []schedule.Signal{{Name: "cpu", Capacity: podRequest}}, Utilization: podTarget, Quantile: schedule.DefaultQuantile,
		Warmup: bootMinutes * time.Minute, Lead: schedule.DefaultLead, Max: 100,
	}
	load := series.Series{Start: time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC), Step: time.Minute}
	follower, err := demand.New(forecast.Options{Step: time.Minute, Reach: c.TrackerReach()},
		func(from, to time.Time) (series.Series, error) { return load.Slice(from, to), nil })
	require.NoError(t, err)

	var (
		fleet    javaFleet
		state    schedule.State
		floors   []int
		deployed int // the minute at which the latest deploy began
		in       = schedule.Inputs{Signals: []schedule.SignalInput{{Backlog: math.NaN()}}}
		noise    = rand.New(rand.NewPCG(1, 2))
	)
	fleet.start(reactive)
	for minute := range days * day {
		if minute%day == deployAt {
			deployed = minute
		}
		// A rolling update keeps a batch of new pods starting, and retires an old one for each that is ready.
		old := slices.IndexFunc(fleet.live, func(p *javaPod) bool { return p.born >= deployed })
		if old < 0 {
			old = len(fleet.live)
		}
		want := max(reactive, state.Floor)
		switch surplus := len(fleet.live) - want; {
		case surplus < 0:
			fleet.start(-surplus)
		case old == 0:
			fleet.live = fleet.live[:want]
		case (minute-deployed)%bootMinutes == 0:
			gone := min(old, surplus)
			fleet.live = fleet.live[gone:]
			fleet.start(min(batch, old-gone))
		}
		fleet.run(traffic * (1 + 0.005*noise.NormFloat64()))

		load.Values = append(load.Values, measure(&fleet, fleet.minute))
		fleet.all = slices.DeleteFunc(fleet.all, func(p *javaPod) bool { return p.born+len(p.use) < fleet.minute-10 })
		now := load.End()
		require.NoError(t, follower.Advance(now, load))
		follower.Input(&in.Signals[0], &c, demand.Reading{Recent: load}, &in.Target, now)
		in.Target.Rollout = old > 0
		_, state = schedule.Decide(&c, state, in, now)
		floors = append(floors, state.Floor)
	}
	return floors
}

func TestStartUpBurnDoesNotTeachEarlierFloors(t *testing.T) {
	const level, fromDay = 15, 3 // 10 cores at 0.7 a pod
	floors := floorsUnderBurn(t, (*javaFleet).derivedLoad)[fromDay*24*60:]
	assert.Equal(t, level, slices.Max(floors), "the highest floor")
	off := len(slices.DeleteFunc(slices.Clone(floors), func(f int) bool { return f == level }))
	t.Logf("derived query: floors from %d to %d, off the level in %d of %d minutes", slices.Min(floors), slices.Max(floors), off, len(floors))
	assert.Less(t, off, len(floors)/50)

	floors = floorsUnderBurn(t, (*javaFleet).plainSum)[fromDay*24*60:]
	t.Logf("plain sum: floors up to %d", slices.Max(floors))
	assert.Greater(t, slices.Max(floors), 2*level, "a plain sum must show the feedback, or this test proves nothing")
}
