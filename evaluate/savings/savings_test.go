package savings_test

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/evaluate"
	"github.com/floorcast/floorcast/evaluate/savings"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/schedule"
)

var (
	start = time.Date(2026, time.March, 2, 0, 0, 0, 0, time.UTC)
	span  = series.Range{From: start, To: start.Add(2 * time.Hour)}
)

// jump is a series of two hours that goes from one value to another at a minute.
func jump(from float64, minute int, to float64) series.Series {
	s := series.Missing(span.From, span.To, time.Minute)
	for i := range s.Values {
		s.Values[i] = from
		if i >= minute {
			s.Values[i] = to
		}
	}
	return s
}

// record has load that needs 8 replicas, and 18 from minute 60, under a floor that rises at minute 55.
// An autoscaler that aims at 50% has 16 and, from minute 64, 36: it sees a minute late, and waits three.
func record(enforced bool, ready series.Series) *savings.Record {
	r := &savings.Record{
		Workload: evaluate.Workload{
			Name: "shop", Price: 2, Replicas: ready, Signals: []evaluate.Signal{{Load: jump(800, 60, 1800)}},
			Contract:   schedule.Contract{Signals: []schedule.Signal{{Capacity: 100}}, Warmup: 3 * time.Minute},
			Autoscaler: evaluate.Autoscaler{Target: 0.5, Min: new(2)},
		},
		Floor: jump(10, 55, 20), Before: evaluate.Settings{Target: 0.5, Min: 2},
	}
	if enforced {
		r.Enforced, r.Workload.Autoscaler.Target = jump(1, 0, 1), 0.9
	}
	return r
}

func only(t *testing.T, r *savings.Record) savings.Row {
	t.Helper()
	rows := r.Rows(span)
	require.Len(t, rows, 1)
	return rows[0]
}

func TestEnforcedFloorsAreSetAgainstTheAutoscalerAsItWas(t *testing.T) {
	row := only(t, record(true, jump(10, 58, 20)))
	assert.Equal(t, savings.Enforce, row.Mode)
	assert.InDelta(t, (55*10+65*20)/60.0, row.ReplicaHours, 1e-9)
	assert.InDelta(t, (61*16+59*36)/60.0, row.ReplicaHoursAlone, 1e-9)
	assert.InDelta(t, 2*(row.ReplicaHoursAlone-row.ReplicaHours), row.CostSaved, 1e-9)
	assert.Equal(t, []float64{120, 0, 4}, []float64{row.Minutes, row.MinutesShort, row.MinutesPrevented})
	assert.Zero(t, row.Fit.Miss(), "the record is what the simulation gives")

	assert.InDelta(t, 0.5, only(t, record(true, jump(20, 58, 40))).Fit.Miss(), 1e-9, "twice as many really ran")

	uncounted := only(t, record(true, series.Series{}))
	assert.InDelta(t, row.ReplicaHours, uncounted.ReplicaHours, 1e-9)
	assert.Zero(t, uncounted.Fit, "a simulation is no check on itself")
}

func TestShadowFloorsAreAddedToTheRecord(t *testing.T) {
	row := only(t, record(false, jump(16, 64, 36)))
	assert.Equal(t, savings.Shadow, row.Mode)
	assert.Equal(t, []float64{4, 4}, []float64{row.MinutesShortAlone, row.MinutesPrevented})
	assert.InDelta(t, -6*4/60.0, row.ReplicaHoursSaved, 1e-9, "four more replicas from minute 55 to 61")

	late := record(false, jump(16, 64, 36))
	late.Floor = jump(10, 59, 20)
	assert.InDelta(t, 1, only(t, late).MinutesPrevented, 0)
}

func TestTheSimulationFollowsTheRecordedSettings(t *testing.T) {
	r := record(false, jump(16, 60, 20))
	r.Workload.Autoscaler.Target = 0.3
	r.Target, r.Min = series.Series{Start: start, Step: time.Hour, Values: []float64{0.5, 0.9}}, series.Series{Start: start, Step: time.Hour, Values: []float64{2, 2}}
	assert.Zero(t, only(t, r).Fit.Miss())
}

func TestAnEditBetweenTwoRecordsIsNoErrorOfTheSimulation(t *testing.T) {
	r := record(false, jump(16, 90, 9))
	r.Workload.Signals[0].Load, r.Workload.Autoscaler.Target = jump(800, 0, 800), 0.9
	r.Target, r.Min = series.Series{Start: start, Step: time.Hour, Values: []float64{0.5, 0.5}}, series.Series{Start: start, Step: time.Hour, Values: []float64{2, 2}}
	assert.Zero(t, only(t, r).Fit.Miss())

	r.Workload.Replicas = jump(16, 30, 9)
	assert.InDelta(t, 7*30/60.0, only(t, r).Fit.MissedHours, 1e-9, "the second record had the old target")
}

func TestReplicasThatNeverBecomeReadyAreNoSaving(t *testing.T) {
	row := only(t, record(true, jump(1, 0, 1)))
	assert.InDelta(t, (55*10+65*20)/60.0, row.ReplicaHours, 1e-9)
	assert.InDelta(t, 120, row.MinutesShort, 0)
}

func TestWhatWasNotRecordedIsNotCounted(t *testing.T) {
	r := record(true, jump(10, 58, 20))
	r.Floor.Values[0], r.Workload.Replicas.Values[1] = math.NaN(), math.NaN()
	for i := 50; i < 62; i++ {
		r.Workload.Signals[0].Load.Values[i] = math.NaN()
	}
	row := only(t, r)
	assert.InDelta(t, 120-2-2*12, row.Minutes, 0)
	assert.Zero(t, row.MinutesPrevented, "only the simulated autoscaler was blind in the gap")
}

func TestTheModesAreNeverAdded(t *testing.T) {
	both, other := record(true, jump(10, 58, 20)), record(true, jump(10, 58, 20))
	both.Enforced, both.Owner = jump(0, 30, 1), "web"
	other.Workload.Price = 0
	report := savings.Sum(span.From, span.To, append(both.Rows(span), other.Rows(span)...), nil)
	require.Len(t, report.Totals, 2)
	assert.Len(t, report.Owners, 3)
	enforce, shadow := report.Totals[0], report.Totals[1]
	assert.Equal(t, []int{2, 1, 1}, []int{enforce.Workloads, enforce.Priced, shadow.Workloads})
	assert.Equal(t, []float64{90 + 120, 30, 8}, []float64{enforce.Minutes, shadow.Minutes, enforce.MinutesPrevented})
	require.Len(t, enforce.Days, 1)
	assert.InDelta(t, enforce.ReplicaHoursSaved, enforce.Days[0].ReplicaHoursSaved, 1e-9)
}
