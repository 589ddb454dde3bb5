// Package file reads load history from the files that people export: tables from Grafana,
// InfluxDB, Chronograf, CloudWatch and spreadsheets, and the JSON replies of those systems, of
// Prometheus, Datadog and Azure Monitor.
//
// Its errors name the line at fault and, where a file can be read in two ways, the flag of the
// floorcast command that sets the [Options] field which settles it.
package file

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/floorcast/floorcast/forecast/series"
)

// A file past one of these limits is refused.
const (
	MaxBytes   = 512 << 20
	MaxSeries  = 20_000
	MaxSteps   = 10_000_000           // from the first to the last sample of one series
	MaxSamples = 50_000_000           // in all series together, gaps included
	MaxGap     = 360 * 24 * time.Hour // between neighbouring rows of one series
)

// A DateOrder says how to read a date such as 03/04/2026.
type DateOrder string

// The orders of day, month and year.
const (
	DayFirst   DateOrder = "dmy"
	MonthFirst DateOrder = "mdy"
	YearFirst  DateOrder = "ymd"
)

// A Decimal is the mark that starts a number's fraction. The other mark groups thousands.
type Decimal string

// The decimal marks.
const (
	Point Decimal = "point"
	Comma Decimal = "comma"
)

// Repeats says what to make of different values for one series and time.
type Repeats string

// The ways to merge repeats.
const (
	Mean Repeats = "mean"
	Sum  Repeats = "sum"
	Last Repeats = "last"
)

// Options settle what a file leaves open. With an empty DateOrder, Decimal or Repeats, the file
// must settle the matter itself.
type Options struct {
	JSON      bool              // the file must be JSON; otherwise its first characters tell
	Encoding  encoding.Encoding // of a file with no byte-order mark; nil is UTF-8
	Location  *time.Location    // of times that name no zone; nil is UTC, with a note
	DateOrder DateOrder
	Decimal   Decimal
	Repeats   Repeats

	// The columns of a table, each by its name or by its number from 1. What is left empty is found
	// from the header and the rows.
	TimeColumn   string
	ValueColumns []string
	LabelColumns []string // they tell the series apart; see [NoColumn]
}

// NoColumn as the one label column says that no column tells series apart.
const NoColumn = "none"

// Named is one series of a file. It starts and ends with a measured sample.
type Named struct {
	Name string
	series.Series
}

// A Table is what a file holds: its series in order of appearance, and remarks on the reading.
type Table struct {
	Series []Named
	Notes  []string
}

var (
	codeFence = regexp.MustCompile("^```\\w*")
	jsonStart = regexp.MustCompile(`^(//.*\s+)?(\{\s*"|\[\s*[{\[])`)
)

// Read reads all of r. Each series keeps its own step, and has a name that no other has and that
// holds no control character.
func Read(r io.Reader, o Options) (Table, error) {
	text, err := readText(r, o.Encoding)
	if err != nil {
		return Table{}, err
	}
	body := bytes.TrimSpace(text)
	if fence := codeFence.Find(body); fence != nil {
		body = bytes.TrimSpace(bytes.TrimSuffix(body[len(fence):], []byte("```")))
	}
	var c *collection
	switch {
	case len(body) == 0:
		err = errors.New("the file is empty; export it again")
	case o.JSON || jsonStart.Match(body[:min(len(body), 100)]):
		if o.TimeColumn != "" || len(o.ValueColumns)+len(o.LabelColumns) > 0 {
			return Table{}, errors.New("the file is JSON, which has no columns to name; pick its series by their names instead")
		}
		c, err = readJSON(body, o)
	default:
		c, err = readCSV(text, o)
	}
	if err != nil {
		return Table{}, err
	}
	return c.table()
}

// readWithinLimit takes r into memory in pieces. [io.ReadAll] would join them even for a stream that
// is over the limit, whose refusal then takes twice the memory and five times as long.
func readWithinLimit(r io.Reader) (content io.Reader, size int, err error) {
	tooLarge := fmt.Errorf("the file is over the limit of %d MiB; export fewer series or a longer step", MaxBytes>>20)
	if f, ok := r.(fs.File); ok {
		if info, err := f.Stat(); err == nil && info.Size() > MaxBytes {
			return nil, 0, tooLarge
		}
	}
	var pieces []io.Reader
	for size <= MaxBytes {
		want := min(4096+size, 4<<20)
		piece := bytes.NewBuffer(make([]byte, 0, want+bytes.MinRead))
		n, err := io.CopyN(piece, r, int64(want))
		pieces, size = append(pieces, piece), size+int(n)
		if errors.Is(err, io.EOF) && size <= MaxBytes {
			return io.MultiReader(pieces...), size, nil
		} else if err != nil && !errors.Is(err, io.EOF) {
			return nil, 0, err
		}
	}
	return nil, 0, tooLarge
}

// readText returns the content of r as UTF-8, with a line feed in every line end.
func readText(r io.Reader, enc encoding.Encoding) ([]byte, error) {
	content, size, err := readWithinLimit(r)
	if err != nil {
		return nil, err
	}
	if enc == nil {
		enc = unicode.UTF8
	}
	buf := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
	if _, err := buf.ReadFrom(transform.NewReader(content, unicode.BOMOverride(enc.NewDecoder()))); err != nil {
		return nil, err
	}
	text := buf.Bytes()
	for rest := text; ; {
		i := bytes.IndexByte(rest, '\r')
		if i < 0 {
			return text, nil
		}
		if i+1 == len(rest) || rest[i+1] != '\n' {
			rest[i] = '\n'
		}
		rest = rest[i+1:]
	}
}
