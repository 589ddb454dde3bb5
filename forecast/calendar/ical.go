package calendar

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	ics "github.com/arran4/golang-ical"
	"github.com/teambition/rrule-go"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Limits of an iCalendar file.
const (
	maxFileBytes  = 4 << 20
	maxComponents = 20_000
	maxEventDays  = 31
	maxListedDays = 100_000
	lastYear      = 2100 // up to which an event repeats
)

// A List holds the holidays of an iCalendar file. It never changes.
type List struct {
	names map[Day]string
	sum   uint32 // of the names and their days
}

// IsFile reports whether a setting for holidays names an iCalendar file, and not a country.
func IsFile(holidays string) bool {
	name := strings.ToLower(holidays)
	return strings.HasSuffix(name, ".ics") || strings.HasSuffix(name, ".ical")
}

// Country returns the country that a setting for holidays names, or "" if it names a file.
func Country(holidays string) string {
	if IsFile(holidays) {
		return ""
	}
	return holidays
}

// ReadList reads an iCalendar file (RFC 5545) in which every event is a holiday of whole days.
// The events' summaries tell which holidays of different years are the same.
func ReadList(r io.Reader) (*List, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder())), maxFileBytes+1))
	switch {
	case err != nil:
		return nil, err
	case len(text) > maxFileBytes || bytes.Count(bytes.ToUpper(text), []byte("BEGIN:")) > maxComponents:
		return nil, fmt.Errorf("it is over the limit of %d MB or %d events: export only the holidays", maxFileBytes>>20, maxComponents)
	}
	lines := strings.TrimSpace(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)))
	file, err := ics.ParseCalendarWithOptions(strings.NewReader(lines), ics.WithPropertyParser(func(line ics.ContentLine) (*ics.BaseProperty, error) {
		return ics.ParseProperty(ics.ContentLine(strings.TrimSpace(string(line))))
	}))
	if err == nil && !strings.HasSuffix(lines, "END:VCALENDAR") {
		err = errors.New("it does not end with END:VCALENDAR")
	}
	if err != nil {
		return nil, fmt.Errorf("it is not a whole iCalendar file, so export it again: %w", err)
	}
	l := &List{names: map[Day]string{}}
	if err := l.addAll(file.Events()); err != nil {
		return nil, err
	}
	if len(l.names) == 0 {
		return nil, errors.New("it lists no holidays: each must be an all-day event")
	}
	l.numberRuns()
	return l, nil
}

func (l *List) addAll(events []*ics.VEvent) error {
	moved := map[string][]string{} // by UID: the occurrences that an event of their own replaces
	for _, e := range events {
		if id := value(e, ics.ComponentPropertyRecurrenceId); id != "" {
			moved[e.Id()] = append(moved[e.Id()], id)
		}
	}
	room := maxListedDays
	for _, e := range events {
		if strings.EqualFold(value(e, ics.ComponentPropertyStatus), "CANCELLED") {
			continue
		}
		name, skipped := value(e, ics.ComponentPropertySummary), values(e, ics.ComponentPropertyExdate)
		if value(e, ics.ComponentPropertyRecurrenceId) == "" {
			skipped = append(skipped, moved[e.Id()]...)
		}
		days, err := daysOf(e, skipped)
		if room -= len(days) + len(skipped); err == nil && room < 0 {
			err = errTooManyDays
		}
		if err != nil {
			return fmt.Errorf("the event %.80q: %w", name, err)
		}
		for _, d := range days {
			// Of two on one day, the order in the file must not decide.
			if plain, other := plainName(name, d), l.names[d]; other == "" || plain < other {
				l.names[d] = plain
			}
		}
	}
	return nil
}

// plainName returns the name of a holiday on d without the year: "Diwali 2026" is "Diwali".
func plainName(summary string, d Day) string {
	summary = strings.ReplaceAll(fmt.Sprintf("%.80s", summary), strconv.Itoa(d.utc().Year()), "")
	words := strings.FieldsFunc(summary, func(r rune) bool { return r == ' ' || !strconv.IsPrint(r) })
	return cmp.Or(strings.Join(words, " "), d.dayAndMonth())
}

var errTooManyDays = fmt.Errorf("the file is over the limit of %d days: export only the holidays", maxListedDays)

// numberRuns tells the days of a longer holiday apart, and sets the checksum.
func (l *List) numberRuns() {
	var before string
	days, nth := slices.Sorted(maps.Keys(l.names)), 0
	for i, d := range days {
		if name := l.names[d]; name == before && days[i-1] == d-1 {
			nth++
			l.names[d] = fmt.Sprintf("%s (day %d)", name, nth)
		} else {
			before, nth = name, 1
		}
		l.sum = crc32.Update(l.sum, crc32.IEEETable, fmt.Appendf(nil, "%d %s\n", d, l.names[d]))
	}
}

