package service_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/internal/service"
	"github.com/floorcast/floorcast/internal/store"
	"github.com/floorcast/floorcast/schedule"
)

// causes returns those of one kind in the shop's audit log, newest first.
func (r *rig) causes(kind store.AuditKind) (causes []string) {
	r.t.Helper()
	entries, err := r.Audit("shop", store.AuditQuery{Kinds: []store.AuditKind{kind}, Limit: 1000})
	require.NoError(r.t, err)
	for _, e := range entries {
		causes = append(causes, e.Cause)
	}
	return causes
}

func TestAMisspeltSearchOfTheAuditLogDoesNotLookQuiet(t *testing.T) {
	r := started(t, clock(12, 0), shop+shopNamed("cart"))
	require.NoError(t, r.reload(shop))
	r.pass(5 * time.Minute)
	_, err := r.Audit("shpo", store.AuditQuery{Limit: 9})
	require.ErrorIs(t, err, service.ErrNotFound, "the reload concerns every name")
	_, err = r.Audit("shop", store.AuditQuery{Kinds: []store.AuditKind{"flor"}, Limit: 9})
	require.ErrorContains(t, err, "floor")
	_, err = r.Audit("shop", store.AuditQuery{Since: clock(12, 0), Before: clock(11, 0), Limit: 9})
	require.ErrorIs(t, err, service.ErrInvalid)
	gone, err := r.Audit("cart", store.AuditQuery{Kinds: []store.AuditKind{service.AuditFloor}, Limit: 9})
	require.NoError(t, err)
	assert.NotEmpty(t, gone)
}

func TestAuditMarksWhatWasNotEnforced(t *testing.T) {
	shadow := strings.Replace(shop, "mode: enforce", "mode: shadow", 1)
	newest := func(r *rig) store.AuditEntry {
		entries, err := r.Audit("shop", store.AuditQuery{Kinds: []store.AuditKind{service.AuditFloor}, Limit: 1})
		require.NoError(t, err)
		return entries[0]
	}
	assert.True(t, newest(started(t, clock(12, 0), shadow)).Shadow)
	r := started(t, clock(12, 0), shop)
	assert.False(t, newest(r).Shadow)

	require.NoError(t, r.reload(strings.Replace(r.text, "mode: enforce", "mode: shadow", 1)))
	r.pass(15 * time.Minute)
	fall := newest(r)
	require.Less(t, fall.To, fall.From)
	assert.False(t, fall.Shadow, "the steps back to the baseline are written")
}

func TestAuditNamesTheConditionThatCameOrWent(t *testing.T) {
	r := started(t, clock(1, 0), shop)
	r.override(schedule.Freeze, 0)
	r.pass(3 * time.Hour)
	causes := r.causes(service.AuditCondition)
	require.Len(t, causes, 2)
	assert.Regexp(t, "new: .*launch", causes[1])
	assert.Contains(t, causes[0], "ended: freeze")
}

func TestAuditOfAWorkloadHasWhatConcernedAll(t *testing.T) {
	r := started(t, clock(12, 0), shop+shopNamed("cart"))
	for range 5 {
		require.NoError(t, r.reload(r.text))
		r.pass(5 * time.Minute)
	}
	for _, workload := range []string{"cart", ""} {
		_, err := r.Release(t.Context(), service.Request{Workload: workload, Now: true, By: "on-call"})
		require.NoError(t, err)
	}
	assert.Len(t, r.causes(service.AuditReload), 5)
	assert.Len(t, r.causes(service.AuditRelease), 1)
}

func TestCeilingIsWarnedOfOnceAcrossReloads(t *testing.T) {
	r := started(t, clock(1, 0), strings.Replace(shop, "max: 40", "max: 10", 1))
	require.NoError(t, r.reload(r.text))
	r.pass(5 * time.Minute)
	assert.Len(t, r.causes(service.AuditCeiling), 1)
}
