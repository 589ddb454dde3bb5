package file

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/floorcast/floorcast/ingest/internal/promapi"
)

// A scalar is a JSON string or number as text. Null is empty.
type scalar string

func (s *scalar) UnmarshalJSON(data []byte) error {
	switch {
	case data[0] == 'n':
		*s = ""
	case data[0] != '"':
		*s = scalar(data)
	case bytes.IndexByte(data, '\\') < 0:
		*s = scalar(bytes.TrimSpace(data[1 : len(data)-1]))
	default:
		return json.Unmarshal(data, (*string)(s))
	}
	return nil
}

// A problem is the text of an error, which a reply gives as a string, a list of them, or an object with a message.
type problem string

func (p *problem) UnmarshalJSON(data []byte) error {
	var object struct{ Message string }
	var list []string
	if json.Unmarshal(data, (*string)(p)) != nil {
		_, _ = json.Unmarshal(data, &object), json.Unmarshal(data, &list) // one fits at most
		*p = problem(object.Message + strings.Join(list, "; "))
	}
	return nil
}

// A reply has the fields of every form that is understood. One form fills a few of them.
type reply struct {
	Error, Errors problem

	// Prometheus: /api/v1/query_range
	Warnings  []string
	IsPartial bool
	Data      struct {
		ResultType string
		Result     []struct {
			Metric map[string]string
			Values [][2]scalar
		}

		// Datadog: /api/v2/query/timeseries
		Type       string
		Attributes datadogTable
	}

	// Datadog: /api/v1/query
	ResType string `json:"res_type"`
	Series  []datadogSeries

	// Azure Monitor: /providers/Microsoft.Insights/metrics
	Value []azureMetric

	// InfluxQL: /query
	Results []struct {
		StatementID *int `json:"statement_id"`
		Error       string
		Partial     bool
		Series      []influxSeries
	}

	// aws cloudwatch get-metric-data
	NextToken         string
	MetricDataResults []struct {
		ID, Label, StatusCode string
		Timestamps, Values    []scalar
	}

	// aws cloudwatch get-metric-statistics
	Label      string
	Datapoints []struct {
		Timestamp                                   scalar
		Sum, Average, Maximum, Minimum, SampleCount *scalar
		ExtendedStatistics                          map[string]*scalar
	}
}

type influxSeries struct {
	Name    string
	Tags    map[string]string
	Columns []string
	Values  [][]scalar
	Partial bool
}

// A replyReader reads one reply, or the pages of one, into a collection.
type replyReader struct {
	*collection
	count   int  // samples so far
	known   bool // a page had one of the forms
	partial bool // the latest page says that more follow
}

func readJSON(text []byte, o Options) (*collection, error) {
	o.Decimal = Point
	r := &replyReader{collection: newCollection(o, "sample")}
	for pages := json.NewDecoder(bytes.NewReader(text)); ; {
		var page reply
		start := pages.InputOffset()
		if err := pages.Decode(&page); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, jsonError(text, start, err)
		}
		r.partial = page.NextToken != ""
		if err := r.page(&page); err != nil {
			if errors.Is(err, errReread) {
				o.DateOrder = r.times.order.value
				return readJSON(text, o)
			}
			return nil, err
		}
	}
	switch {
	case r.partial:
		return nil, errors.New("the reply says that it is incomplete; fetch all its pages, or ask for a shorter range")
	case r.count == 0 && r.known:
		return nil, errors.New("the reply holds no samples; check the query and its range")
	case r.count == 0:
		return nil, errUnknownForm
	}
	return r.collection, r.times.finish()
}

var errUnknownForm = errors.New("the form of this JSON is unknown; give the reply of Prometheus's query_range, InfluxQL, Datadog's query, Azure Monitor's metrics " +
	"or aws cloudwatch get-metric-data or get-metric-statistics, or else a CSV with the header timestamp,value")

func (r *replyReader) page(page *reply) error {
	r.known = r.known || page.MetricDataResults != nil || page.Datapoints != nil && page.Label != ""
	return cmp.Or(failure(string(page.Error+page.Errors)), r.prometheus(page), r.influx(page), r.metricData(page), r.statistics(page),
		r.datadog(page), r.datadogV2(page), r.azure(page))
}

