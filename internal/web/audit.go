package web

import (
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/floorcast/floorcast/internal/service"
	"github.com/floorcast/floorcast/internal/store"
)

const entriesPerPage = 100

// A trail is one page of the audit log, newest first.
type trail struct {
	Workload string // "" for all
	Entries  []store.AuditEntry
	Older    string // the link to the next page, if there may be one
}

// trail pages by time. The store gives an instant whole, and one cycle can move thousands of
// floors, so skip pages within what it gave.
func (s *site) trail(workload string, before time.Time, skip, limit int) (trail, error) {
	entries, err := s.service.Audit(workload, before, limit)
	link := func(before time.Time, skip int) string {
		return "/audit?" + url.Values{"workload": {workload}, "before": {before.UTC().Format(time.RFC3339Nano)}, "skip": {strconv.Itoa(skip)}}.Encode()
	}
	skip = max(0, min(skip, len(entries)))
	end := min(skip+limit, len(entries))
	t := trail{Workload: workload, Entries: entries[skip:end]}
	switch {
	case end < len(entries):
		t.Older = link(entries[0].At.Add(time.Nanosecond), end)
	case end >= limit:
		t.Older = link(entries[end-1].At, 0)
	}
	return t, err
}

type auditPage struct {
	frame
	Trail trail
}

func (s *site) audit(w http.ResponseWriter, r *http.Request) error {
	var before time.Time
	if text := r.FormValue("before"); text != "" && before.UnmarshalText([]byte(text)) != nil {
		return fmt.Errorf("%w: before is %.40q; give a time such as 2026-03-02T08:00:00Z", service.ErrInvalid, text)
	}
	skip, _ := strconv.Atoi(r.FormValue("skip")) // anything else is none
	t, err := s.trail(r.FormValue("workload"), before, skip, entriesPerPage)
	if err != nil {
		return err
	}
	return s.render(w, http.StatusOK, "audit.html", auditPage{s.frame(r, "Audit trail"), t})
}
