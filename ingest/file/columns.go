package file

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// What the names of columns say, in lower case.
var (
	timeName  = regexp.MustCompile(`^@?(_?time|time ?_?stamps?|date|date[ _/]?time|clock|ds|ts|t|epoch|unix|unix_?time)([ _]?[(\[].*[)\]]|[ _](utc|gmt|local|s|ms|us|ns))?$`)
	valueName = regexp.MustCompile(`^_?value$`)
	labelName = regexp.MustCompile(`^(series|name|metric|labels?|tags|_measurement|_field|workload|service|app|job|host|hostname|instance|pod|namespace|region)$`)
	codeName  = regexp.MustCompile(`^(code|status|status_code|(.*[_ .])?id|shard|partition|port|label|flag|anomaly|is_.*)$`) // numbers that measure nothing
	fluxName  = regexp.MustCompile(`^(table|_start|_stop)$`)
	clockCell = regexp.MustCompile(`^\d{1,2}:\d\d`)
)

// columns says what each column of a table is for. A column that is absent is -1.
type columns struct {
	header      []string // nil if there is none
	titles      []string // of the values, where the header does not tell them apart
	width       int
	time, clock int         // clock holds the time of day, where time has only the date
	values      []int       // each gives a series for each set of labels
	labels      []int       // they name the series
	spare       []int       // they are left out, with a note
	candidates  []candidate // values and spare columns that all the rows may show to be labels
	start, stop int         // the range of a Flux query
	serial      bool        // the times are a spreadsheet's day numbers
}

// findColumns gives each column its role: the one that o names, or else the one that its name and
// the first rows suggest.
func findColumns(header []string, rows [][]string, timeColumn int, o Options) (columns, error) {
	c := columns{header: header, width: len(header), time: timeColumn, clock: -1}
	if header == nil {
		c.width = len(rows[0])
	}
	names := make([]string, c.width)
	for i := range header {
		names[i] = strings.ToLower(header[i])
	}
	if o.TimeColumn != "" {
		named, err := c.lookUp("--time-column", []string{o.TimeColumn})
		if err != nil {
			return c, err
		}
		c.time = named[0]
	} else if name := cellAt(names, c.time); codeName.MatchString(name) && !isDate(cellAt(rows[0], c.time)) {
		return c, fmt.Errorf("%.80q holds numbers like Unix times, but is not named like a time; name the column of times with --time-column", header[c.time])
	}
	c.start, c.stop = slices.Index(names, "_start"), slices.Index(names, "_stop")
	if !strings.Contains(cellAt(rows[0], c.time), ":") {
		c.clock = slices.IndexFunc(rows[0], clockCell.MatchString)
	}
	rows = slices.DeleteFunc(slices.Clone(rows), func(row []string) bool {
		return !startsWithDigit(cellAt(row, c.time)) && !isDate(cellAt(row, c.time))
	})
	c.serial = slices.ContainsFunc(rows, func(row []string) bool { return isSerialDay(row[c.time]) })
	c.guess(names, rows)
	return c, c.obey(o)
}

func (c *columns) guess(names []string, rows [][]string) {
	flux := slices.Contains(names, "result") && slices.Contains(names, "table")
	value := slices.IndexFunc(names, valueName.MatchString)
	if slices.ContainsFunc(names[value+1:], valueName.MatchString) {
		value = -1 // Grafana gives several queries the same name
	}
	plain := value >= 0 && slices.Contains(names, "series")
	for i, name := range names {
		numbers, dates, words := countKinds(rows, i)
		text := words > numbers
		switch {
		case i == c.time, i == c.clock, flux && (fluxName.MatchString(name) || i != value && dates > numbers+words):
		case name == "" && (numbers+words == 0 || c.header != nil && i < c.time): // padding, or row numbers
		case i == value:
			c.values = append(c.values, i)
		case name == "series", flux && (name == "result" || value >= 0):
			c.labels = append(c.labels, i)
		case plain, dates > numbers+words:
			c.spare = append(c.spare, i)
		case labelName.MatchString(name) && name != "label" && (text || value >= 0 && numbers == 0 || name == "tags"),
			c.header == nil && i < c.time && (words > 0 || i == 0 && c.width == 3 && !countsRows(integers(rows, i))):
			c.labels = append(c.labels, i)
		case text && name == "label": // data sets put their flags under this name
			c.spare, c.candidates = append(c.spare, i), append(c.candidates, candidate{column: i, kind: named})
		case text:
			c.spare, c.candidates = append(c.spare, i), append(c.candidates, candidate{column: i, kind: wordy})
		default:
			c.guessNumbers(i, name, integers(rows, i), value >= 0)
		}
	}
}

