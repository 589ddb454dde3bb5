package simulate

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/floorcast/floorcast/schedule"
)

func TestTheTargetIsReadInItsOwnUnit(t *testing.T) {
	requests, cores := schedule.Signal{Capacity: 80}, schedule.Signal{Capacity: 0.5}
	jobs := schedule.Signal{Queue: &schedule.Queue{PerMessage: time.Second / 2, MaxWait: time.Minute}}
	cpu := func(percent float64) schedule.Aim { return schedule.Aim{Unit: schedule.CPUPercent, Value: percent} }
	type aims = []schedule.Aim
	for name, c := range map[string]struct {
		signal                  schedule.Signal
		aims                    aims
		request, stated, target float64
	}{
		"CPU, under a signal of requests":   {signal: requests, aims: aims{cpu(60)}, target: 0.6},
		"a stated target beats a guess":     {signal: requests, aims: aims{cpu(60)}, stated: 0.5, target: 0.5},
		"a known request beats it in turn":  {signal: cores, aims: aims{cpu(90)}, request: 0.4, stated: 0.5, target: 0.72},
		"cores a pod":                       {signal: cores, aims: aims{{Unit: schedule.Cores, Value: 0.3}}, request: 0.5, target: 0.6},
		"requests a second":                 {signal: requests, aims: aims{{Unit: schedule.Load, Value: 56}}, target: 0.7},
		"requests a minute":                 {signal: requests, aims: aims{{Unit: schedule.LoadAMinute, Value: 3360}}, target: 0.7},
		"the metric that asks for most":     {signal: requests, aims: aims{cpu(60), {Unit: schedule.Load, Value: 40}, {Value: 10}}, target: 0.5},
		"a metric in another unit":          {signal: requests, aims: aims{{Unit: schedule.Load, Value: 5000}}},
		"a backlog, as a share of the wait": {signal: jobs, aims: aims{cpu(60), {Unit: schedule.Load, Value: 30}}, target: 0.25},
	} {
		live := Live{Reaction: schedule.Reaction{Aims: c.aims}, CPURequest: c.request}
		a := Autoscaler{Target: c.stated}.Following(live, &schedule.Contract{Signals: []schedule.Signal{c.signal}})
		assert.InDelta(t, c.target, a.Target, 1e-9, name)
	}
}

func TestWhatIsStatedBeatsTheLiveAutoscaler(t *testing.T) {
	slow := schedule.Rules{Stabilization: new(time.Hour), Policies: []schedule.Policy{{Replicas: 1, Period: time.Minute}}}
	live := Live{Reaction: schedule.Reaction{Kind: schedule.TargetTracking, Behavior: schedule.Behavior{ScaleDown: slow}}, Min: 3, Max: 40}
	c := &schedule.Contract{}
	assert.Equal(t, Autoscaler{Kind: schedule.TargetTracking, Min: new(3), Max: 40, Behavior: live.Behavior}, Autoscaler{}.Following(live, c))

	stated := Autoscaler{Kind: schedule.StepScaling, Min: new(0), Max: 9, Behavior: schedule.Behavior{ScaleDown: schedule.Rules{Stabilization: new(time.Minute)}}}
	want := stated
	want.Behavior.ScaleDown.Policies = slow.Policies
	assert.Equal(t, want, stated.Following(live, c))
}

func TestANewTargetIsWrittenInEachMetricsUnit(t *testing.T) {
	type aims = []schedule.Aim
	cpu, requests, memory := schedule.Aim{Unit: schedule.CPUPercent, Value: 60}, schedule.Aim{Unit: schedule.Load, Value: 40}, schedule.Aim{Value: 70}
	for name, c := range map[string]struct {
		aims                        aims
		capacity, request, from, to float64
		values                      []float64
		cores, hottest              float64
	}{
		"every metric of load, and no other": {aims: aims{cpu, memory, requests}, capacity: 80, from: 0.5, to: 0.9, values: []float64{90, 70, 72}, hottest: 0.9},
		"cooler moves only the leading one":  {aims: aims{cpu, requests}, capacity: 80, from: 0.5, to: 0.4, values: []float64{60, 32}, hottest: 0.9},
		"in proportion to a stated target":   {aims: aims{cpu}, capacity: 80, from: 0.4, to: 0.6, values: []float64{90}, hottest: 0.6},
		"a stated target in a strange unit":  {aims: aims{memory, requests}, capacity: 1, from: 0.5, to: 0.75, values: []float64{70, 60}, hottest: 0.9},
		"a capacity above the request":       {aims: aims{cpu}, capacity: 1, request: 0.5, from: 0.3, to: 0.9, values: []float64{180}, cores: 1, hottest: 0.9},
		"no metric of load":                  {aims: aims{memory}, capacity: 80, from: 0.7, to: 0.9, hottest: 0.9},
	} {
		live, contract := Live{Reaction: schedule.Reaction{Aims: c.aims}, CPURequest: c.request}, &schedule.Contract{Signals: []schedule.Signal{{Capacity: c.capacity}}}
		values, cores := live.Retargeted(c.from, c.to, contract)
		assert.Equal(t, c.values, values, name)
		assert.Equal(t, []float64{c.cores, c.hottest}, []float64{cores, live.Hottest(c.from, contract)}, name)
	}
}
