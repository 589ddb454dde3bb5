package api

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/floorcast/floorcast/internal/store"
	v1 "github.com/floorcast/floorcast/proto/floorcast/v1"
)

// The size of a page of the audit log.
const (
	defaultAuditPage = 100
	MaxAuditPage     = 1000
)

// clockSkew is how far a caller's "now" may be ahead of the service's.
const clockSkew = time.Minute

func (c *calls) Explain(_ context.Context, r *v1.ExplainRequest) (*v1.ExplainResponse, error) {
	at := instant(r.At)
	if r.Workload == "" {
		return nil, errNoWorkload
	}
	if at.After(c.service.Now().Add(clockSkew)) {
		return nil, invalidf("%s is in the future, and only a decision that was made can be explained", at.Format(time.RFC3339))
	}
	d, err := c.service.Explain(r.Workload, at)
	if err != nil {
		return nil, err
	}
	response := &v1.ExplainResponse{
		Workload: r.Workload, DecidedAt: stamp(d.At), Lines: d.Explain(),
		Floor: int32(d.Floor), Previous: int32(d.Previous), Wanted: int32(d.Wanted), Baseline: int32(d.Baseline),
	}
	for i, reason := range d.Reasons {
		response.Reasons = append(response.Reasons, &v1.Reason{
			Kind: string(reason.Kind), Name: reason.Name, Replicas: int32(reason.Replicas), Text: reason.String(), Decisive: i == d.Decider,
		})
	}
	if st, err := c.service.Status(r.Workload); err == nil && st.Decision.At.Equal(d.At) {
		response.Mode, response.RaiseCommand = modes[st.Mode], RaiseCommand(st)
		// A workload with no forecast has no surges, and its reasons already say why.
		forecasts, _ := c.service.Forecast(r.Workload, time.Second, defaultQuantiles)
		for _, f := range forecasts {
			response.Surges = append(response.Surges, surgeMessages(f)...)
		}
	}
	return response, nil
}

func (c *calls) ListAuditEntries(_ context.Context, r *v1.ListAuditEntriesRequest) (*v1.ListAuditEntriesResponse, error) {
	before, size := instant(r.Before), min(cmp.Or(int(r.PageSize), defaultAuditPage), MaxAuditPage)
	if size < 0 {
		return nil, errPage
	}
	if r.PageToken != "" {
		nanos, err := strconv.ParseInt(r.PageToken, 10, 64)
		if err != nil {
			return nil, errPage
		}
		before = time.Unix(0, nanos)
	}
	entries, err := c.service.Audit(r.Workload, before, size)
	if err != nil {
		return nil, err
	}
	// A workload that is gone still has its entries, but a misspelt one must not look quiet.
	if len(entries) == 0 && r.Workload != "" && r.PageToken == "" {
		if _, err := find(c.service, r.Workload); err != nil {
			return nil, err
		}
	}
	response, since := &v1.ListAuditEntriesResponse{}, instant(r.Since)
	if end := slices.IndexFunc(entries, func(e store.AuditEntry) bool { return e.At.Before(since) }); end >= 0 {
		entries = entries[:end]
	} else if len(entries) >= size {
		response.NextPageToken = strconv.FormatInt(entries[len(entries)-1].At.UnixNano(), 10)
	}
	response.Entries = each(entries, func(e store.AuditEntry) *v1.AuditEntry {
		return &v1.AuditEntry{
			At: stamp(e.At), Workload: e.Workload, Kind: string(e.Kind), Cause: e.Cause, By: e.By,
			Previous: countIf(e.Decision != nil, e.From), Floor: countIf(e.Decision != nil, e.To),
		}
	})
	return response, nil
}
