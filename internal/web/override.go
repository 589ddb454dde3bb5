package web

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/floorcast/floorcast/internal/api"
	"github.com/floorcast/floorcast/internal/service"
	"github.com/floorcast/floorcast/schedule"
)

// An overridePanel is the overrides on a page, and the form that adds one.
type overridePanel struct {
	frame
	Workload string // "" for all
	InForce  []schedule.Override
	More     int // in force, but not listed
	Form     overrideForm
	Err      error // why the form was refused
}

// An overrideForm holds what was typed, so that a refusal loses none of it.
type overrideForm struct{ Kind, Replicas, For, Reason string }

// Durations lists how long an override may be set for.
func (overrideForm) Durations() []time.Duration {
	return []time.Duration{15 * time.Minute, time.Hour, 4 * time.Hour, 12 * time.Hour, day, 3 * day, 7 * day}
}

func (s *site) overridePanel(f frame, workload string) overridePanel {
	all := slices.SortedStableFunc(slices.Values(s.service.Overrides(workload)), func(a, b schedule.Override) int {
		return strings.Compare(a.Workload, b.Workload) // those for all workloads come first
	})
	listed := len(all)
	if workload == "" {
		listed = min(listed, listedNotices)
	}
	return overridePanel{
		frame: f, Workload: workload, InForce: all[:listed], More: len(all) - listed,
		Form: overrideForm{Kind: string(schedule.Freeze), For: time.Hour.String()},
	}
}

func (f overrideForm) override(now time.Time) (schedule.Override, error) {
	o := schedule.Override{Kind: schedule.OverrideKind(f.Kind), Reason: strings.TrimSpace(f.Reason)}
	lasts, err := time.ParseDuration(f.For)
	if err != nil {
		return o, fmt.Errorf("%w: choose how long the override lasts", service.ErrInvalid)
	}
	o.Expires = now.Truncate(time.Second).Add(lasts)
	if slices.Contains([]schedule.OverrideKind{schedule.Pin, schedule.Cap}, o.Kind) { // the others hide the field
		if o.Replicas, err = strconv.Atoi(strings.TrimSpace(f.Replicas)); err != nil {
			return o, fmt.Errorf("%w: a %s needs a whole number of replicas", service.ErrInvalid, o.Kind)
		}
	}
	return o, api.CheckOverride(o, now)
}

func (s *site) addOverride(w http.ResponseWriter, r *http.Request) error {
	page := s.overridePanel(s.frame(r, "The override was not set"), r.PostFormValue("workload"))
	if (page.Workload == "") != (r.PostFormValue("all") == "true") {
		return fmt.Errorf("%w: an override is either for one workload or for all", service.ErrInvalid)
	}
	page.Form = overrideForm{r.PostFormValue("kind"), r.PostFormValue("replicas"), r.PostFormValue("for"), r.PostFormValue("reason")}
	o, err := page.Form.override(page.Now)
	if err == nil {
		o.Workload, o.By = page.Workload, page.Caller.Name
		_, err = s.service.AddOverride(r.Context(), o)
	}
	if err != nil {
		page.Err = err
		status, _ := classify(err)
		return s.render(w, status, "refused.html", page)
	}
	returnTo(w, r, page.Workload)
	return nil
}

func (s *site) undoOverride(w http.ResponseWriter, r *http.Request) error {
	if _, err := s.service.RemoveOverride(r.Context(), r.PostFormValue("id"), api.CallerFrom(r.Context()).Name); err != nil {
		return err
	}
	returnTo(w, r, r.PostFormValue("workload"))
	return nil
}

func returnTo(w http.ResponseWriter, r *http.Request, workload string) {
	page := "/"
	if workload != "" {
		page = WorkloadPath(workload)
	}
	http.Redirect(w, r, page, http.StatusSeeOther)
}
