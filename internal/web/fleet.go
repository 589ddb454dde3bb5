package web

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/floorcast/floorcast/internal/service"
)

const (
	rowsPerPage   = 50
	listedNotices = 5
	searchWords   = 16
)

// urgency lists the degrees of health, the most pressing first.
var urgency = []service.Health{service.Failing, service.Warning, service.Starting, service.Healthy}

type fleetPage struct {
	frame
	Query, Health string

	Total, Attention, Starting int // of the whole fleet, whatever the search
	Tabs                       []healthTab
	Refusals                   []string
	MoreRefusals               int
	Overrides                  overridePanel

	Rows                 []*service.Status
	First, Last, Matches int
	Previous, Next       string
}

// A healthTab counts the matches of a search that have one degree of health, or all of them.
type healthTab struct {
	Health, Link string
	Count        int
}

func (s *site) fleet(w http.ResponseWriter, r *http.Request) error {
	query, all := r.URL.Query(), s.service.Statuses()
	p := fleetPage{frame: s.frame(r, "Fleet"), Query: query.Get("q"), Health: query.Get("health"), Total: len(all)}
	p.Stalled = s.stalled(all...)
	p.Overrides = s.overridePanel(p.frame, "")
	refusals := s.service.Refusals()
	slices.Sort(refusals)
	p.Refusals = refusals[:min(len(refusals), listedNotices)]
	p.MoreRefusals = len(refusals) - len(p.Refusals)
	for _, st := range all {
		if st.Health() == service.Starting {
			p.Starting++
		} else if st.Health() != service.Healthy {
			p.Attention++
		}
	}

	found := byUrgency(search(all, p.Query))
	p.Tabs = []healthTab{{Link: fleetLink(p.Query, "", 1), Count: len(found)}}
	shown := found
	for _, health := range urgency {
		these := slices.DeleteFunc(slices.Clone(found), func(st *service.Status) bool { return st.Health() != health })
		p.Tabs = append(p.Tabs, healthTab{health.String(), fleetLink(p.Query, health.String(), 1), len(these)})
		if p.Health == health.String() {
			shown = these
		}
	}
	page, _ := strconv.Atoi(query.Get("page")) // anything else is the first
	p.turnTo(page, shown)
	return s.render(w, http.StatusOK, "fleet.html", p)
}

// turnTo shows the page of matches that is nearest to the given one.
func (p *fleetPage) turnTo(page int, matches []*service.Status) {
	pages := (len(matches) + rowsPerPage - 1) / rowsPerPage
	page = max(1, min(page, pages))
	p.First, p.Last, p.Matches = (page-1)*rowsPerPage+1, min(page*rowsPerPage, len(matches)), len(matches)
	p.Rows = matches[p.First-1 : p.Last]
	if page > 1 {
		p.Previous = fleetLink(p.Query, p.Health, page-1)
	}
	if page < pages {
		p.Next = fleetLink(p.Query, p.Health, page+1)
	}
}

func fleetLink(query, health string, page int) string {
	return "/?" + url.Values{"q": {query}, "health": {health}, "page": {strconv.Itoa(page)}}.Encode()
}

// search returns the workloads that have every word of the query in their name, owner, target,
// mode or kinds of problem, in any case.
func search(all []*service.Status, query string) []*service.Status {
	terms := strings.Fields(strings.ToLower(query))
	if len(terms) == 0 {
		return all
	}
	terms = terms[:min(len(terms), searchWords)]
	var found []*service.Status
	for _, st := range all {
		fields := []string{st.Name, st.Target, mode(st)}
		if st.Config != nil {
			fields = append(fields, st.Config.Owner)
		}
		for _, p := range st.Problems {
			fields = append(fields, string(p.Kind))
		}
		text := strings.ToLower(strings.Join(fields, " "))
		if !slices.ContainsFunc(terms, func(term string) bool { return !strings.Contains(text, term) }) {
			found = append(found, st)
		}
	}
	return found
}

// byUrgency sorts workloads by health and then by their most pressing problem. Equals keep their order.
func byUrgency(statuses []*service.Status) []*service.Status {
	kinds := service.ProblemKinds()
	rank := func(st *service.Status) int {
		if len(st.Problems) == 0 {
			return len(kinds)
		}
		return slices.Index(kinds, st.Problems[0].Kind)
	}
	slices.SortStableFunc(statuses, func(a, b *service.Status) int {
		return cmp.Or(cmp.Compare(b.Health(), a.Health()), cmp.Compare(rank(a), rank(b)))
	})
	return statuses
}
