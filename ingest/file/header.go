package file

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// tellApart renames columns of values that share a name, where further rows above them differ: by
// the nearest row that tells them all apart, or else by all rows that differ.
func (c *columns) tellApart(above [][]string) {
	differing := func(row []string) int { return len(slices.Compact(slices.Sorted(slices.Values(pick(row, c.values))))) }
	if c.header == nil || differing(c.header) == len(c.values) {
		return
	}
	rows := slices.DeleteFunc(slices.Clone(above), func(row []string) bool {
		return len(row) != c.width || strings.HasPrefix(row[0], "#") || differing(row) == 1
	})
	for _, row := range slices.Backward(rows) {
		if differing(row) == len(c.values) && !slices.Contains(pick(row, c.values), "") {
			rows = [][]string{row}
			break
		}
	}
	if len(rows) == 0 {
		return
	}
	c.titles = make([]string, c.width)
	for _, row := range rows {
		for _, i := range c.values {
			c.titles[i] = strings.TrimSpace(c.titles[i] + " " + row[i])
		}
	}
}

// The ways in which the name of the column of times gives their zone.
var (
	perfmonBias  = regexp.MustCompile(`(?i)^\(PDH.[CT]SV .*\((-?\d{1,3})\)$`) // the minutes to add for UTC
	utcOffset    = regexp.MustCompile(`(?i)(?:utc|gmt)(?: ?([-+])(\d\d?)(?::?(\d\d))?)?|[(\[]([-+])(\d\d):?(\d\d)[)\]]`)
	zoneName     = regexp.MustCompile(`[A-Z][a-z]+(/[A-Z][-\w]+)+`)
	abbreviation = regexp.MustCompile(`[ _(\[]([A-Z]{1,3}[DSE]T)\b`)
)

// followHeader returns o with what the header says of the times, and a note if that moves them.
func (s *shape) followHeader(o Options) (_ Options, note string, err error) {
	name := fold(cellAt(s.header, s.time) + " " + cellAt(s.header, s.clock))
	var zone *time.Location
	if m := perfmonBias.FindStringSubmatch(name); m != nil {
		o.DateOrder = cmp.Or(o.DateOrder, MonthFirst)
		bias, _ := strconv.Atoi(m[1])
		zone = fixedZone(-bias)
		// The bias is that of the log's start. A given zone that agrees also knows when the clocks change.
		first, _ := newTimeReader(o).read(1, s.firstTime)
		if given := (wallClock{loc: o.Location}); o.Location != nil && given.offsetAt(first.at+int64(bias)*int64(time.Minute)) == -int64(bias)*int64(time.Minute) {
			return o, "", nil
		}
	} else if named, err := time.LoadLocation(zoneName.FindString(name)); err == nil && named != time.UTC {
		zone = named
	} else if m := utcOffset.FindStringSubmatch(name); m != nil {
		hours, _ := strconv.Atoi(m[2] + m[5])
		minutes, _ := strconv.Atoi(m[3] + m[6])
		if minutes += 60 * hours; m[1]+m[4] == "-" {
			minutes = -minutes
		}
		zone = fixedZone(minutes)
	} else if m := abbreviation.FindStringSubmatch(name); m != nil && o.Location == nil && s.hasWallTimes(o) {
		return o, "", fmt.Errorf("the header gives the times in %s, which may be one of several zones; name it with --timezone, as in Europe/Berlin", m[1])
	} else {
		return o, "", nil
	}
	if o.Location = zone; zone != time.UTC && s.hasWallTimes(o) {
		note = fmt.Sprintf("the times are in %s, as the header says", zone)
	}
	return o, note, nil
}

func (s *shape) hasWallTimes(o Options) bool {
	times := newTimeReader(o)
	times.serial = s.serial
	first, err := times.read(1, s.firstTime)
	return first.wall || errors.Is(err, errReread)
}

func fixedZone(minutesEast int) *time.Location {
	if minutesEast == 0 {
		return time.UTC
	}
	name := time.Unix(0, 0).In(time.FixedZone("", 60*minutesEast)).Format("UTC-07:00")
	return time.FixedZone(name, 60*minutesEast)
}
