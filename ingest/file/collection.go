package file

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

// A point is one sample as the file has it.
type point struct {
	at    int64 // Unix nanoseconds
	value float64
	line  int
}

// A track is the points of one series, in the order of the file.
type track struct {
	labels    []string
	name      string
	points    []point
	ambiguous []ambiguousTime

	suffix string // of the latest value that had one
	unit   unit

	queryStart, queryStop int64 // the range of the Flux query; 0 elsewhere
}

// A collection gathers the samples of a file, whatever its form, and makes series of them.
type collection struct {
	position    string // what the number of a point counts: "line" or "sample"
	repeats     Repeats
	times       *timeReader
	numbers     numberReader
	zone        wallClock
	zoneUnknown bool
	units       map[string]unit

	tracks   []*track
	byLabels map[string]*track
	samples  int
	notes    []string

	infinite, firstInfinite int
	assumedUTC              bool
}

func newCollection(o Options, position string) *collection {
	return &collection{
		position:    position,
		repeats:     o.Repeats,
		times:       newTimeReader(o),
		numbers:     numberReader{mark: newChoice(o.Decimal, Point)},
		zone:        wallClock{loc: cmp.Or(o.Location, time.UTC)},
		zoneUnknown: o.Location == nil,
		units:       map[string]unit{},
		byLabels:    map[string]*track{},
	}
}

var (
	errTooManySeries  = fmt.Errorf("more than the limit of %d series; export fewer, or sum them in the query", MaxSeries)
	errTooManySamples = fmt.Errorf("more than the limit of %d samples in one file; export fewer series or a longer step", MaxSamples)
)

func (c *collection) notef(format string, args ...any) {
	c.notes = append(c.notes, fmt.Sprintf(format, args...))
}

func (c *collection) errorAt(line int, err error) error {
	return fmt.Errorf("%s %d: %w", c.position, line, err)
}

func (c *collection) cellError(line int, cell string, err error) error {
	if strings.ContainsRune(cell, utf8.RuneError) {
		err = errors.New("is not UTF-8 text; name the character set, as in --encoding windows-1252")
	}
	return c.errorAt(line, fmt.Errorf("%.60q %w", cell, err))
}

// track returns the series that has these labels, which is new at line if there is none.
func (c *collection) track(line int, labels []string) (*track, error) {
	labels = cleanLabels(labels)
	key := strings.Join(labels, "\x00")
	t, ok := c.byLabels[key]
	if !ok {
		if len(c.tracks) == MaxSeries {
			return nil, c.errorAt(line, errTooManySeries)
		}
		t = &track{labels: labels}
		c.tracks, c.byLabels[key] = append(c.tracks, t), t
	}
	return t, nil
}

// add gives t the sample whose value is written in cell.
func (c *collection) add(t *track, line int, s stamp, cell string) error {
	if c.samples++; c.samples > MaxSamples {
		return c.errorAt(line, errTooManySamples)
	}
	value, err := c.value(t, line, cell)
	if err != nil {
		return c.cellError(line, cell, err)
	}
	p := point{at: s.at, value: value, line: line}
	if s.wall {
		c.assumedUTC = c.zoneUnknown
		first, last, ok := c.zone.instants(s.at)
		if !ok {
			return c.errorAt(line, fmt.Errorf("clocks in %s skipped %s, so the file is in another zone; name that with --file-timezone, as in --file-timezone UTC",
				c.zone.loc, time.Unix(0, s.at).UTC().Format(time.DateTime)))
		}
		if p.at = first; last != first {
			t.ambiguous = append(t.ambiguous, ambiguousTime{index: len(t.points), later: last})
		}
	}
	// A time that is decades off is refused at once, before the rest of a large file is read.
	if n := len(t.points); n > 0 && math.Abs(float64(p.at)-float64(t.points[0].at)) > 40*float64(MaxGap) {
		if n == 1 && t.points[0].at < p.at {
			return c.strayError(t.points[0], p)
		}
		return c.strayError(p, t.points[0])
	}
	t.points = append(t.points, p)
	return nil
}

// value reads cell in the base unit of t.
func (c *collection) value(t *track, line int, cell string) (float64, error) {
	if cell == "" {
		return math.NaN(), nil
	}
	v, suffix, err := c.numbers.read(line, cell)
	if err != nil {
		return 0, err
	}
	if suffix != "" {
		if suffix != t.suffix {
			u, ok := c.units[suffix]
			if !ok {
				u = parseUnit(suffix)
				c.units[suffix] = u
			}
			if t.suffix != "" && u.base != t.unit.base {
				return 0, fmt.Errorf("does not go with the unit %.20q earlier in its series; export the values unformatted", t.suffix)
			}
			t.suffix, t.unit = suffix, u
		}
		v *= t.unit.factor
	}
	if math.IsInf(v, 0) {
		if c.infinite++; c.infinite == 1 {
			c.firstInfinite = line
		}
		return math.NaN(), nil
	}
	return v, nil
}

// table puts every series on its grid.
func (c *collection) table() (Table, error) {
	var empty, units []string
	nameTracks(c.tracks)
	var measured []*track
	for _, t := range c.tracks {
		if !slices.ContainsFunc(t.points, func(p point) bool { return !math.IsNaN(p.value) }) {
			empty = append(empty, t.name)
			continue
		}
		measured = append(measured, t)
		if t.unit.base != "" {
			units = append(units, t.unit.base)
		}
	}
	if len(measured) == 0 {
		return Table{}, errors.New("the file has times but no values; check the query and its range")
	}
	all, err := c.regular(measured)
	if err != nil {
		return Table{}, err
	}
	if len(empty) > 0 {
		c.notef("left out the series with no values: %s", quoted(empty))
	}
	if slices.Sort(units); len(units) > 0 {
		c.notef("values are in %s", quoted(slices.Compact(units)))
	}
	if c.infinite > 0 {
		c.notef("infinite values are gaps: %d, the first at %s %d; check the query for a division by zero", c.infinite, c.position, c.firstInfinite)
	}
	if alike := lookalikes(all); alike != nil {
		c.notef("%s are separate series; if they are one, spell them alike", quoted(alike))
	}
	if c.assumedUTC {
		c.notef("the times name no zone and were read as UTC; if they are local, give --timezone")
	}
	if slices.ContainsFunc(all, func(n Named) bool { return strings.ContainsRune(n.Name, utf8.RuneError) }) {
		c.notef("some names are not UTF-8 text; name the character set, as in --encoding windows-1252")
	}
	return Table{Series: all, Notes: c.notes}, nil
}
