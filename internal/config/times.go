package config

import (
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/floorcast/floorcast/forecast/series"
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

var dayGroups = strings.NewReplacer("weekdays", "mon-fri", "weekends", "sat-sun", " ", "")

func weekdays(at field, text string) []time.Weekday {
	if text == "" {
		return nil
	}
	var days []time.Weekday
	for part := range strings.SplitSeq(dayGroups.Replace(strings.ToLower(text)), ",") {
		ends := strings.SplitN(part, "-", 2)
		first, last := weekday(ends[0]), weekday(ends[len(ends)-1])
		if !at.require(first >= 0 && last >= 0, "%q is not days of the week; write mon-fri, weekends or \"mon,wed\"", text) {
			return nil
		}
		for n := range (last-first+7)%7 + 1 {
			days = append(days, (first+n)%7)
		}
	}
	slices.Sort(days)
	return slices.Compact(days)
}

func weekday(name string) time.Weekday {
	for d := range time.Weekday(7) {
		if len(name) >= 3 && strings.HasPrefix(strings.ToLower(d.String()), name) {
			return d
		}
	}
	return -1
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
