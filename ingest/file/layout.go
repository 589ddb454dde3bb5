package file

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	headRows   = 200 // the rows from which the shape of a table is judged
	headBytes  = 4 << 20
	maxColumns = MaxSeries + 100
)

// What the names of columns say, in lower case.
var (
	timeName  = regexp.MustCompile(`^@?(_?time|time ?_?stamps?|date|date[ _/]?time|ds|ts|t|epoch|unix|unix_?time)([ _]?[(\[].*[)\]]|[ _](utc|gmt|local|s|ms|us|ns))?$`)
	valueName = regexp.MustCompile(`^_?value$`)
	labelName = regexp.MustCompile(`^(series|name|metric|labels?|tags|_measurement|_field|workload|service|app|job|host|hostname|instance|pod|namespace|region)$`)
	codeName  = regexp.MustCompile(`^(code|status|status_code|id|shard|partition|port)$`) // labels that look like numbers
	fluxName  = regexp.MustCompile(`^(table|_start|_stop)$`)
)

// columns says what each column of a table is for. A column that is absent is -1.
type columns struct {
	header      []string // nil if there is none
	width       int
	time, clock int   // clock holds the time of day, where time has only the date
	values      []int // each gives a series for each set of labels
	labels      []int // they name the series
	spare       []int // they name the series too, but only if its rows collide without them
	start, stop int   // the range of a Flux query
	utc         bool  // the header says so
	serial      bool  // the times are a spreadsheet's day numbers
}

func newCSVReader(text []byte, separator rune) *csv.Reader {
	r := csv.NewReader(bytes.NewReader(text))
	r.Comma, r.FieldsPerRecord, r.LazyQuotes = separator, -1, true
	r.TrimLeadingSpace = separator != '\t' // it would swallow an empty cell
	return r
}

func trimCells(row []string) []string {
	for i, cell := range row {
		row[i] = strings.TrimSpace(cell)
	}
	return row
}

func cellAt(row []string, i int) string {
	if i < 0 || i >= len(row) {
		return ""
	}
	return row[i]
}

func startsWithDigit(cell string) bool { return cell != "" && isDigit(cell[0]) }

// head returns the first rows of text, and the offset at which each ends.
func head(text []byte, separator rune) (rows [][]string, ends []int64) {
	r := newCSVReader(text[:min(len(text), headBytes)], separator)
	for len(rows) < headRows {
		row, err := r.Read()
		if err != nil {
			break
		}
		rows, ends = append(rows, trimCells(row)), append(ends, r.InputOffset())
	}
	return rows, ends
}

// A shape is where a table starts and how it is laid out.
type shape struct {
	columns
	separator rune
	offset    int64  // of the first byte behind the titles and the header
	result    string // the Flux result that the annotations name
}

// findShape looks for the separator under which the text has a column of times beside numbers.
func findShape(text []byte) (shape, error) {
	for _, separator := range "\t;,| " {
		rows, ends := head(text, separator)
		first, column, ok := firstDataRow(rows)
		if !ok {
			continue
		}
		if len(rows[first]) > maxColumns {
			line := 1 + bytes.Count(text[:ends[first]-1], []byte("\n"))
			return shape{}, fmt.Errorf("line %d: %w", line, errTooManySeries)
		}
		s := shape{separator: separator}
		var header []string
		if i := headerRow(rows[:first], column, len(rows[first])); i >= 0 {
			header = rows[i]
		}
		if separator == ' ' && header != nil && len(header) != len(rows[first]) {
			continue // the spaces are inside the cells
		}
		if first > 0 {
			s.offset = ends[first-1]
		}
		for _, row := range rows[:first] {
			if row[0] == "#default" {
				s.result = cellAt(row, 1)
			}
		}
		if s.columns = findColumns(header, rows[first:], column); len(s.values) > 0 {
			return s, nil
		}
	}
	if bytes.IndexByte(text[:min(len(text), 1024)], 0) >= 0 {
		return shape{}, errors.New("the file is not text; unpack an archive, save a workbook as CSV, or name the character set with --encoding")
	}
	if !bytes.ContainsRune(bytes.TrimSpace(text), '\n') {
		return shape{}, errors.New("the file has one line and no samples; check the query and its range")
	}
	return shape{}, fmt.Errorf("no row of the first %d has a time and a number; the plain form is the header timestamp,value over rows like 2026-03-04T15:00:00Z,120", headRows)
}

// firstDataRow finds the first row of samples, and its column of times.
func firstDataRow(rows [][]string) (row, column int, ok bool) {
	var named []int
	for i, cells := range rows {
		if column, ok = timeCell(cells, named); ok {
			// Rows with a broken time or no value are data too, and get their own message.
			for i > 0 && len(rows[i-1]) == len(cells) && startsWithDigit(rows[i-1][column]) {
				i--
			}
			return i, column, true
		}
		if names := timeColumns(cells); len(names) > 0 && !slices.ContainsFunc(cells[:min(len(cells), 4)], isDate) {
			named = names
		}
	}
	return 0, 0, false
}

