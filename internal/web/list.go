package web

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/floorcast/floorcast/internal/prose"
	"github.com/floorcast/floorcast/internal/service"
)

const (
	rowsPerPage = 50
	searchWords = 16
)

// urgency lists the degrees of health, the most pressing first.
var urgency = []service.Health{service.Failing, service.Warning, service.Starting, service.Healthy}

// A row is one workload in the fleet's list.
type row struct {
	*service.Status
	Owner  *owner
	Outage string // the source whose outage is all that fails it, or ""
}

// pressing reports whether the workload needs attention of its own.
func (r row) pressing() bool { return r.Health() >= service.Warning && r.Outage == "" }

// Why returns the sentences of the row's last column.
func (r row) Why() (sentences []string) {
	if r.Outage != "" {
		return []string{"Waits for the source " + strconv.Quote(r.Outage) + "."}
	}
	for _, p := range r.Problems[:min(len(r.Problems), 2)] {
		sentences = append(sentences, prose.Sentence(p.Text))
	}
	if sentences == nil {
		return []string{why(r.Status)}
	}
	return sentences
}

// matches reports whether each term, in lower case, is in the row or is a kind of problem that it has.
func (r row) matches(terms []string) bool {
	fields := []string{r.Name, r.Target, r.Owner.Name, r.Health().String(), mode(r.Status), count(r.Floor), count(r.TargetStatus.Ready)}
	for _, s := range r.Signals {
		fields = append(fields, figure(s.Load))
	}
	for _, p := range r.Problems {
		fields = append(fields, string(p.Kind))
	}
	if r.AtRisk() {
		fields = append(fields, "objective at risk")
	}
	text := strings.ToLower(strings.Join(append(fields, r.Why()...), " "))
	return !slices.ContainsFunc(terms, func(term string) bool { return !strings.Contains(text, term) })
}

// A list is one page of the rows that a search finds.
type list struct {
	Query, Health, owner string
	Tabs                 []healthTab
	Groups               []rowGroup
	First, Last, Matches int
	Previous, Next       string
}

// A healthTab counts the matches of a search that have one degree of health, or all of them.
type healthTab struct {
	Health, Link string
	Count        int
}

// A rowGroup is the rows of one owner or, with no owner, those that need attention.
type rowGroup struct {
	Owner *owner
	Rows  []row
}

// newList takes the rows over.
func newList(rows []row, query url.Values) list {
	l := list{Query: query.Get("q"), Health: query.Get("health"), owner: query.Get("owner")}
	if terms := strings.Fields(strings.ToLower(l.Query)); len(terms) > 0 {
		rows = slices.DeleteFunc(rows, func(r row) bool { return !r.matches(terms[:min(len(terms), searchWords)]) })
	}
	found := map[service.Health]int{}
	for _, r := range rows {
		found[r.Health()]++
	}
	l.Tabs = []healthTab{{Link: l.link("", 1), Count: len(rows)}}
	for _, health := range urgency {
		l.Tabs = append(l.Tabs, healthTab{health.String(), l.link(health.String(), 1), found[health]})
		if l.Health == health.String() {
			rows = slices.DeleteFunc(rows, func(r row) bool { return r.Health() != health })
		}
	}
	sortRows(rows)
	page, _ := strconv.Atoi(query.Get("page")) // anything else is the first
	l.turnTo(page, rows)
	return l
}

// sortRows puts those that need attention first, by health and their most pressing problem, and the rest by owner.
func sortRows(rows []row) {
	kinds := service.ProblemKinds()
	slices.SortFunc(rows, func(a, b row) int {
		order := trueFirst(a.pressing(), b.pressing())
		switch {
		case order == 0 && a.pressing():
			order = cmp.Or(cmp.Compare(b.Health(), a.Health()), cmp.Compare(slices.Index(kinds, a.Problems[0].Kind), slices.Index(kinds, b.Problems[0].Kind)))
		case order == 0 && a.Owner != b.Owner:
			order = byName(a.Owner, b.Owner)
		}
		return cmp.Or(order, cmp.Compare(a.Name, b.Name))
	})
}

// turnTo shows the page of matches that is nearest to the given one.
func (l *list) turnTo(page int, matches []row) {
	pages := (len(matches) + rowsPerPage - 1) / rowsPerPage
	page = max(1, min(page, pages))
	l.First, l.Last, l.Matches = (page-1)*rowsPerPage+1, min(page*rowsPerPage, len(matches)), len(matches)
	for _, r := range matches[l.First-1 : l.Last] {
		owner := r.Owner
		if r.pressing() {
			owner = nil
		}
		if len(l.Groups) == 0 || l.Groups[len(l.Groups)-1].Owner != owner {
			l.Groups = append(l.Groups, rowGroup{Owner: owner})
		}
		group := &l.Groups[len(l.Groups)-1]
		group.Rows = append(group.Rows, r)
	}
	if page > 1 {
		l.Previous = l.link(l.Health, page-1)
	}
	if page < pages {
		l.Next = l.link(l.Health, page+1)
	}
}

func (l *list) link(health string, page int) string {
	return "/?" + url.Values{"q": {l.Query}, "owner": {l.owner}, "health": {health}, "page": {strconv.Itoa(page)}}.Encode() + "#workloads"
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
