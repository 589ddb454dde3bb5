package file

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A tableReader reads the rows of a table into a collection.
type tableReader struct {
	shape
	*collection
	options    Options
	groups     map[string][]*track // by the cells that name them; a track for each column of values
	key        []byte
	lastCell   string // long tables give one time to many rows
	lastStamp  stamp
	footer     error // why a row was no sample, which is a fault if a sample follows it
	footerLine int
}

func readCSV(text []byte, o Options) (*collection, error) {
	s, err := findShape(text, o)
	if err != nil {
		return nil, err
	}
	o, note, err := s.followHeader(o)
	if err != nil {
		return nil, err
	}
	if err := s.settleLabels(text, o); err != nil {
		return nil, err
	}
	// At most two assumptions can fail: the date order and the decimal mark.
	for {
		r := &tableReader{shape: s, collection: newCollection(o, "line"), options: o, groups: map[string][]*track{}}
		r.times.serial = s.serial
		if note != "" {
			r.notef("%s", note)
		}
		switch err := eachRow(text, s.offset, s.separator, r.readRow); {
		case err == nil:
			return r.collection, r.finish()
		case !errors.Is(err, errReread):
			return nil, err
		}
		o = r.settled(o)
	}
}

// settled returns o with what the rows so far have shown.
func (c *collection) settled(o Options) Options {
	if c.times.order.settled {
		o.DateOrder = c.times.order.value
	}
	if c.numbers.mark.settled {
		o.Decimal = c.numbers.mark.value
	}
	return o
}

func errTooWide(line, cells, width int, separator rune) error {
	return fmt.Errorf("line %d: %d cells, where the table has %d columns; put quotes around a cell that holds %q", line, cells, width, separator)
}

// eachRow gives read each row of text from offset on, with its line and the text that starts with it.
func eachRow(text []byte, offset int64, separator rune, read func(line int, row []string, rest []byte) error) error {
	above := lineAt(text, offset) - 1
	body := text[offset:]
	rows := newCSVReader(body, separator)
	rows.ReuseRecord = true
	for {
		start := rows.InputOffset()
		row, err := rows.Read()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		line, _ := rows.FieldPos(0)
		line += above
		if raw := body[start:rows.InputOffset()]; bytes.Count(raw, []byte{'"'})%2 == 1 && bytes.Contains(bytes.TrimSpace(raw), []byte{'\n'}) {
			return fmt.Errorf("line %d: a quote is opened and not closed; close or remove it", line)
		}
		if err := read(line, trimCells(row), body[start:]); err != nil {
			return err
		}
	}
}

// readRow takes one row, which is the first of rest.
func (r *tableReader) readRow(line int, row []string, rest []byte) error {
	cell := r.timeIn(row)
	if cell != r.lastCell || cell == "" {
		at, err := r.times.read(line, cell)
		if errors.Is(err, errNoTime) {
			return r.readOther(line, row, cell, rest)
		} else if err != nil {
			return r.cellError(line, cell, err)
		}
		r.lastCell, r.lastStamp = cell, at
	}
	if r.footer != nil {
		return r.footer
	}
	if len(row) > r.width && !isBlank(row[r.width:]) {
		return errTooWide(line, len(row), r.width, r.separator)
	}
	g, err := r.group(line, row)
	if err != nil {
		return err
	}
	for i, t := range g {
		if err := r.add(t, line, r.lastStamp, cellAt(row, r.values[i])); err != nil {
			return err
		}
	}
	return nil
}

// readOther takes a row with no time: padding, a comment, a further header, or a footer.
func (r *tableReader) readOther(line int, row []string, timeCell string, rest []byte) error {
	whole := strings.Join(row, string(r.separator))
	switch {
	case row[0] == "#default":
		r.result = cellAt(row, 1)
	case isBlank(row), strings.HasPrefix(row[0], "#"), strings.HasPrefix(row[0], "```"), strings.HasPrefix(whole, "sep="):
	case r.header != nil && letters(whole) == letters(strings.Join(r.header, "")):
		clear(r.groups) // the Flux result may be another
		r.footer = nil
	case cellAt(row, 1) == "error" && cellAt(row, 2) == "reference":
		return fmt.Errorf("line %d: InfluxDB reports an error here, so the export is incomplete; run the query again", line)
	case len(timeColumns(row)) > 0 && len(row) > 1 && !slices.ContainsFunc(row, isDate):
		return r.nextTable(line, rest)
	case startsWithDigit(timeCell) && len(row) > 1:
		return r.cellError(line, timeCell, errNoTime)
	case r.footer == nil:
		r.footer = r.cellError(line, timeCell, errNoTime)
		r.footerLine = line
	}
	return nil
}

