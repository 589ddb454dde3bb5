package recur

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/floorcast/floorcast/forecast/calendar"
)

// The patterns see text in lower case, with single spaces, and with no spaces around "," and "-".
var (
	separator = regexp.MustCompile(` ?([,-]) ?`)
	wording   = strings.NewReplacer(", and ", ",", " and ", ",", "–", "-", "business day", "working day", "workday", "working day")

	daysPattern = regexp.MustCompile(`^(?:(\d{1,2} days?|day) (before|after) )?(.+?)(?: (?:of|in) (.+?))?` +
		`(?:,? ?or working day (before|after))?(,? ?except holidays)?$`)
	everyPattern = regexp.MustCompile(`^(\d{1,3}) (day|week)s? from (?:([a-z]+) )?(\S+)$`)
	placePattern = regexp.MustCompile(`^(.+?)(?: (day|weekday|working day|(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*?)s?)?$`)
	datePattern  = regexp.MustCompile(`^(?:([a-z]+) (\d[-,\dstndrh]*)|(\d[-,\dstndrh]*) ([a-z]+))$`)
	rulePattern  = regexp.MustCompile(`^(?:(.+),)?(?:every (?:hour|([\d.]{1,5}) hours) (from) (?:(\S+) )?)?(\d\d?:\d\d)( utc)?$`)
)

func tidy(text string) string {
	words := slices.DeleteFunc(strings.Fields(strings.ToLower(text)), func(word string) bool { return word == "the" })
	return separator.ReplaceAllString(wording.Replace(strings.Join(words, " ")), "$1")
}

// ParseDays reads a set of days, in any case. The empty text is every day.
//
//	mon-fri                   1st and 15th              dec 24-26
//	weekends                  2nd tue                   day after 4th thu of nov
//	working days              last working day          25th or the working day before
//	mon-sat except holidays   last day of mar,jun       every 2 weeks from 2026-01-09
func ParseDays(text string) (Days, error) {
	var r Days
	m := daysPattern.FindStringSubmatch(tidy(cmp.Or(text, "every day")))
	if m == nil || !r.readChoice(strings.TrimPrefix(m[3], "every ")) || !r.readMonths(m[4]) {
		return Days{}, fmt.Errorf(`%q is not a rule for days; write it as mon-fri, "1st and 15th", "last working day", `+
			`"4th thu of nov", "dec 24" or "every 2 weeks from 2026-01-09"`, text)
	}
	if m[1] != "" {
		days, err := strconv.Atoi(strings.Fields(m[1])[0])
		if err != nil {
			days = 1
		}
		r.Offset = days * int(moves[m[2]])
	}
	r.Move, r.SkipHolidays = moves[m[5]], m[6] != ""
	return r, nil
}

var moves = map[string]Move{"before": Before, "after": After}

func (r *Days) readChoice(text string) bool {
	if r.readKind(text) {
		return true
	}
	if m := everyPattern.FindStringSubmatch(text); m != nil {
		n, _ := strconv.Atoi(m[1])
		if m[2] == "week" {
			n *= 7
		}
		from, ok := parseDate(m[4])
		r.Every, r.From = n, from
		return ok && n > 0 && (m[3] == "" || weekday(m[3]) == int(from.Weekday()))
	}
	if m := datePattern.FindStringSubmatch(text); m != nil && month(m[1]+m[4]) > 0 {
		r.Months = SetOf(month(m[1] + m[4]))
		return r.readPlaces(m[2] + m[3])
	}
	// A bare number is refused: in a crontab, 1-5 means Monday to Friday.
	m := placePattern.FindStringSubmatch(text)
	return m != nil && strings.ContainsAny(m[1], "dht") && r.readPlaces(m[1]) && r.readKind(cmp.Or(m[2], "day"))
}

var weekdayGroups = strings.NewReplacer("weekdays", "mon-fri", "weekday", "mon-fri", "weekends", "sat-sun", "weekend", "sat-sun", "days", "day")

