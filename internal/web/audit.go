package web

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/floorcast/floorcast/internal/api"
	"github.com/floorcast/floorcast/internal/service"
	"github.com/floorcast/floorcast/internal/store"
)

const entriesPerPage = 100

// fieldTime is how a browser's field holds a time. The page says that it is in UTC.
const fieldTime = "2006-01-02T15:04"

// An auditSearch is what the audit page's address asks for.
type auditSearch struct {
	Workload      string // "" for all
	Kind          store.AuditKind
	Since, Before time.Time

	// The store gives an instant whole, and one cycle can move thousands of floors. So a later page
	// starts before a time, and skips what earlier pages showed of the instant that it starts with.
	older time.Time
	skip  int
}

func parseAuditSearch(form url.Values) (auditSearch, error) {
	q := auditSearch{Workload: strings.TrimSpace(form.Get("workload")), Kind: store.AuditKind(form.Get("kind"))}
	q.skip, _ = strconv.Atoi(form.Get("skip")) // anything else is none
	for name, t := range map[string]*time.Time{"since": &q.Since, "before": &q.Before, "older": &q.older} {
		text := form.Get(name)
		var err error
		if *t, err = time.Parse(fieldTime, text); err != nil && text != "" && t.UnmarshalText([]byte(text)) != nil {
			return q, fmt.Errorf("%w: %s is %.40q; give a time such as 2026-03-02T08:00:00Z", service.ErrInvalid, name, text)
		}
	}
	return q, nil
}

// link returns the address of a later page of the same search.
func (q auditSearch) link(older time.Time, skip int) string {
	form := url.Values{"workload": {q.Workload}, "kind": {string(q.Kind)}, "skip": {strconv.Itoa(skip)}}
	maps.DeleteFunc(form, func(_ string, values []string) bool { return values[0] == "" })
	for name, t := range map[string]time.Time{"since": q.Since, "before": q.Before, "older": older} {
		if !t.IsZero() {
			form.Set(name, t.UTC().Format(time.RFC3339Nano))
		}
	}
	return "/audit?" + form.Encode()
}

// Field returns a time as the value of a field.
func (auditSearch) Field(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(fieldTime)
}

// Narrowed reports whether the search leaves any entries out.
func (q auditSearch) Narrowed() bool {
	return q.Workload != "" || q.Kind != "" || !q.Since.IsZero() || !q.Before.IsZero()
}

// A trail is one page of the audit log, newest first.
type trail struct {
	Workload string         // "" for all
	Zone     *time.Location // in which times are given beside UTC; nil for none
	Rows     []trailRow
	Older    string // the link to the next page, if there may be one
}

type trailRow struct {
	Entry store.AuditEntry
	api.AuditWords
}

func (s *site) trail(q auditSearch, limit int) (trail, error) {
	query := store.AuditQuery{Since: q.Since, Before: cmp.Or(q.older, q.Before), Limit: limit}
	if q.Kind != "" {
		query.Kinds = []store.AuditKind{q.Kind}
	}
	entries, err := s.service.Audit(q.Workload, query)
	skip := max(0, min(q.skip, len(entries)))
	end := min(skip+limit, len(entries))
	t := trail{Workload: q.Workload}
	for _, e := range entries[skip:end] {
		t.Rows = append(t.Rows, trailRow{e, api.WordAudit(api.AuditMessage(e))})
	}
	switch {
	case end < len(entries):
		t.Older = q.link(entries[0].At.Add(time.Nanosecond), end)
	case end >= limit:
		t.Older = q.link(entries[end-1].At, 0)
	}
	return t, err
}

type auditPage struct {
	frame
	Search  auditSearch
	Kinds   []store.AuditKind
	Trail   trail
	Refusal error // why the search was not made
	Gone    bool  // the workload has entries, but no longer runs
}

// Unknown reports whether the search names a workload of which nothing is known.
func (p auditPage) Unknown() bool { return errors.Is(p.Refusal, service.ErrNotFound) }

// audit keeps the form on the page when a search is refused, so that it can be corrected.
func (s *site) audit(w http.ResponseWriter, r *http.Request) error {
	p := auditPage{frame: s.frame(r, "Audit trail"), Kinds: service.AuditKinds()}
	if p.Search, p.Refusal = parseAuditSearch(r.URL.Query()); p.Refusal == nil {
		p.Trail, p.Refusal = s.trail(p.Search, entriesPerPage)
	}
	status := http.StatusOK
	if p.Refusal != nil {
		status, _ = classify(p.Refusal)
	} else if p.Search.Workload != "" {
		_, err := s.service.Status(p.Search.Workload)
		p.Gone = errors.Is(err, service.ErrNotFound) && !s.service.Listing()
	}
	return s.render(w, status, "audit.html", p)
}
