// Package prose writes numbers, counts and durations for people, the same way in every
// message, report and page. What a program reads back is written where it is defined.
package prose

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

const (
	day       = 24 * time.Hour
	undefined = "n/a"
)

// Digits writes v to so many significant digits, or to the unit if that is more exact.
func Digits(v float64, digits int) string {
	short := strconv.FormatFloat(v, 'g', digits, 64)
	switch size := math.Abs(v); {
	case math.IsNaN(v) || math.IsInf(v, 0):
		return undefined
	case size >= 1e12 || size < 1e-4 && v != 0:
		return short
	case size >= math.Pow10(digits-1):
		return humanize.Commaf(math.Round(v))
	}
	rounded, _ := strconv.ParseFloat(short, 64)
	return humanize.Commaf(rounded)
}

// Figure writes a quantity to three digits or to the unit: 0.0123, 45.6, 7,890.
func Figure(v float64) string { return Digits(v, 3) }

// Money writes an amount in the user's own currency: 0.15, 384.00, 7,890.
func Money(v float64) string {
	if cents := math.Round(100 * v); math.Abs(cents) < 1e5 {
		return strconv.FormatFloat(cents/100+0, 'f', 2, 64) // adding 0 drops the sign of a zero
	}
	return Figure(v)
}

// Percent writes a share: 0.012%, 4.5%, 67%, 99.2%.
func Percent(share float64) string {
	switch {
	case math.IsNaN(share) || math.IsInf(share, 0):
		return undefined
	case share > 0 && share < 1e-5:
		return "<0.001%"
	case math.Abs(share) >= 0.095:
		return humanize.Commaf(math.Round(1000*share)/10) + "%"
	}
	return Digits(100*share, 2) + "%"
}

// Count writes how many there are of a thing: 1 replica, 2,000 replicas.
func Count(n int, noun string) string { return english.Plural(n, noun, "") }

// Minutes writes a count of whole minutes, however many they are: 1 minute, 4,320 minutes.
func Minutes(n float64) string { return Count(int(math.Round(n)), "minute") }

// Moment writes a time with its date: 2026-12-24 18:00 UTC.
func Moment(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 UTC") }

// List writes the first five names, and counts the rest: a, b, c, d, e and 2 more.
func List(names []string) string {
	const shown = 5
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return strings.Join(names[:shown], ", ") + " and " + humanize.Comma(int64(len(names)-shown)) + " more"
}

// Duration writes a length of time exactly, as a config would: 28d, 1d6h, 9h30m, 45s.
func Duration(d time.Duration) string {
	if d < time.Minute {
		return d.String()
	}
	var text []byte
	for _, unit := range []struct {
		size time.Duration
		name string
	}{{day, "d"}, {time.Hour, "h"}, {time.Minute, "m"}, {time.Second, "s"}} {
		if d >= unit.size {
			text = fmt.Appendf(text, "%d%s", d/unit.size, unit.name)
			d %= unit.size
		}
	}
	return string(text)
}

// Span writes a measured length of time as a [Figure] of one unit: 45 s, 10 min, 6 h, 3.5 days.
func Span(d time.Duration) string {
	switch {
	case d < time.Minute:
		return Figure(d.Seconds()) + " s"
	case d < time.Hour:
		return Figure(d.Minutes()) + " min"
	case d < 2*day:
		return Figure(d.Hours()) + " h"
	}
	return Figure(math.Round(d.Hours()/2.4)/10) + " days"
}

// Sentence gives a clause a capital letter and a full stop.
func Sentence(clause string) string {
	if clause == "" {
		return ""
	}
	first, size := utf8.DecodeRuneInString(clause)
	return string(unicode.ToUpper(first)) + strings.TrimSuffix(clause[size:], ".") + "."
}

// Printable keeps text from a user or a server on one line, and from steering a terminal.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsGraphic(r):
			return r
		case unicode.IsSpace(r):
			return ' '
		}
		return unicode.ReplacementChar
	}, text)
}
