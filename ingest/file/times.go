package file

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A stamp is a time as a file gives it.
type stamp struct {
	at   int64 // Unix nanoseconds
	wall bool  // it names no zone, and at is the wall clock read as UTC
}

// The parts of the layouts that [time.Parse] is offered. It takes fractions of a second, missing
// zeros and runs of spaces without being told.
var (
	dateLayouts = map[DateOrder][]string{
		"": {
			"2006-1-2", "2006/1/2", "2006.1.2", "2006. 1. 2.", "2006年1月2日", "20060102", "2.1.2006", "2. 1. 2006",
			"2 Jan 2006", "2-Jan-2006", "2/Jan/2006", "2-Jan-06", "2 January 2006", "2006-Jan-2",
			"Jan 2, 2006", "Jan 2 2006", "January 2, 2006", "January 2 2006",
			"Mon, 2 Jan 2006", "Mon 2 Jan 2006", "Mon Jan 2 2006", "Mon, Jan 2, 2006",
			"Monday, January 2, 2006", "Monday, 2 January 2006",
		},
		DayFirst:   {"2/1/2006", "2-1-2006", "2/1/06", "2-1-06", "2.1.06"},
		MonthFirst: {"1/2/2006", "1-2-2006", "1/2/06", "1-2-06", "1.2.06"},
		YearFirst:  {"06/1/2", "06-1-2", "06.1.2"},
	}
	joinLayouts  = []string{"T", " ", ", ", " at ", " @ ", " - ", ":", "_", "t"}
	clockLayouts = []string{"15:04:05", "15:04", "3:04:05 PM", "3:04 PM", "3:04:05 pm", "3:04 pm", "3:04:05PM", "3:04PM", "3:04pm", "15.04.05", "150405"}
	zoneLayouts  = []string{"", "Z07:00", "Z0700", "Z07", " Z07:00", " Z0700", " Z07", " -0700 MST", " GMT-0700", " GMT-07:00", " UTC-07:00", " MST"}
	wholeLayouts = []string{time.RFC3339, time.UnixDate, time.ANSIC, time.RubyDate, "20060102150405", "200601021504"}
)

// A layout is one spelling of times.
type layout struct {
	text  string
	order DateOrder // empty if the spelling leaves no doubt
	zoned bool      // it holds an offset
	named bool      // it holds only an abbreviation, such as CET
}

func newLayout(text string, order DateOrder) layout {
	zoned := strings.Contains(text, "Z07") || strings.Contains(text, "-07")
	return layout{text: text, order: order, zoned: zoned, named: !zoned && strings.Contains(text, "MST")}
}

// findLayout returns a layout that fits cell, among those of one date order.
func findLayout(cell string, order DateOrder) (layout, bool) {
	if len(cell) < 6 || len(cell) > 64 || !strings.ContainsAny(cell, digits) {
		return layout{}, false
	}
	if order == "" {
		for _, whole := range wholeLayouts {
			if t, err := time.Parse(whole, cell); err == nil && t.Year() >= firstYear {
				return newLayout(whole, order), true
			}
		}
	}
	// Each stage extends only the layouts that fit the start of the cell.
	var clocks []string
	for _, join := range joinLayouts {
		for _, clock := range clockLayouts {
			clocks = append(clocks, join+clock)
		}
	}
	heads := []string{""}
	for _, parts := range [][]string{dateLayouts[order], clocks, zoneLayouts} {
		var longer []string
		for _, head := range heads {
			for _, part := range parts {
				t, err := time.Parse(head+part, cell)
				if err == nil && t.Year() >= firstYear {
					return newLayout(head+part, order), true
				}
				if e, ok := errors.AsType[*time.ParseError](err); ok && e.LayoutElem == "" && e.ValueElem != "" {
					longer = append(longer, head+part)
				}
			}
		}
		heads = longer
	}
	return layout{}, false
}

// isDate reports whether cell spells a date in any order.
func isDate(cell string) bool {
	cell = tidyTime(cell)
	return slices.ContainsFunc([]DateOrder{"", DayFirst, MonthFirst}, func(order DateOrder) bool {
		_, ok := findLayout(cell, order)
		return ok
	})
}

// tidyTime drops what no layout can express: odd spaces, and the name that JavaScript adds in brackets.
func tidyTime(cell string) string {
	cell, _, _ = strings.Cut(fold(cell), " (")
	return cell
}

// Unix nanoseconds reach from 1678 to 2262.
const firstYear, lastYear = 1900, 2200

// A timeReader reads the times of one file.
type timeReader struct {
	loc     *time.Location
	order   choice[DateOrder]
	known   []layout // the one used last comes first
	serial  bool     // numbers are a spreadsheet's days since 1899
	counted bool     // an earlier time was a count since 1970
	local   bool     // a date was spelled in some country's way
}

func newTimeReader(o Options) *timeReader {
	return &timeReader{loc: cmp.Or(o.Location, time.UTC), order: newChoice(o.DateOrder, DayFirst)}
}

