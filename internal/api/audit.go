package api

import (
	"cmp"
	"context"
	"strconv"
	"time"

	"github.com/floorcast/floorcast/internal/service"
	"github.com/floorcast/floorcast/internal/store"
	v1 "github.com/floorcast/floorcast/proto/floorcast/v1"
)

// The size of a page of the audit log.
const (
	defaultAuditPage = 100
	MaxAuditPage     = 1000
)

func (c *calls) ListAuditEntries(_ context.Context, r *v1.ListAuditEntriesRequest) (*v1.ListAuditEntriesResponse, error) {
	q := store.AuditQuery{
		Since: instant(r.Since), Before: instant(r.Before), Limit: min(cmp.Or(int(r.PageSize), defaultAuditPage), MaxAuditPage),
		Kinds: each(r.Kinds, func(kind string) store.AuditKind { return store.AuditKind(kind) }),
	}
	if q.Limit < 0 {
		return nil, errPage
	}
	if r.PageToken != "" {
		nanos, err := strconv.ParseInt(r.PageToken, 10, 64)
		if err != nil {
			return nil, errPage
		}
		q.Before = time.Unix(0, nanos)
	}
	entries, err := c.service.Audit(r.Workload, q)
	if err != nil {
		return nil, err
	}
	response := &v1.ListAuditEntriesResponse{Entries: each(entries, AuditMessage)}
	if len(entries) >= q.Limit {
		response.NextPageToken = strconv.FormatInt(entries[len(entries)-1].At.UnixNano(), 10)
	}
	return response, nil
}

// AuditMessage returns an entry as the API gives it.
func AuditMessage(e store.AuditEntry) *v1.AuditEntry {
	return &v1.AuditEntry{
		At: stamp(e.At), Workload: e.Workload, Kind: string(e.Kind), Cause: e.Cause, By: e.By,
		Previous: countIf(e.Decision != nil, e.From), Floor: countIf(e.Decision != nil, e.To),
		Shadow: e.Shadow, ForMany: service.OrderForMany(e),
	}
}

// AuditWords are an entry as people read it, in `floorcast audit` and on the dashboard.
type AuditWords struct {
	Workload, Kind, Floor, By string
	Mark                      string // what a reader must know not to misread the cause
	Cause                     string
}

// WordAudit puts an entry into words.
func WordAudit(e *v1.AuditEntry) AuditWords {
	words := AuditWords{Workload: cmp.Or(e.Workload, "(all)"), Kind: e.Kind, By: e.By, Cause: e.Cause}
	if e.Floor != nil {
		words.Floor = strconv.Itoa(int(*e.Floor))
	}
	switch {
	case e.Shadow:
		words.Mark = "shadow"
	case e.ForMany:
		words.Mark = "many workloads"
	}
	return words
}
