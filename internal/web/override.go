package web

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/floorcast/floorcast/internal/api"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/service"
	"github.com/floorcast/floorcast/schedule"
)

// An overrideList is the overrides that a page gives notice of.
type overrideList struct {
	Listed []schedule.Override
	More   int
}

// listOverrides puts those in force before those that are planned, pauses first, and the wide before the narrow.
func listOverrides(all []schedule.Override, now time.Time, limit int) overrideList {
	slices.SortStableFunc(all, func(a, b schedule.Override) int {
		return cmp.Or(trueFirst(a.Active(now), b.Active(now)), trueFirst(a.Workload == "", b.Workload == ""),
			trueFirst(a.Kind == schedule.Pause, b.Kind == schedule.Pause), trueFirst(a.Match == nil, b.Match == nil))
	})
	listed := all[:min(len(all), limit)]
	return overrideList{listed, len(all) - len(listed)}
}

func (s *site) overridesOfMany(now time.Time) overrideList {
	return listOverrides(slices.DeleteFunc(s.service.Overrides(""), func(o schedule.Override) bool { return o.Workload != "" }), now, listedNotices)
}

// An overrideForm holds what was typed, so that a refusal loses none of it.
type overrideForm struct {
	Key                       string // differs each time that the form is shown
	Workload                  string
	All                       bool
	Names, Namespaces, Labels string
	Kind, Replicas            string
	For, Until                string
	Local                     bool // Until is by the workload's clock
	Reason                    string
}

func newOverrideForm(workload string) overrideForm {
	return overrideForm{Key: rand.Text(), Workload: workload, All: workload == "", Kind: string(schedule.Freeze)}
}

func readOverrideForm(r *http.Request) overrideForm {
	field := r.PostFormValue
	return overrideForm{
		Key: cmp.Or(field("key"), rand.Text()), Workload: field("workload"), All: field("all") == "true",
		Names: field("names"), Namespaces: field("namespaces"), Labels: field("labels"), Kind: field("kind"), Replicas: field("replicas"),
		For: field("for"), Until: field("until"), Local: field("clock") == "local", Reason: field("reason"),
	}
}

// id is the same when one form is sent twice, as by a double click, and differs if anything in it does.
func (f overrideForm) id() string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%#v", f))
	return strings.ToLower(base32.StdEncoding.EncodeToString(sum[:5]))
}

func (f overrideForm) override(page frame) (o schedule.Override, err error) {
	o = schedule.Override{ID: f.id(), Workload: f.Workload, Kind: schedule.OverrideKind(f.Kind), Reason: strings.TrimSpace(f.Reason), By: page.Caller.Name}
	if o.Expires, err = f.end(page); err != nil {
		return o, err
	}
	if o.Kind == schedule.Pin || o.Kind == schedule.Cap { // the others hide the field
		if o.Replicas, err = strconv.Atoi(strings.TrimSpace(f.Replicas)); err != nil {
			return o, invalidf("a %s needs a whole number of replicas", o.Kind)
		}
	}
	if f.Workload == "" && !f.All {
		if o.Match, err = f.selector(); err != nil {
			return o, err
		}
	}
	return o, api.CheckOverride(o, page.Now)
}

func (f overrideForm) end(page frame) (time.Time, error) {
	lasts := strings.Join(strings.Fields(f.For), "")
	if f.Until == "" {
		d, err := config.ParseDuration(cmp.Or(lasts, "1h"))
		if err != nil {
			return time.Time{}, invalidf("say how long the override lasts: %v", err)
		}
		return page.Now.Truncate(time.Second).Add(d), nil
	}
	if lasts != "" {
		return time.Time{}, invalidf("give either how long the override lasts or when it ends, and clear the other")
	}
	zone := time.UTC
	if f.Local {
		zone = cmp.Or(page.Zone, zone)
	}
	end, err := time.ParseInLocation("2006-01-02T15:04", f.Until, zone)
	if err != nil {
		return end, invalidf("%.40q is not a time; write it as 2026-03-02T08:00", f.Until)
	}
	return end.UTC(), nil
}

func (f overrideForm) selector() (*schedule.Selector, error) {
	match := &schedule.Selector{Names: commaList(f.Names), Namespaces: commaList(f.Namespaces), Labels: map[string]string{}}
	for _, label := range commaList(f.Labels) {
		name, value, ok := strings.Cut(label, "=")
		if !ok {
			return nil, invalidf("the label %.100q needs a value, as in tier=web", label)
		}
		match.Labels[strings.TrimSpace(name)] = strings.TrimSpace(value)
	}
	return match, nil
}

func commaList(text string) (items []string) {
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

type refusedPage struct {
	frame
	Form overrideForm
	Err  error
}

func (s *site) addOverride(w http.ResponseWriter, r *http.Request) error {
	p := refusedPage{frame: s.frame(r, "The override was not set"), Form: readOverrideForm(r)}
	if p.Form.Workload != "" {
		if p.Form.All {
			return invalidf("an override is either for one workload or for all")
		}
		st, err := s.service.Status(p.Form.Workload)
		if err != nil {
			return err
		}
		p.Zone = zoneOf(st)
	}
	o, err := p.Form.override(p.frame)
	if err == nil {
		_, err = s.service.AddOverride(r.Context(), o)
	}
	if p.Err = err; err != nil {
		status, _ := classify(err)
		return s.render(w, status, "refused.html", p)
	}
	goBack(w, r)
	return nil
}

func (s *site) undoOverride(w http.ResponseWriter, r *http.Request) error {
	// One that has expired, or that a first click has undone, is gone as was wanted.
	_, err := s.service.RemoveOverride(r.Context(), r.PostFormValue("id"), api.CallerFrom(r.Context()).Name)
	if err != nil && !errors.Is(err, service.ErrNotFound) {
		return err
	}
	goBack(w, r)
	return nil
}
