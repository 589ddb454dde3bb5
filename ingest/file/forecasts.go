package file

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/floorcast/floorcast/forecast/vintage"
)

// Forecasts are what a file of forecasts holds.
type Forecasts struct {
	Series map[string]*vintage.Table // under "" if the file names none
	Notes  []string
}

// Names quotes the names of the first few series, for a message.
func (f Forecasts) Names() string { return quoted(slices.Sorted(maps.Keys(f.Series))) }

const forecastsForm = "the header is issued_at,timestamp,p50, with series before it and further quantiles such as p98 after it if wanted"

// ReadForecasts reads a table of issued_at, timestamp, p50 and further quantiles, in any order and
// with an optional series. Of o, it uses the encoding, the zone, the date order and the decimal mark.
// A forecast below 0 counts as 0, and a row with no values as no forecast.
func ReadForecasts(r io.Reader, o Options) (Forecasts, error) {
	text, err := readText(r, o.Encoding)
	if err != nil {
		return Forecasts{}, err
	}
	l, err := findForecastLayout(text)
	if err != nil {
		return Forecasts{}, err
	}
	o, zoneNote, err := l.followHeader(o)
	if err != nil {
		return Forecasts{}, err
	}
	for {
		f := &forecastReader{forecastLayout: l, builders: map[string]*vintage.Builder{}, tracks: make([]track, len(l.values))}
		f.collection = newCollection(o, "line")
		f.times.serial = l.serial
		switch err := eachRow(text, l.offset, l.separator, f.readRow); {
		case err == nil:
			return f.finish(zoneNote)
		case !errors.Is(err, errReread):
			return Forecasts{}, err
		}
		o = f.settled(o)
	}
}

// A forecastLayout is a table whose values are quantiles, the lowest first.
type forecastLayout struct {
	shape
	issued, series int
	quantiles      []float64
}

var (
	issuedName   = regexp.MustCompile(`^issued[ _-]?at\b`)
	quantileName = regexp.MustCompile(`^p(\d\d?(?:[.,]\d+)?)$`)
)

// findForecastLayout takes for the header the row, under any separator, that names most of the columns.
func findForecastLayout(text []byte) (forecastLayout, error) {
	var best forecastLayout
	var line, known int
	for _, separator := range separators {
		rows, ends := head(text, separator)
		for i, row := range rows {
			if l := forecastColumns(row); 3-len(l.missing()) > known {
				l.separator, l.offset = separator, ends[i]
				if i+1 < len(rows) {
					l.firstTime = cellAt(rows[i+1], l.time)
				}
				l.serial = slices.ContainsFunc(rows[i+1:], func(row []string) bool { return isSerialDay(cellAt(row, l.time)) })
				best, line, known = l, lineAt(text, ends[i]-1), 3-len(l.missing())
			}
		}
	}
	switch {
	case known == 0 && isBinary(text):
		return best, errNotText
	case known == 0:
		return best, errors.New("line 1: the file has no header that names its columns; " + forecastsForm)
	case known < 3:
		return best, fmt.Errorf("line %d: the column %s is missing; %s", line, strings.Join(best.missing(), " and the column "), forecastsForm)
	case len(slices.Compact(slices.Clone(best.quantiles))) < len(best.quantiles):
		return best, fmt.Errorf("line %d: two columns are for one quantile; remove one", line)
	}
	return best, nil
}

func forecastColumns(header []string) forecastLayout {
	l := forecastLayout{shape: shape{columns: columns{header: header, width: len(header), time: -1, clock: -1}}, issued: -1, series: -1}
	quantiles := map[int]float64{}
	for i, cell := range header {
		if len(cell) > 60 {
			continue
		}
		switch name := strings.ToLower(fold(cell)); {
		case issuedName.MatchString(name) && l.issued < 0:
			l.issued = i
		case timeName.MatchString(name) && l.time < 0:
			l.time = i
		case name == "series" && l.series < 0:
			l.series = i
		case quantileName.MatchString(name) && strings.Trim(name, "p0.,") != "":
			quantiles[i], _ = strconv.ParseFloat(strings.Replace(name[1:], ",", ".", 1)+"e-2", 64) // 99.9 / 100 is not 0.999
		case name != "":
			l.spare = append(l.spare, i)
		}
	}
	l.values = slices.SortedFunc(maps.Keys(quantiles), func(a, b int) int { return cmp.Compare(quantiles[a], quantiles[b]) })
	for _, i := range l.values {
		l.quantiles = append(l.quantiles, quantiles[i])
	}
	return l
}

