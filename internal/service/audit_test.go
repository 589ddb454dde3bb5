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

// causes pages through the shop's audit log, and returns the causes of one kind, newest first.
func (r *rig) causes(kind store.AuditKind) []string {
	r.t.Helper()
	var causes []string
	for before := (time.Time{}); ; {
		page, err := r.Audit("shop", before, 2)
		require.NoError(r.t, err)
		if len(page) == 0 {
			return causes
		}
		for _, e := range page {
			if before = e.At; e.Kind == kind {
				causes = append(causes, e.Cause)
			}
		}
	}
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
