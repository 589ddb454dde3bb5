package influx

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"time"

	"github.com/influxdata/influxql"

	"github.com/floorcast/floorcast/ingest"
)

// The placeholders of InfluxQL are Grafana's, so that a panel's query can be pasted.
var (
	timeFilter = regexp.MustCompile(`\$(__)?timeFilter\b`)
	interval   = regexp.MustCompile(`\$(__)?interval\b`)
)

// renderInfluxQL fills in the placeholders, and refuses all but one SELECT that only reads.
func renderInfluxQL(query string, from, to time.Time, step time.Duration) (string, error) {
	text := timeFilter.ReplaceAllLiteralString(query, fmt.Sprintf("time >= %ds AND time < %ds", from.Unix(), to.Unix()))
	text = interval.ReplaceAllLiteralString(text, literal(step))
	parsed, err := influxql.ParseQuery(text)
	if err != nil {
		return "", ingest.Errorf(ingest.ErrBadQuery, "neither Flux nor valid InfluxQL: %v", err)
	}
	var selection *influxql.SelectStatement
	if len(parsed.Statements) == 1 {
		selection, _ = parsed.Statements[0].(*influxql.SelectStatement)
	}
	if selection == nil || writes(selection) {
		return "", ingest.Errorf(ingest.ErrBadQuery, "only a statement that reads is sent").WithRemedy("write one SELECT, without INTO")
	}
	if every, err := selection.GroupByInterval(); err != nil || every != step || !timeFilter.MatchString(query) {
		return "", ingest.Errorf(ingest.ErrBadQuery, "the query does not follow the range and step that are asked for").
			WithRemedy("end it with WHERE $timeFilter GROUP BY time($interval)")
	}
	return text, nil
}

func writes(selection *influxql.SelectStatement) (found bool) {
	influxql.WalkFunc(selection, func(node influxql.Node) {
		if s, ok := node.(*influxql.SelectStatement); ok && s.Target != nil {
			found = true
		}
	})
	return found
}

// A chunk is one of the JSON documents of a reply.
type chunk struct {
	Error   string
	Results []struct {
		Error    string
		Partial  bool
		Messages []struct{ Text string }
		Series   []table
	}
}

type table struct {
	Name    string
	Tags    map[string]string
	Columns []string
	Values  [][2]*float64 // milliseconds, and a value or null
	Partial bool
}

// decodeInfluxQL reads a chunked reply, in which every document but the last is marked partial.
func decodeInfluxQL(r io.Reader, sink ingest.Sink) (warnings []string, err error) {
	whole := false
	for documents := json.NewDecoder(r); ; {
		var c chunk
		err := documents.Decode(&c)
		if errors.Is(err, io.EOF) {
			break
		}
		if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Field != "" {
			return nil, ingest.Errorf(ingest.ErrBadQuery, "the reply holds a %s where a number belongs", mismatch.Value).WithRemedy("select a numeric field")
		}
		if err != nil {
			return nil, err
		}
		if c.Error != "" {
			return nil, serverError(c.Error)
		}
		for _, result := range c.Results {
			if result.Error != "" {
				return nil, serverError(result.Error)
			}
			whole = !result.Partial
			for _, m := range result.Messages {
				warnings = append(warnings, m.Text)
			}
			for _, t := range result.Series {
				if err := t.emit(sink); err != nil {
					return nil, err
				}
				whole = !result.Partial && !t.Partial
			}
		}
	}
	if !whole {
		return nil, ingest.Errorf(ingest.ErrBadReply, "the reply is truncated")
	}
	return warnings, nil
}

func (t table) emit(sink ingest.Sink) error {
	if len(t.Columns) != 2 {
		return ingest.Errorf(ingest.ErrSeveralSeries, "the query returns the columns %q", t.Columns).WithRemedy("select one value, such as the sum of these")
	}
	if t.Tags == nil {
		t.Tags = map[string]string{}
	}
	t.Tags["_measurement"] = t.Name
	add, err := sink(t.Tags)
	if err != nil {
		return err
	}
	for _, row := range t.Values {
		if row[0] != nil && row[1] != nil {
			add(int64(*row[0]), *row[1])
		}
	}
	return nil
}
