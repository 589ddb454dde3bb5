package file

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const (
	headRows   = 200 // the rows from which the shape of a table is judged
	headBytes  = 4 << 20
	maxColumns = MaxSeries + 100
	separators = "\t;,| " // in the order in which they are tried
)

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

// lineAt returns the number of the line that holds the byte at offset.
func lineAt(text []byte, offset int64) int {
	return 1 + bytes.Count(text[:min(offset, int64(len(text)))], []byte("\n"))
}

func isBinary(text []byte) bool { return bytes.IndexByte(text[:min(len(text), 1024)], 0) >= 0 }

var errNotText = errors.New("the file is not text; unpack an archive, save a workbook as CSV, or name the character set with --encoding")

// A shape is where a table starts and how it is laid out.
type shape struct {
	columns
	separator rune
	offset    int64  // of the first byte behind the titles and the header
	result    string // the Flux result that the annotations name
	firstTime string // as the first row of samples spells it
}

// findShape looks for the separator under which the text has a column of times beside numbers.
func findShape(text []byte, o Options) (shape, error) {
	var misfit error
	for _, separator := range separators {
		rows, ends := head(text, separator)
		first, column, ok := firstDataRow(rows)
		if !ok {
			continue
		}
		if len(rows[first]) > maxColumns {
			return shape{}, fmt.Errorf("line %d: %w", lineAt(text, ends[first]-1), errTooManySeries)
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
		var err error
		if s.columns, err = findColumns(header, rows[first:], column, o); err == nil && len(s.values) > 0 {
			s.firstTime = s.timeIn(rows[first])
			s.tellApart(rows[:first])
			return s, nil
		} else if err == nil && len(s.spare) > 0 && header != nil {
			err = fmt.Errorf("no column holds load for certain, though one of %s may; name it with --value-column", quoted(pick(header, s.spare)))
		}
		misfit = cmp.Or(misfit, err)
	}
	if misfit != nil {
		return shape{}, misfit
	}
	if isBinary(text) {
		return shape{}, errNotText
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