// nextTable takes up the columns of the table that starts at rest, as Flux writes one for each schema.
func (r *tableReader) nextTable(line int, rest []byte) error {
	rows, _ := head(rest, r.separator)
	next, err := findColumns(rows[0], append(rows[1:], nil), timeColumns(rows[0])[0], r.options)
	if err != nil {
		return r.errorAt(line, err)
	}
	// What told the series apart above does so here too.
	var labels []int
	for _, k := range next.candidates {
		if slices.Contains(pick(r.header, r.labels), next.header[k.column]) {
			labels = append(labels, k.column)
		}
	}
	next.take(labels)
	next.labels = append(next.labels, labels...)
	r.columns, r.footer = next, nil
	clear(r.groups)
	return nil
}

// group returns the series that row belongs to.
func (r *tableReader) group(line int, row []string) ([]*track, error) {
	r.key = r.key[:0]
	for _, i := range r.labels {
		r.key = append(append(r.key, cellAt(row, i)...), 0)
	}
	if g, ok := r.groups[string(r.key)]; ok {
		return g, nil
	}
	if len(r.values) == 0 {
		return nil, fmt.Errorf("line %d: this table has no column of numbers; remove it", line)
	}
	var labels []string
	for _, i := range r.labels {
		labels = append(labels, r.label(row, i))
	}
	var g []*track
	uses := map[string]int{}
	for n, i := range r.values {
		column := r.columnName(n, i)
		if uses[column]++; uses[column] > 1 {
			column += fmt.Sprintf(" (%d)", uses[column])
		}
		t, err := r.track(line, append(labels, column))
		if err != nil {
			return nil, err
		}
		start, startErr := r.times.read(line, cellAt(row, r.start))
		stop, stopErr := r.times.read(line, cellAt(row, r.stop))
		if startErr == nil && stopErr == nil {
			t.queryStart, t.queryStop = start.at, stop.at
		}
		g = append(g, t)
	}
	r.groups[string(r.key)] = g
	return g, nil
}

var tagKey = regexp.MustCompile(`(^|,)[^,=]+=`)

func (r *tableReader) label(row []string, i int) string {
	switch name, cell := strings.ToLower(cellAt(r.header, i)), cellAt(row, i); {
	case name == "result" && cell == "":
		return strings.TrimPrefix(r.result, "_result")
	case name == "tags":
		return tagKey.ReplaceAllString(cell, " ")
	default:
		return Unescape(cell)
	}
}

// columnName names the nth column of values, which is column i. A lone "value" adds nothing to a name.
func (r *tableReader) columnName(n, i int) string {
	name := Unescape(cmp.Or(cellAt(r.titles, i), cellAt(r.header, i)))
	switch {
	case len(r.values) == 1 && valueName.MatchString(strings.ToLower(name)):
		return ""
	case len(r.values) > 1 && name == "":
		return defaultName + strconv.Itoa(n+1)
	}
	return name
}

func (r *tableReader) finish() error {
	if err := r.times.finish(); err != nil {
		return err
	}
	note, err := r.numbers.finish(r.separator, r.times.local)
	if note != "" {
		r.notef("%s", note)
	}
	if len(r.spare) > 0 && r.header != nil {
		r.notef("left out the columns %s; to use one, give --value-column or --label-column", quoted(pick(r.header, r.spare)))
	}
	if r.footer != nil {
		r.notef("left out the text below the table, from line %d", r.footerLine)
	}
	return err
}

func pick(row []string, columns []int) []string {
	cells := make([]string, len(columns))
	for n, i := range columns {
		cells[n] = cellAt(row, i)
	}
	return cells
}

// isBlank also holds for a rule such as |---|---|.
func isBlank(cells []string) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return strings.Trim(cell, "-=:\x1a\x00") != "" })
}

// letters reduces a header to what stays the same under other separators and quotes.
func letters(s string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune(separators+"\"\ufeff", r) {
			return -1
		}
		return r
	}, strings.ToLower(s))
}