// daysOf returns every day of e, without the occurrences that start on the skipped dates.
func daysOf(e *ics.VEvent, skipped []string) ([]Day, error) {
	first, length, err := extentOf(e)
	if err != nil {
		return nil, err
	}
	starts := map[Day]bool{first: true}
	if rule := value(e, ics.ComponentPropertyRrule); rule != "" {
		if err := addRepeats(starts, rule, first); err != nil {
			return nil, fmt.Errorf("RRULE %.80q: %w", rule, err)
		}
	}
	added := values(e, ics.ComponentPropertyRdate)
	for i, text := range append(added, skipped...) {
		d, _, err := parseDate(text)
		if err != nil {
			return nil, err
		}
		starts[d] = i < len(added)
	}
	var days []Day
	for start, held := range starts {
		for n := 0; held && n < length; n++ {
			days = append(days, start+Day(n))
		}
	}
	return days, nil
}

// extentOf returns the first day of e and its length in days. Some programs write an all-day
// event as one from 00:00 to 00:00, or to 23:59.
func extentOf(e *ics.VEvent) (first Day, length int, err error) {
	first, clock, err := parseDate(value(e, ics.ComponentPropertyDtStart))
	if err != nil {
		return 0, 0, fmt.Errorf("DTSTART: %w", err)
	}
	length, whole := 1, clock == "0000"
	if text := value(e, ics.ComponentPropertyDtEnd); text != "" {
		end, clock, err := parseDate(text)
		if err != nil {
			return 0, 0, fmt.Errorf("DTEND: %w", err)
		}
		if clock == "2359" {
			end, clock = end+1, "0000"
		}
		if whole = whole && clock == "0000"; end != first { // many files end a single day on its own date
			length = int(end - first)
		}
	} else if text := value(e, ics.ComponentPropertyDuration); text != "" {
		var unit string
		_, err := fmt.Sscanf(strings.Replace(text, "PT24H", "P1D", 1), "P%d%s", &length, &unit)
		if whole = whole && err == nil && (unit == "D" || unit == "W"); unit == "W" {
			length = 7 * min(length, maxEventDays)
		}
	}
	switch {
	case !whole:
		return 0, 0, fmt.Errorf("it covers only a part of %s: make it an all-day event, or remove it", first)
	case length < 1 || length > maxEventDays:
		return 0, 0, fmt.Errorf("it lasts %d days from %s, but a holiday has 1 to %d: correct its end, or remove it", length, first, maxEventDays)
	}
	return first, length, nil
}

// parseDate returns the date that text shows, in whatever zone, and its hour and minute as 0930.
func parseDate(text string) (d Day, clock string, err error) {
	date, clock, _ := strings.Cut(text, "T")
	t, err := time.Parse("20060102", date)
	if err != nil {
		return 0, "", fmt.Errorf("%.40q is not a date: write it as 20261224", text)
	}
	return dayOf(t), (clock + "0000")[:4], nil
}

// addRepeats adds the days of a recurrence rule that starts on first.
func addRepeats(starts map[Day]bool, rule string, first Day) error {
	o, err := rrule.StrToROption(strings.TrimSuffix(rule, ";"))
	if err != nil {
		return err
	}
	if o.Freq != rrule.YEARLY && o.Freq != rrule.MONTHLY {
		return errors.New("a holiday repeats yearly or monthly; weekly days off are found from the load, so remove it")
	}
	// The rule's own end is kept apart, so that one that can never occur is told from one that is over.
	until := o.Until
	o.Dtstart, o.Until, o.Byhour, o.Byminute, o.Bysecond = first.utc(), time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC), nil, nil, nil
	repeats, err := rrule.NewRRule(*o)
	if err != nil {
		return err
	}
	next := repeats.Iterator()
	t, ok := next()
	if !ok {
		return errors.New("no date fits it: correct it, or remove it")
	}
	for ; ok && t.Year() <= lastYear && (until.IsZero() || !t.After(until)); t, ok = next() {
		if starts[dayOf(t)] = true; len(starts) > maxListedDays {
			return errTooManyDays
		}
	}
	return nil
}

func value(e *ics.VEvent, name ics.ComponentProperty) string {
	if p := e.GetProperty(name); p != nil {
		return p.Value
	}
	return ""
}

// values returns the items of a property that may be repeated, and may hold a list.
func values(e *ics.VEvent, name ics.ComponentProperty) (all []string) {
	for _, p := range e.GetProperties(name) {
		all = append(all, strings.Split(p.Value, ",")...)
	}
	return all
}
