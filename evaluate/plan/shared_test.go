package plan

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/schedule"
)

func TestASharedCeilingIsMetByTheTotal(t *testing.T) {
	w := workloadOf(history(10, steady))
	w.Contract.Ceilings = []schedule.Ceiling{{Name: "db", PerReplica: 20, Limit: 500, Shared: true}}
	o := over(60)
	o.Growth = new(0.2)
	assert.Zero(t, planOf(t, o, w).Ceilings[0].Expected.At)

	// 13 replicas each pass the limit, which takes a growth of 20% to 30%.
	p := planOf(t, o, w, w)
	require.Len(t, p.Ceilings, 1)
	db := p.Ceilings[0]
	assert.WithinRange(t, db.Expected.At, monday.AddDate(0, 0, 20), monday.AddDate(0, 0, 50))
	assert.InDelta(t, 20*p.Total.Peak.Replicas, db.Expected.Peak, 0)
	assert.InDelta(t, db.Bad.Peak+20, db.Lift, 0)
	assert.Empty(t, p.Workloads[0].Limits)
}

func TestAnEventIsHeldAgainstASharedCeiling(t *testing.T) {
	w, o := workloadOf(history(10, steady)), over(14)
	w.Contract.Ceilings = []schedule.Ceiling{{Name: "db", PerReplica: 10, Limit: 500, Shared: true}}
	w.Contract.Events = []schedule.Event{{Name: "sale", Range: series.Range{From: monday.Add(9 * day), To: monday.Add(10 * day)}, Multiplier: 3}}
	o.Event = NextEvent(w.Contract.Events, "sale", monday)
	assert.InDelta(t, 2*30*10, planOf(t, o, w, w).Ceilings[0].Expected.Event, 40)
}
