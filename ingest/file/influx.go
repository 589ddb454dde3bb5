package file

import (
	"errors"
	"fmt"
	"slices"
)

type influxSeries struct {
	Name    string
	Tags    map[string]string
	Columns []string
	Values  [][]scalar
	Partial bool
}

func (r *replyReader) influx(page *reply) error {
	for _, result := range page.Results {
		if err := failure(result.Error); err != nil {
			return err
		}
		r.known, r.partial = r.known || result.StatementID != nil, r.partial || result.Partial
		for _, s := range result.Series {
			r.partial = r.partial || s.Partial
			if err := r.influxSeries(s); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *replyReader) influxSeries(s influxSeries) error {
	timeColumn := slices.Index(s.Columns, "time")
	if timeColumn < 0 || slices.ContainsFunc(s.Values, func(row []scalar) bool { return len(row) != len(s.Columns) }) {
		return fmt.Errorf("series %.80q has no column of times, or rows that do not match its columns; save the reply of a SELECT, unchanged", s.Name)
	}
	for column, name := range s.Columns {
		if column == timeColumn {
			continue
		}
		labels := slices.Concat([]string{s.Name}, valuesByKey(s.Tags), []string{name})
		err := r.series(labels, len(s.Values), func(i int) (scalar, scalar) { return s.Values[i][timeColumn], s.Values[i][column] })
		if errors.Is(err, errNoNumber) {
			return fmt.Errorf("%w; if %.80q is a tag, move it from SELECT to GROUP BY", err, name)
		} else if err != nil {
			return err
		}
	}
	return nil
}