func (r *Days) readKind(text string) (ok bool) {
	switch text = weekdayGroups.Replace(text); text {
	case "day", "daily":
		return true
	case "working day":
		r.Weekdays, r.Working = MonToFri, true
		return true
	}
	r.Weekdays, ok = readSet(text, 0, 6, weekday)
	return ok
}

func (r *Days) readPlaces(text string) bool {
	for part := range strings.SplitSeq(text, ",") {
		into := &r.First
		if n, fromEnd := strings.CutSuffix(part, "last"); fromEnd {
			into, part = &r.Last, cmp.Or(strings.TrimRight(strings.TrimSuffix(strings.TrimRight(n, " -"), "to"), " -"), "1")
		}
		places, ok := readSet(part, 1, 31, place)
		if !ok {
			return false
		}
		*into |= places
	}
	return true
}

func (r *Days) readMonths(text string) (ok bool) {
	switch text {
	case "", "month", "each month", "every month":
		return true
	}
	if r.Months != 0 {
		return false
	}
	r.Months, ok = readSet(text, 1, 12, month)
	return ok
}

// readSet reads names and ranges of them, such as "mon,thu-sat". A range may wrap from high to low.
func readSet(text string, low, high int, number func(string) int) (Set, bool) {
	var s Set
	for part := range strings.SplitSeq(text, ",") {
		ends := strings.SplitN(part, "-", 2)
		first, last := number(ends[0]), number(ends[len(ends)-1])
		if min(first, last) < low || max(first, last) > high {
			return 0, false
		}
		size := high - low + 1
		for n := range (last-first+size)%size + 1 {
			s |= SetOf(low + (first-low+n)%size)
		}
	}
	return s, true
}

func place(text string) int {
	if i := slices.Index([]string{"first", "second", "third", "fourth", "fifth"}, text); i >= 0 {
		return i + 1
	}
	n, err := strconv.Atoi(strings.TrimRight(text, "stndrh"))
	if err != nil {
		return -1
	}
	return n
}

func weekday(text string) int { return named(text, time.Sunday, time.Saturday) }

func month(text string) int { return named(text, time.January, time.December) }

// named returns the value whose name starts with text, of three letters or more, or else -1.
func named[T interface {
	~int
	fmt.Stringer
}](text string, low, high T) int {
	for v := low; v <= high; v++ {
		if len(text) >= 3 && strings.HasPrefix(strings.ToLower(v.String()), text) {
			return int(v)
		}
	}
	return -1
}

func parseDate(text string) (calendar.Day, bool) {
	t, err := time.Parse(time.DateOnly, text)
	return DayOf(Reading(t, time.UTC)), err == nil && t.Year() >= 1970 && t.Year() < 2200
}

// ParseRule reads days and a time, as in "last working day, 18:00", "every day, 03:00 UTC" or
// "mon-fri, every 6 hours from 01:30".
func ParseRule(text string) (Rule, error) {
	wrong := fmt.Errorf(`%q is not days and a time; write it as "last working day, 18:00" or "every 6 hours from 01:30 UTC"`, text)
	m := rulePattern.FindStringSubmatch(tidy(text))
	if m == nil {
		return Rule{}, wrong
	}
	clock, clockErr := time.Parse("15:04", m[5])
	hours, hoursErr := time.ParseDuration(cmp.Or(m[2], "1") + "h")
	date, ok := parseDate(cmp.Or(m[4], "1970-01-01"))
	if clockErr != nil || hoursErr != nil || hours < time.Hour/2 || !ok {
		return Rule{}, wrong
	}
	r := Rule{At: time.Duration(date)*day + clock.Sub(clock.Truncate(day)), UTC: m[6] != ""}
	if m[3] != "" {
		r.Every = hours
	}
	var err error
	if r.Days, err = ParseDays(m[1]); err == nil && !r.Days.Occurs((*calendar.Calendar)(nil)) {
		err = fmt.Errorf("%q never occurs; check the date", text)
	}
	return r, err
}