func (l *forecastLayout) missing() (names []string) {
	for name, absent := range map[string]bool{"issued_at": l.issued < 0, "timestamp": l.time < 0, "p50": !slices.Contains(l.quantiles, 0.5)} {
		if absent {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// A forecastReader reads the rows of a table of forecasts. Its collection only reads cells.
type forecastReader struct {
	forecastLayout
	*collection
	builders   map[string]*vintage.Builder
	tracks     []track // hold the unit of each quantile
	row        []float64
	cell, name string // of the series of the last row
	footer     error  // why a row was no forecast, which is a fault if one follows it
	crossed    error  // waits for the end, since a later row may show that the decimal mark is another
}

func (f *forecastReader) readRow(line int, row []string, _ []byte) error {
	issuedCell, atCell := cellAt(row, f.issued), cellAt(row, f.time)
	switch {
	case isBlank(row), strings.HasPrefix(row[0], "#") && !startsWithDigit(atCell), strings.HasPrefix(row[0], "```"):
		return nil
	case atCell == f.header[f.time] && letters(strings.Join(row, "")) == letters(strings.Join(f.header, "")):
		return nil // each run of a model may append its own header
	case !startsWithDigit(atCell) && !isDate(atCell) && !startsWithDigit(issuedCell) && !isDate(issuedCell):
		f.footer = cmp.Or(f.footer, f.cellError(line, atCell, errNoTime))
		return nil
	case f.footer != nil:
		return f.footer
	case len(row) > f.width && !isBlank(row[f.width:]):
		return errTooWide(line, len(row), f.width, f.separator)
	}
	issued, err := f.instant(line, issuedCell)
	if err != nil {
		return err
	}
	at, err := f.instant(line, atCell)
	if err != nil {
		return err
	}
	if given, err := f.readQuantiles(line, row); err != nil || !given {
		return err
	}
	if cell := cellAt(row, f.series); cell != f.cell {
		f.cell, f.name = cell, cleanLabels([]string{Unescape(cell)})[0]
	}
	name := f.name
	if f.builders[name] == nil {
		if len(f.builders) == MaxSeries {
			return f.errorAt(line, errTooManySeries)
		}
		f.builders[name] = vintage.NewBuilder(f.quantiles...)
	}
	f.builders[name].Add(vintage.Row{Issued: issued, At: at, Values: f.row, Line: line})
	return nil
}

func (f *forecastReader) instant(line int, cell string) (time.Time, error) {
	s, err := f.times.read(line, cell)
	if err != nil {
		return time.Time{}, f.cellError(line, cell, err)
	}
	if !s.wall {
		return time.Unix(0, s.at), nil
	}
	f.assumedUTC = f.zoneUnknown
	first, last, ok := f.zone.instants(s.at)
	if !ok || first != last {
		return time.Time{}, f.cellError(line, cell, fmt.Errorf("was skipped or repeated by the clocks in %s; write times with their zone, as in 2026-03-04T15:00:00Z", f.zone.loc))
	}
	return time.Unix(0, first), nil
}

// readQuantiles leaves the values of a row in f.row, and reports whether it has any.
func (f *forecastReader) readQuantiles(line int, row []string) (given bool, err error) {
	if f.samples += len(f.values); f.samples > MaxSamples {
		return false, f.errorAt(line, errTooManySamples)
	}
	f.row = f.row[:0]
	for n, i := range f.values {
		v, err := f.value(&f.tracks[n], line, cellAt(row, i))
		if err != nil {
			return false, f.cellError(line, cellAt(row, i), err)
		}
		f.row, given = append(f.row, max(0, v)), given || !math.IsNaN(v)
	}
	for n, i := range f.values {
		switch {
		case given && !(f.row[n] <= vintage.MaxValue), f.infinite > 0:
			return false, fmt.Errorf("line %d: a quantile is empty or infinite; give each of %s a number, or leave the row out", line, quoted(pick(f.header, f.values)))
		case n > 0 && f.row[n] < f.row[n-1] && f.crossed == nil:
			lower := f.values[n-1]
			f.crossed = fmt.Errorf("line %d: the quantiles cross: %s is %s, below the %s of %s; sort the quantiles of each row",
				line, f.header[i], cellAt(row, i), f.header[lower], cellAt(row, lower))
		}
	}
	return given, nil
}

func (f *forecastReader) finish(zoneNote string) (Forecasts, error) {
	markNote, err := f.numbers.finish(f.separator, f.times.local)
	if err := cmp.Or(f.times.finish(), err, f.crossed); err != nil {
		return Forecasts{}, err
	}
	if len(f.builders) == 0 {
		return Forecasts{}, cmp.Or(f.footer, errors.New("the file has a header and no forecasts"))
	}
	if len(f.spare) > 0 {
		f.notef("left out the columns %s", quoted(pick(f.header, f.spare)))
	}
	if f.footer != nil {
		f.notef("left out the text below the table")
	}
	if f.assumedUTC {
		f.notef("the times name no zone and were read as UTC")
	}
	all := Forecasts{Series: map[string]*vintage.Table{}, Notes: slices.DeleteFunc(append(f.notes, zoneNote, markNote), func(s string) bool { return s == "" })}
	for _, name := range slices.Sorted(maps.Keys(f.builders)) {
		if all.Series[name], err = f.builders[name].Table(); err != nil {
			return Forecasts{}, err
		}
	}
	return all, nil
}
