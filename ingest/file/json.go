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
	if e, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("line %d: unexpected %s, so %w", lineAt(text, start+e.Offset), e.Value, errUnknownForm)
	}
	// Unlike a decoder, Unmarshal counts the offset from the start of its input.
	if e, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text[start:], &struct{}{})); ok {
		return fmt.Errorf("line %d: not valid JSON: %w; save the reply again, unchanged", lineAt(text, start+e.Offset), e)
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