// guessNumbers places column i, which holds numbers. Whole holds its first ones, if they are all integers.
func (c *columns) guessNumbers(i int, name string, whole []int64, valueIsNamed bool) {
	// Words such as android end like itemid, so the numbers must bear that name out.
	id := strings.HasSuffix(name, "id") && len(whole) > 1 && (valueIsNamed || whole[0] != 0 && slices.IsSorted(whole))
	code := c.width > 2 && (id || codeName.MatchString(name)) || valueIsNamed && labelName.MatchString(name)
	if code || valueIsNamed || c.width > 2 && countsRows(whole) {
		c.spare = append(c.spare, i)
	} else {
		c.values = append(c.values, i)
	}
	if code {
		c.candidates = append(c.candidates, candidate{column: i, kind: coded})
	} else if len(whole) > 0 && c.width > 2 {
		c.candidates = append(c.candidates, candidate{column: i, kind: numeric})
	}
}

// obey replaces the guesses by the roles that o names.
func (c *columns) obey(o Options) error {
	values, err := c.lookUp("--value-column", o.ValueColumns)
	if err != nil {
		return err
	}
	labels, err := c.lookUp("--label-column", slices.DeleteFunc(slices.Clone(o.LabelColumns), func(name string) bool { return name == NoColumn }))
	if err != nil {
		return err
	}
	given := slices.Concat(values, labels, []int{c.time})
	if len(slices.Compact(slices.Sorted(slices.Values(given)))) < len(given) {
		return fmt.Errorf("a column is named twice, or is the column of times, %.80q; give each column one role", cellAt(c.header, c.time))
	}
	c.take(given)
	if len(values) > 0 {
		c.values, c.spare = values, append(c.spare, c.values...)
	}
	if len(o.LabelColumns) > 0 {
		c.labels, c.spare, c.candidates = labels, append(c.spare, c.labels...), nil
	}
	return nil
}

// take removes the given columns from the roles that they have.
func (c *columns) take(given []int) {
	for _, role := range []*[]int{&c.values, &c.labels, &c.spare} {
		*role = slices.DeleteFunc(*role, func(i int) bool { return slices.Contains(given, i) })
	}
	c.candidates = slices.DeleteFunc(c.candidates, func(k candidate) bool { return slices.Contains(given, k.column) })
}

// lookUp finds the columns that a flag gives by name, or by number from 1.
func (c *columns) lookUp(flag string, names []string) (found []int, err error) {
	for _, name := range names {
		i := slices.IndexFunc(c.header, func(cell string) bool { return strings.EqualFold(fold(cell), fold(name)) })
		if n, err := strconv.Atoi(name); i < 0 && err == nil && n <= c.width {
			i = n - 1
		}
		if i < 0 {
			return nil, fmt.Errorf("%s: no column is named %.80q; give a number from 1 to %d, or a name in the header: %s", flag, name, c.width, cmp.Or(quoted(c.header), "there is none"))
		}
		found = append(found, i)
	}
	return found, nil
}

// timeIn returns the text of a row's time.
func (c *columns) timeIn(row []string) string {
	cell := cellAt(row, c.time)
	if c.clock >= 0 && cell != "" {
		return cell + " " + cellAt(row, c.clock)
	}
	return cell
}

// integers returns the cells of a column that are not empty, or nil if one of them is no integer.
func integers(rows [][]string, column int) (all []int64) {
	for _, row := range rows {
		if cell := cellAt(row, column); cell != "" {
			n, ok := parseNumber(cell, Point)
			if !ok || n != float64(int64(n)) {
				return nil
			}
			all = append(all, int64(n))
		}
	}
	return all
}

// countsRows reports whether numbers rise by one, for longer than load would by chance.
func countsRows(numbers []int64) bool {
	const enough = 12
	for i, n := range numbers {
		if n != numbers[0]+int64(i) {
			return false
		}
	}
	return len(numbers) >= enough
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
