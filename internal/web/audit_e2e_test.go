//go:build e2e

package web_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/internal/api"
	"github.com/floorcast/floorcast/internal/prose"
	"github.com/floorcast/floorcast/internal/service"
	"github.com/floorcast/floorcast/internal/store"
	"github.com/floorcast/floorcast/schedule"
)

// texts returns the text of each element that the selector finds.
func (b *browser) texts(selector string) []string {
	b.t.Helper()
	return value[[]string](b, "[...document.querySelectorAll(`"+selector+"`)].map((e) => e.innerText.trim())")
}

// searchAudit fills in the form of the audit page, and sends it.
func (b *browser) searchAudit(fields map[string]string) {
	b.t.Helper()
	b.open("/audit")
	for name, text := range fields {
		b.fill(name, text)
	}
	b.click("#audit-search button")
	b.await("#audit-search .actions", "Clear")
}

func TestE2ETheAuditPageIsSearchedByTimeWorkloadAndKind(t *testing.T) {
	r := newRig(t, sample).run(time.Hour)
	_, err := r.AddOverride(t.Context(), schedule.Override{Kind: schedule.Freeze, Reason: "incident", By: "on-call", Expires: r.Now().Add(time.Hour)})
	require.NoError(t, err)
	r.run(30 * time.Minute)
	b := newBrowser(t, r.url, reader)

	b.searchAudit(map[string]string{"kind": "override"})
	assert.Equal(t, []string{"many workloads"}, b.texts(".trail .mode"))
	assert.Regexp(t, `freeze .*"incident"\. By on-call`, b.text(".trail"))

	b.searchAudit(map[string]string{"workload": "blog", "kind": "floor", "since": "2026-03-02T07:30", "before": "2026-03-02T08:00"})
	times := b.texts(".trail time")
	require.NotEmpty(t, times)
	for _, at := range times {
		assert.Regexp(t, `07:[345]\d$`, at)
	}
	assert.Len(t, b.texts(".trail .mode"), len(times))
	assert.Equal(t, "shadow", b.text(".trail .mode"))
	assert.Equal(t, "2026-03-02T07:30", value[string](b, "document.querySelector('[name=since]').value"))

	b.searchAudit(map[string]string{"workload": "shop", "kind": "floor"})
	assert.Positive(t, b.count(".trail summary"))
	assert.Zero(t, b.count(".trail .mode"), "it is enforced")

	b.expect("404")
	b.searchAudit(map[string]string{"workload": "shpo"})
	assert.Contains(t, b.text("#refusal"), "There is no workload “shpo”")
	assert.Zero(t, b.count(".trail"), "or the freeze of all would pass for its entries")
}

func TestE2ETheAuditPageWordsEntriesAsTheCommandDoes(t *testing.T) {
	r := newRig(t, sample).run(90 * time.Minute)
	_, err := r.Release(t.Context(), service.Request{Workload: "shop", By: "on-call"})
	require.NoError(t, err)
	r.run(20 * time.Minute)
	_, err = r.AddOverride(t.Context(), schedule.Override{Kind: schedule.Freeze, Reason: "incident", Expires: r.Now().Add(time.Hour)})
	require.NoError(t, err)
	r.run(5 * time.Minute)
	entries, err := r.Audit("", store.AuditQuery{Limit: 100})
	require.NoError(t, err)

	b := newBrowser(t, r.url, reader)
	b.open("/audit")
	rows := b.texts(".trail > li")
	require.Len(t, rows, len(entries))
	for i, e := range entries {
		words := api.WordAudit(api.AuditMessage(e))
		assert.Contains(t, rows[i], prose.Sentence(words.Cause))
		if e.Decision != nil {
			assert.Contains(t, rows[i], " "+words.Floor+": ")
		}
	}
	page := strings.Join(rows, "\n")
	assert.Contains(t, page, "the target is going back to its baseline")
	assert.NotContains(t, strings.ToLower(page), "less is needed")
	assert.Regexp(t, `The floor stays at \d+: .*falls are frozen`, page)
}
