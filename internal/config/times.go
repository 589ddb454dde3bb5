package config

import (
	"cmp"
	"strings"
	"sync"
	"time"

	"github.com/floorcast/floorcast/forecast/calendar"
	"github.com/floorcast/floorcast/forecast/recur"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/forecast/surge"
	"github.com/floorcast/floorcast/schedule"
)

// A Span is a stretch of time, by the workload's clock unless it has an offset.
// A To that is only a date includes that day.
type Span struct {
	From string `json:"from"`
	To   string `json:"to"`
}

func (s Span) parse(at field, loc *time.Location) series.Range {
	from, fromOK := moment(at.key("from"), s.From, loc)
	to, toOK := moment(at.key("to"), s.To, loc)
	if len(s.To) == len(time.DateOnly) {
		to = to.AddDate(0, 0, 1)
	}
	at.key("to").require(!fromOK || !toOK || to.After(from), "%s is not after from, %s", s.To, s.From)
	return series.Range{From: from, To: to}
}

func moment(at field, text string, loc *time.Location) (time.Time, bool) {
	for _, layout := range []string{time.DateOnly, "2006-01-02 15:04", time.DateTime, "2006-01-02 15:04Z07:00", "2006-01-02 15:04:05Z07:00"} {
		if t, err := time.ParseInLocation(layout, strings.Replace(text, "T", " ", 1), loc); err == nil {
			return t, true
		}
	}
	return time.Time{}, at.require(false, "%q is not a time; write 2026-11-27, 2026-11-27 08:30 or 2026-11-27T08:30:00+01:00", text)
}

func clock(at field, text string) time.Duration {
	if text == "24:00" {
		return 0
	}
	t, err := time.Parse("15:04", text)
	at.require(err == nil, "%q is not a time of day; write it as 08:30 or 19:00", text)
	return time.Duration(t.Hour())*time.Hour + time.Duration(t.Minute())*time.Minute
}

func days(at field, text string) recur.Days {
	days, err := recur.ParseDays(text)
	at.check(err)
	return days
}

// parse returns the event for a contract. With days it repeats, and from and to are times of day.
func (e Event) parse(at field, c *calendar.Calendar) schedule.Event {
	event, loc := schedule.Event{Name: e.Name, Multiplier: e.Multiplier, Min: e.Min}, c.Location()
	var start time.Duration // by the clock
	if e.Days == "" {
		event.Range = Span{e.From, e.To}.parse(at, loc)
		start = recur.Reading(event.From, loc) % day
	} else {
		start = clock(at.key("from"), cmp.Or(e.From, "00:00"))
		event.Repeat = &recur.Span{Days: days(at.key("days"), e.Days), From: start, To: clock(at.key("to"), cmp.Or(e.To, "24:00")), Calendar: c}
	}
	if e.Like != "" {
		event.Like, _ = moment(at.key("like"), e.Like, loc)
		if len(e.Like) == len(time.DateOnly) {
			event.Like = recur.Instant(recur.Reading(event.Like, loc)+start, loc)
		}
	}
	return event
}

// droppedSurges reads the names of surges, as floorcast lists them.
func droppedSurges(at field, names []string) (dropped surge.Dropped) {
	for i, name := range names {
		if name == "all" {
			dropped.All = true
		} else if rule, err := recur.ParseRule(name); at.index(i).check(err) {
			dropped.Rules = append(dropped.Rules, rule)
		}
	}
	return dropped
}

var zones sync.Map // by name, since each takes kilobytes and thousands of workloads name the same

func loadZone(name string) (*time.Location, error) {
	if loc, ok := zones.Load(name); ok {
		return loc.(*time.Location), nil
	}
	loc, err := time.LoadLocation(name)
	if err == nil {
		zones.Store(name, loc)
	}
	return loc, err
}
