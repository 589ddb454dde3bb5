package web

import (
	"net/http"
	"time"

	"github.com/floorcast/floorcast/internal/api"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/service"
)

// A frame is what every page has around its content.
type frame struct {
	Title, Instance string
	Path            string // to which a form leads back
	Now             time.Time
	Zone            *time.Location // of the workload that the page is about, if that is not UTC
	Caller          api.Caller
	SignedIn        bool // by a session, which can be ended

	Follower   bool
	StoreError error
	Stranded   string
	Stalled    time.Time // the latest decision on the page, if it is overdue
	InForce    overrideList
}

func (s *site) frame(r *http.Request, title string) frame {
	f := frame{
		Title: title, Instance: s.service.Config().Instance, Path: r.URL.RequestURI(), Now: s.service.Now(),
		Caller: api.CallerFrom(r.Context()), SignedIn: api.SignedIn(r),
		Follower: !s.service.Leading(), StoreError: s.service.StoreError(), Stranded: s.service.Stranded(),
	}
	if r.Method == http.MethodPost {
		f.Path = r.PostFormValue("next")
	}
	f.InForce = s.overridesOfMany(f.Now)
	return f
}

// CanWrite reports whether the caller's forms would be accepted.
func (f frame) CanWrite() bool { return f.Caller.Role == config.Write }

// When writes a time in UTC and in the page's zone, as in "Mon 2 Mar 23:30 UTC (Tue 00:30 CET)".
func (f frame) When(t time.Time) string {
	if f.Zone == nil {
		return stamp(t) + " UTC"
	}
	return stamp(t) + " UTC (" + localTime(t, f.Zone) + ")"
}

// Due writes when something starts, by its workload's clock too, and how soon that is.
func (f frame) Due(c service.Coming) string {
	if f.Zone = zoneOf(c.Workloads[0]); !c.At.After(f.Now) {
		return "now, since " + f.When(c.At)
	}
	return "in " + roughly(c.At.Sub(f.Now)) + ", " + f.When(c.At)
}

// zoneOf returns nil for a workload that keeps UTC.
func zoneOf(st *service.Status) *time.Location {
	if st.Config == nil {
		return nil
	}
	if zone := st.Config.Contract().Calendar.Location(); zone.String() != "UTC" {
		return zone
	}
	return nil
}

// overdueCycles is how many cycles may pass without a decision before a page warns of it.
const overdueCycles = 3

// stalled returns the time of the latest decision if it is overdue. Health alone would not show that.
func (s *site) stalled(statuses ...*service.Status) time.Time {
	var latest time.Time
	for _, st := range statuses {
		if st.Decision.At.After(latest) {
			latest = st.Decision.At
		}
	}
	if s.service.Now().Sub(latest) <= overdueCycles*s.service.Config().Interval() {
		return time.Time{}
	}
	return latest
}
