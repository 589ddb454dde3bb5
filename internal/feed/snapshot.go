package feed

import (
	"fmt"
	"iter"
	"time"

	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/ingest"
	"github.com/floorcast/floorcast/schedule/demand"

	"github.com/floorcast/floorcast/internal/prose"
)

// A Snapshot is a feed as one fetch left it. It never changes.
type Snapshot struct {
	Newest   time.Time // the stamp of the newest final sample of any member
	Err      error     // of the latest fetch
	Warnings []string  // of the source, in the latest fetch

	feed     *Feed
	loaded   bool      // history is loaded, but for the backfill
	backfill *backfill // nil unless some cohorts have yet to be read
	at       time.Time // of the latest fetch that succeeded
	through  time.Time // the end of what is kept; after it, the source may just be catching up
	final    time.Time // the end of the final samples of a member that is on time
	mostLag  time.Duration
	revision int
	members  map[string]*member
	faults   map[string]error // why the latest fetch could not use some samples of a member
}

// A member is copied before a fetch changes it.
type member struct {
	recent      series.Series // as the source gave them
	first, last time.Time     // the stamps of its oldest and newest samples
	delay       delay
	period      time.Duration // of a sum that is reported less often than the step, or 0
	wait        time.Duration // how much longer than the source's settle its samples take
	lag         time.Duration // how far its final samples end before the snapshot's, for that reason
	left        time.Time     // the start of a former query's history that does not agree with it
	revision    int
}

// A Member is one series of a feed. Outside a fleet there is one, whose name is "".
type Member struct {
	Recent      series.Series // the newest samples, final and provisional
	First, Last time.Time     // the stamps of its oldest and newest samples; zero if it has none
	Final       time.Time     // the end of what a tracker may learn
	Kept        time.Time     // the end of what is kept of that; for the rest, the source may just be catching up
	Settle      time.Duration // how long after its step a sample is final, with any delay that was learned
	Revision    int           // differs once history has changed behind the trackers; 0 while a cached one holds
}

// Known reports whether [Snapshot.Members] can be relied on. A query that has never had a sample is
// more likely wrong than a sign that all its members are gone.
func (s *Snapshot) Known() bool { return s.Loaded() && !s.Newest.IsZero() }

// Members yields each member's name and the span from its oldest sample's stamp to its newest's.
func (s *Snapshot) Members() iter.Seq2[string, series.Range] {
	return func(yield func(string, series.Range) bool) {
		for name, m := range s.members {
			if !yield(name, series.Range{From: m.first, To: m.last}) {
				return
			}
		}
	}
}

// Len counts the members.
func (s *Snapshot) Len() int { return len(s.members) }

var unknown member

func (s *Snapshot) member(name string) *member {
	if m := s.members[name]; m != nil {
		return m
	}
	return &unknown
}

// Member describes the named member, which need not exist.
func (s *Snapshot) Member(name string) Member {
	f, m := s.feed, s.member(name)
	f.mu.Lock()
	imports := f.imports[name]
	f.mu.Unlock()
	out := Member{
		Recent: m.recent, First: m.first, Last: m.last, Final: s.final.Add(-m.lag), Kept: series.Earlier(s.through, s.final.Add(-m.lag)),
		Settle: f.terms.Load().settle + m.wait, Revision: s.revision + m.revision + imports,
	}
	if m.period > 0 {
		out.Recent, _ = spread(m.recent, f.Query, series.Align(s.at, f.Query.Step))
	}
	return out
}

// Fleeting reports whether a member of a fleet fell silent before it had the history for a forecast,
// as each does where the label is a pod's name.
func (s *Snapshot) Fleeting(name string) bool {
	f, m := s.feed, s.member(name)
	silence, settle := s.at.Sub(m.last.Add(f.Query.Step)), f.terms.Load().settle+m.wait
	return f.Query.By != "" && m.last.Sub(m.first) < forecast.MinHistory && silence > demand.Patience(settle, f.Query.Step)
}

// Fault says why the latest fetch brought nothing new for a member, or is nil. Of a fleet, the
// name "" stands for all members.
func (s *Snapshot) Fault(name string) error {
	f, m := s.feed, s.member(name)
	if name == "" && f.Query.By != "" {
		m = &member{last: s.Newest}
	}
	if s.Err != nil || s.at.IsZero() || !m.last.Add(f.Query.Step+m.period).Before(s.final.Add(-m.lag)) {
		return s.Err
	}
	if fault := s.faults[name]; fault != nil {
		return fault
	}
	// Advice to set empty_is_zero would turn the outage of a series that did exist into zero load.
	var fault *ingest.Error
	switch since := m.last.Add(f.Query.Step).Format(time.RFC3339); {
	case m.last.IsZero() && name != "" && len(s.members) > 0:
		fault = ingest.Errorf(ingest.ErrEmpty, "the query has no series with %s=%q", f.Query.By, name).WithRemedy("check that it reports this metric")
	case m.last.IsZero():
		fault = ingest.Errorf(ingest.ErrEmpty, "the query matches nothing")
	case name != "":
		fault = ingest.Errorf(ingest.ErrEmpty, "%s=%q has had no samples since %s", f.Query.By, name, since).WithRemedy("check that it still runs and that its metrics are collected")
	default:
		fault = ingest.Errorf(ingest.ErrEmpty, "the query has had no samples since %s", since).WithRemedy("check that the metric is still collected under these names and labels")
	}
	fault.Source = f.Source
	return fault
}

// Notes returns what is unusual in how a member's samples are read.
func (s *Snapshot) Notes(name string) (notes []string) {
	m := s.member(name)
	if m.period > 0 {
		notes = append(notes, fmt.Sprintf("the metric is reported every %v, so each sum is spread over that time", prose.Duration(m.period)))
	}
	if late := m.delay.longest(s.at); late > 0 {
		notes = append(notes, fmt.Sprintf("samples arrive up to %v late, so none is learned sooner; until then they can only raise the floor", prose.Duration(late)))
	}
	if !m.left.IsZero() && m.left.Before(m.first.Add(-day)) {
		notes = append(notes, fmt.Sprintf("a query that is no longer in the config has history since %s, which does not agree with this one and is not used; "+
			"if it is this load, run `floorcast export` with the old config and `floorcast import` with the new", m.left.Format(time.DateOnly)))
	}
	return notes
}