var errNoTime = errors.New("is not a time; write it like 2026-03-04T15:00:00Z, or in Unix seconds")

// read parses cell. Its errors continue a sentence that starts with the cell.
func (r *timeReader) read(line int, cell string) (stamp, error) {
	if isEpoch(cell) && (r.counted || !isCompactDate(cell)) {
		r.counted = true
		return r.epoch(cell)
	}
	for i, l := range r.known {
		if t, err := r.parse(l, cell); err == nil {
			r.known[0], r.known[i] = l, r.known[0]
			return r.accept(l, t, line, cell)
		}
	}
	if tidy := tidyTime(cell); tidy != cell {
		return r.read(line, tidy)
	}
	return r.discover(line, cell)
}

// discover reads a cell in a spelling that the file has not used before.
func (r *timeReader) discover(line int, cell string) (stamp, error) {
	other := MonthFirst
	if r.order.value == MonthFirst {
		other = DayFirst
	}
	for _, order := range []DateOrder{"", r.order.value, other} {
		l, ok := findLayout(cell, order)
		if !ok {
			continue
		}
		if order == other {
			if r.order.settled {
				return stamp{}, fmt.Errorf("is no date in the order %s, which --date-order or an earlier line sets; use one order throughout", r.order.value)
			}
			r.known = nil
			if err := r.order.settle(other); err != nil {
				return stamp{}, err
			}
		}
		r.known = append(r.known, l)
		r.local = r.local || !strings.HasPrefix(l.text, "2006")
		t, err := r.parse(l, cell)
		if err != nil {
			return stamp{}, errNoTime
		}
		return r.accept(l, t, line, cell)
	}
	if plain, ok := ungroup(cell, Point); ok && isEpoch(plain) {
		return r.epoch(plain)
	}
	if plain, ok := ungroup(cell, Comma); ok && isEpoch(plain) {
		return r.epoch(plain)
	}
	return stamp{}, errNoTime
}

func (r *timeReader) parse(l layout, cell string) (time.Time, error) {
	if l.named {
		return time.ParseInLocation(l.text, cell, r.loc)
	}
	return time.ParseInLocation(l.text, cell, time.UTC)
}

func (r *timeReader) accept(l layout, t time.Time, line int, cell string) (stamp, error) {
	if l.named && t.Location() != r.loc {
		// Package time reads an abbreviation that it does not know as UTC.
		if name, _ := t.Zone(); name != "UTC" && name != "GMT" {
			return stamp{}, fmt.Errorf("is in a zone that %s does not use; name the zone with --timezone, as in Europe/Berlin", r.loc)
		}
	}
	if year := t.Year(); year < firstYear || year > lastYear {
		return stamp{}, fmt.Errorf("is in the year %d; correct or remove the line", year)
	}
	if l.order != "" && !r.order.settled {
		if _, month, day := t.Date(); day > 12 {
			_ = r.order.settle(l.order) // as assumed, so nothing was misread
		} else if day != int(month) {
			r.order.doubt(line, cell)
		}
	}
	return stamp{at: t.UnixNano(), wall: !l.zoned && !l.named}, nil
}

// isEpoch reports whether cell is a bare number.
func isEpoch(cell string) bool {
	whole := true
	for i := range len(cell) {
		switch c := cell[i]; {
		case isDigit(c):
		case i > 0 && whole && c == '.', i > 0 && (c|0x20 == 'e' || c == '+' && cell[i-1]|0x20 == 'e'):
			whole = false
		default:
			return false
		}
	}
	return cell != ""
}

// isCompactDate tells digits such as 202603041500 from a Unix time.
func isCompactDate(cell string) bool {
	return (len(cell) == 8 || len(cell) == 12 || len(cell) == 14) && strings.HasPrefix(cell, "20") && strings.Trim(cell, digits) == ""
}

// epoch reads seconds, milliseconds, microseconds or nanoseconds since 1970. The size tells which,
// for any time from 1973 on.
func (r *timeReader) epoch(cell string) (stamp, error) {
	n, err := strconv.ParseFloat(cell, 64)
	if err != nil {
		return stamp{}, errNoTime
	}
	micros, limit := n*1e6, 1e17
	if r.serial {
		const daysTo1970 = 25569
		micros = math.Round((n-daysTo1970)*86400) * 1e6
	}
	for i := 0; i < 3 && micros >= limit; i++ {
		micros /= 1000
	}
	t := time.UnixMicro(int64(math.Round(min(micros, limit))))
	return r.accept(layout{zoned: !r.serial}, t.UTC(), 0, cell)
}

// finish refuses a file whose dates all read both ways.
func (r *timeReader) finish() error {
	if !r.order.open() {
		return nil
	}
	return fmt.Errorf("line %d: %q may have the day or the month first, and no other line settles it; give --date-order dmy or --date-order mdy",
		r.order.line, r.order.cell)
}