// timeColumns lists the cells of row that are names for a time.
func timeColumns(row []string) (found []int) {
	for i, cell := range row {
		if len(cell) < 40 && timeName.MatchString(strings.ToLower(cell)) {
			found = append(found, i)
		}
	}
	return found
}

// timeCell finds the time in a row of samples. Under a header that names it any number will do;
// elsewhere it takes a date or a recent Unix time, with a number beside it.
func timeCell(row []string, named []int) (int, bool) {
	if len(row) < 2 {
		return 0, false
	}
	for _, i := range named {
		if cell := cellAt(row, i); isDate(cell) || isEpoch(cell) {
			return i, true
		}
	}
	if strings.HasPrefix(row[0], "#") || len(timeColumns(row)) > 0 {
		return 0, false
	}
	isRecent := func(cell string) bool {
		n, ok := parseNumber(cell, Point)
		return ok && n >= 1e8
	}
	near := row[:min(len(row), 8)]
	i := slices.IndexFunc(near, isDate)
	if i < 0 {
		i = slices.IndexFunc(near, isRecent)
	}
	return i, i >= 0 && (slices.ContainsFunc(row[i+1:], isNumber) || slices.ContainsFunc(row[:i], isNumber))
}

// headerRow picks the row that names the columns, from those above the data, or returns -1.
func headerRow(above [][]string, timeColumn, width int) int {
	for i, row := range slices.Backward(above) {
		if len(row) > 1 && slices.Contains(timeColumns(row), timeColumn) {
			return i
		}
	}
	for i, row := range slices.Backward(above) {
		if len(row) >= width && (cellAt(row, timeColumn) != "" || timeColumn == 0) && slices.ContainsFunc(row[1:], func(cell string) bool { return !isMissing(cell) }) {
			return i
		}
	}
	return -1
}

var clockCell = regexp.MustCompile(`^\d{1,2}:\d\d`)

// findColumns gives each column its role, from its name and from the rows below it.
func findColumns(header []string, rows [][]string, timeColumn int) columns {
	c := columns{header: header, width: len(header), time: timeColumn, clock: -1}
	if header == nil {
		c.width = len(rows[0])
	}
	names := make([]string, c.width)
	for i := range header {
		names[i] = strings.ToLower(header[i])
	}
	c.start, c.stop = slices.Index(names, "_start"), slices.Index(names, "_stop")
	c.utc = strings.Contains(cellAt(names, timeColumn), "utc") || strings.Contains(cellAt(names, timeColumn), "gmt")
	if !strings.Contains(cellAt(rows[0], timeColumn), ":") {
		c.clock = slices.IndexFunc(rows[0], clockCell.MatchString)
	}
	rows = slices.DeleteFunc(slices.Clone(rows), func(row []string) bool {
		return !startsWithDigit(cellAt(row, timeColumn)) && !isDate(cellAt(row, timeColumn))
	})
	c.serial = slices.ContainsFunc(rows, func(row []string) bool { return isSerialDay(row[timeColumn]) })

	flux := slices.Contains(names, "result") && slices.Contains(names, "table")
	value := slices.IndexFunc(names, valueName.MatchString)
	if slices.ContainsFunc(names[value+1:], valueName.MatchString) {
		value = -1 // Grafana gives several queries the same name
	}
	plain := value >= 0 && slices.Contains(names, "series")
	for i, name := range names {
		numbers, dates, words := countKinds(rows, i)
		switch {
		case i == c.time, i == c.clock, flux && fluxName.MatchString(name), i != value && dates > numbers+words:
		case name == "" && (numbers+words == 0 || header != nil && i < c.time): // padding, or row numbers
		case i == value:
			c.values = append(c.values, i)
		case name == "series", flux && (name == "result" || value >= 0):
			c.labels = append(c.labels, i)
		case plain:
			c.spare = append(c.spare, i)
		case labelName.MatchString(name) && (words > numbers || value >= 0 || name == "tags"), header == nil && i < c.time && (words > 0 || i == 0 && c.width == 3):
			c.labels = append(c.labels, i)
		case words > numbers, value >= 0, codeName.MatchString(name) && c.width > 2:
			c.spare = append(c.spare, i)
		default:
			c.values = append(c.values, i)
		}
	}
	return c
}

// isSerialDay reports whether cell is a spreadsheet's count of days, from 1995 to 2064, with a time of day.
func isSerialDay(cell string) bool {
	cell = strings.Replace(cell, ",", ".", 1)
	days, err := strconv.ParseFloat(cell, 64)
	return err == nil && days > 35_000 && days < 60_000 && days != float64(int(days))
}

func countKinds(rows [][]string, column int) (numbers, dates, words int) {
	const enough = 20
	for _, row := range rows {
		switch cell := cellAt(row, column); {
		case numbers+dates+words == enough:
			return numbers, dates, words
		case isMissing(cell):
		case isNumber(cell), isInfinite(cell):
			numbers++
		case isDate(cell):
			dates++
		default:
			words++
		}
	}
	return numbers, dates, words
}
