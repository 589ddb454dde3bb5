package file

import (
	"errors"
	"strconv"
	"strings"
)

// A datadogSeries is one series in the reply of Datadog's /api/v1/query.
type datadogSeries struct {
	Metric, Scope, Aggr string
	Pointlist           [][2]scalar
}

// datadogTable is the data of the reply of /api/v2/query/timeseries.
type datadogTable struct {
	Series []struct {
		Tags  []string `json:"group_tags"`
		Query int      `json:"query_index"`
	}
	Times  []scalar
	Values [][]scalar
}

func (r *replyReader) datadog(page *reply) error {
	r.known = r.known || page.ResType == "time_series"
	for _, s := range page.Series {
		labels := append([]string{s.Metric}, tagValues(strings.Split(s.Scope, ","))...)
		if s.Aggr != page.Series[0].Aggr {
			labels = append(labels, s.Aggr)
		}
		if err := r.series(labels, len(s.Pointlist), func(i int) (scalar, scalar) { return s.Pointlist[i][0], s.Pointlist[i][1] }); err != nil {
			return err
		}
	}
	return nil
}

func (r *replyReader) datadogV2(page *reply) error {
	if page.Data.Type != "timeseries_response" {
		return nil
	}
	r.known = true
	table := page.Data.Attributes
	for n, s := range table.Series {
		if n >= len(table.Values) || len(table.Values[n]) != len(table.Times) {
			return errors.New("the reply's values do not match its times; save it again, unchanged")
		}
		labels := tagValues(s.Tags)
		if table.Series[0].Query != table.Series[len(table.Series)-1].Query {
			labels = append(labels, "query"+strconv.Itoa(s.Query+1))
		}
		if err := r.series(labels, len(table.Times), func(i int) (scalar, scalar) { return table.Times[i], table.Values[n][i] }); err != nil {
			return err
		}
	}
	return nil
}

// tagValues drops the keys of tags such as service:cart, and the tag *, which stands for none.
func tagValues(tags []string) (values []string) {
	for _, tag := range tags {
		if tag != "*" {
			values = append(values, tag[strings.IndexByte(tag, ':')+1:])
		}
	}
	return values
}
