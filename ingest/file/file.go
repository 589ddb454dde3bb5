// Package file reads load history from the files that people export.
package file

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/floorcast/floorcast/forecast/series"
)

// Options settle what a file leaves open.
type Options struct {
	// Location is the zone of times that name none. Nil is UTC.
	Location *time.Location
}

// Named is one series of a file.
type Named struct {
	Name string
	series.Series
}

// A Table is what a file holds: its series in order of appearance, and remarks on the reading.
type Table struct {
	Series []Named
	Notes  []string
}

// Read reads `series,timestamp,value` or `timestamp,value` rows under a header.
func Read(r io.Reader, _ Options) (Table, error) {
	rows, err := csv.NewReader(r).ReadAll()
	if err != nil {
		return Table{}, err
	}
	if len(rows) < 3 || len(rows[0]) < 2 || len(rows[0]) > 3 {
		return Table{}, errors.New("need a header, then rows of series,timestamp,value or timestamp,value")
	}
	var names []string
	points := map[string]map[int64]float64{}
	for i, row := range rows[1:] {
		name := "value"
		if len(row) == 3 {
			name, row = Unescape(row[0]), row[1:]
		}
		at, err := strconv.ParseInt(row[0], 10, 64)
		if err != nil {
			t, err := time.Parse(time.RFC3339, row[0])
			if err != nil {
				return Table{}, fmt.Errorf("line %d: %w", i+2, err)
			}
			at = t.Unix()
		}
		if row[1] == "" {
			continue
		}
		v, err := strconv.ParseFloat(row[1], 64)
		if err != nil {
			return Table{}, fmt.Errorf("line %d: %w", i+2, err)
		}
		if points[name] == nil {
			names, points[name] = append(names, name), map[int64]float64{}
		}
		points[name][at] = v
	}
	var table Table
	for _, name := range names {
		times := slices.Sorted(maps.Keys(points[name]))
		if len(times) < 2 {
			return Table{}, fmt.Errorf("series %q has one sample, so no step", name)
		}
		step := times[1] - times[0]
		for i := 1; i < len(times); i++ {
			step = min(step, times[i]-times[i-1])
		}
		s := series.Missing(time.Unix(times[0], 0).UTC(), time.Unix(times[len(times)-1]+step, 0), time.Duration(step)*time.Second)
		for at, v := range points[name] {
			s.Values[(at-times[0])/step] = v
		}
		table.Series = append(table.Series, Named{name, s})
	}
	return table, nil
}