// jsonError explains why the document that starts at text[start] could not be decoded.
func jsonError(text []byte, start int64, err error) error {
	line := func(offset int64) int { return 1 + bytes.Count(text[:min(offset, int64(len(text)))], []byte("\n")) }
	if e, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("line %d: unexpected %s, so %w", line(start+e.Offset), e.Value, errUnknownForm)
	}
	// Unlike a decoder, Unmarshal counts the offset from the start of its input.
	if e, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text[start:], &struct{}{})); ok {
		return fmt.Errorf("line %d: not valid JSON: %w; save the reply again, unchanged", line(start+e.Offset), e)
	}
	return err
}

func failure(message string) error {
	if message == "" {
		return nil
	}
	return fmt.Errorf("the reply is an error, %.200q; correct the query and save its reply again", message)
}

// sample adds one sample to t.
func (r *replyReader) sample(t *track, at, value scalar) error {
	r.count++
	stamp, err := r.times.read(r.count, string(at))
	if err != nil {
		return r.cellError(r.count, string(at), err)
	}
	return r.add(t, r.count, stamp, string(value))
}

// series adds n samples to the series with the given labels.
func (r *replyReader) series(labels []string, n int, nth func(int) (at, value scalar)) error {
	t, err := r.track(r.count+1, labels)
	for i := 0; i < n && err == nil; i++ {
		at, value := nth(i)
		err = r.sample(t, at, value)
	}
	return err
}

func valuesByKey(labels map[string]string) (values []string) {
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		values = append(values, labels[key])
	}
	return values
}

func (r *replyReader) prometheus(page *reply) error {
	if kind := page.Data.ResultType; kind != "" && kind != "matrix" {
		return fmt.Errorf("the reply is a %.20q, which holds one instant; ask /api/v1/query_range", kind)
	}
	if page.Data.ResultType == "" && page.Data.Result == nil {
		return nil
	}
	r.known, r.partial = r.known || page.Data.ResultType != "", r.partial || page.IsPartial
	for _, warning := range page.Warnings {
		if promapi.MeansPartial(warning) {
			return fmt.Errorf("the reply is incomplete, as Prometheus warns: %.200q; repair that, and save the reply again", warning)
		}
		r.notef("Prometheus warns: %.200q", warning)
	}
	for _, s := range page.Data.Result {
		err := r.series(valuesByKey(s.Metric), len(s.Values), func(i int) (scalar, scalar) { return s.Values[i][0], s.Values[i][1] })
		if err != nil {
			return err
		}
	}
	return nil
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

func (r *replyReader) metricData(page *reply) error {
	for _, m := range page.MetricDataResults {
		// PartialData also marks the earlier pages of a whole reply. NextToken tells if more is due.
		if m.StatusCode == "Forbidden" || m.StatusCode == "InternalError" {
			return failure(m.ID + ": " + m.StatusCode)
		}
		if len(m.Timestamps) != len(m.Values) {
			return fmt.Errorf("metric %.80q has %d timestamps for %d values; save the reply again, unchanged", m.ID, len(m.Timestamps), len(m.Values))
		}
		labels := []string{m.ID, m.Label}
		if m.Label == m.ID {
			labels = labels[:1]
		}
		if err := r.series(labels, len(m.Values), func(i int) (scalar, scalar) { return m.Timestamps[i], m.Values[i] }); err != nil {
			return err
		}
	}
	return nil
}

func (r *replyReader) statistics(page *reply) error {
	for _, p := range page.Datapoints {
		values := map[string]*scalar{"Sum": p.Sum, "Average": p.Average, "Maximum": p.Maximum, "Minimum": p.Minimum, "SampleCount": p.SampleCount}
		maps.Copy(values, p.ExtendedStatistics)
		maps.DeleteFunc(values, func(_ string, v *scalar) bool { return v == nil })
		for _, statistic := range slices.Sorted(maps.Keys(values)) {
			if err := r.series([]string{page.Label, statistic}, 1, func(int) (scalar, scalar) { return p.Timestamp, *values[statistic] }); err != nil {
				return err
			}
		}
	}
	return nil
}
