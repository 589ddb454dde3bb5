package cloudwatch

import (
	"context"
	"encoding/csv"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"

	"github.com/floorcast/floorcast/ingest"
)

type query struct {
	metric    types.Metric
	statistic string
	per       time.Duration // a sum is given for this much time; 0 for a statistic that is no sum
}

// statistics maps a query's statistic to CloudWatch's. A sum is always for a stated time, never
// for the period, so that the step does not change the unit.
var statistics = map[string]query{
	"sum":          {statistic: "Sum", per: time.Second},
	"sumperminute": {statistic: "Sum", per: time.Minute},
	"samplecount":  {statistic: "SampleCount", per: time.Second},
	"average":      {statistic: "Average"},
	"maximum":      {statistic: "Maximum"},
	"minimum":      {statistic: "Minimum"},
}

const (
	anyValue = "*"
	form     = `write NAMESPACE METRIC STATISTIC DIMENSION=VALUE…, such as AWS/SQS NumberOfMessagesSent Sum QueueName=orders, with "quotes" around a whole word that has spaces`
)

func parse(text string, step time.Duration) (query, error) {
	if step%time.Minute != 0 {
		return query{}, ingest.Errorf(ingest.ErrBadQuery, "the step is %s", step).WithRemedy("CloudWatch needs a whole number of minutes")
	}
	reader := csv.NewReader(strings.NewReader(strings.Join(strings.Fields(text), " ")))
	reader.Comma = ' '
	words, err := reader.Read()
	if err != nil || len(words) < 3 {
		return query{}, ingest.Errorf(ingest.ErrBadQuery, "%q is not a CloudWatch query", text).WithRemedy(form)
	}
	q, ok := statistics[strings.ToLower(words[2])]
	if !ok {
		return query{}, ingest.Errorf(ingest.ErrBadQuery, "%q is not a statistic", words[2]).
			WithRemedy("the third word is Sum, SumPerMinute, SampleCount, Average, Maximum or Minimum")
	}
	q.metric = types.Metric{Namespace: &words[0], MetricName: &words[1]}
	for _, word := range words[3:] {
		name, value, _ := strings.Cut(word, "=")
		if name == "" || value == "" {
			return query{}, ingest.Errorf(ingest.ErrBadQuery, "%q is not a dimension", word).WithRemedy(form)
		}
		q.metric.Dimensions = append(q.metric.Dimensions, types.Dimension{Name: &name, Value: &value})
	}
	return q, nil
}

// load converts the statistic of one period.
func (q query) load(value float64, period time.Duration) float64 {
	if q.per == 0 {
		return value
	}
	return value * q.per.Seconds() / period.Seconds()
}

// Lint implements [ingest.Linter].
func (*Source) Lint(text string, step time.Duration) ([]ingest.Advice, error) {
	q, err := parse(text, step)
	if err != nil {
		return nil, err
	}
	name := aws.ToString(q.metric.MetricName)
	switch {
	case strings.HasSuffix(name, "PerTarget"):
		return []ingest.Advice{ingest.PerReplica("use the Sum of RequestCount")}, nil
	case strings.HasSuffix(name, "Utilization") && q.per == 0:
		return []ingest.Advice{ingest.PerReplica("use SumPerMinute, which adds up the replicas")}, nil
	case strings.HasSuffix(name, "Count") && strings.HasSuffix(aws.ToString(q.metric.Namespace), "ELB") && !strings.Contains(name, "Host") && q.per == 0:
		return []ingest.Advice{{Wrong: true, Cause: "the " + q.statistic + " of " + name + " does not measure load", Fix: "use Sum"}}, nil
	}
	return nil, nil
}

// A listing is the metrics that matched a query with * when it was last asked.
type listing struct {
	metrics []types.Metric
	at      time.Time
}

const listingLife = 5 * time.Minute

// metrics returns the metrics that q names.
func (s *Source) metrics(ctx context.Context, text string, q query) ([]types.Metric, error) {
	if !slices.ContainsFunc(q.metric.Dimensions, func(d types.Dimension) bool { return *d.Value == anyValue }) {
		return []types.Metric{q.metric}, nil
	}
	s.mu.Lock()
	known := s.listings[text]
	s.mu.Unlock()
	if s.now().Sub(known.at) < listingLife {
		return known.metrics, nil
	}

	input := &cloudwatch.ListMetricsInput{Namespace: q.metric.Namespace, MetricName: q.metric.MetricName}
	for _, d := range q.metric.Dimensions {
		if *d.Value == anyValue {
			d.Value = nil
		}
		input.Dimensions = append(input.Dimensions, types.DimensionFilter(d))
	}
	fresh := listing{at: s.now()}
	for pages := cloudwatch.NewListMetricsPaginator(s.client, input); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		// The filter also matches metrics with further dimensions, such as the same load by zone.
		fresh.metrics = append(fresh.metrics, slices.DeleteFunc(page.Metrics, func(m types.Metric) bool { return len(m.Dimensions) != len(input.Dimensions) })...)
		if len(fresh.metrics) > ingest.MaxSeries {
			return nil, ingest.Errorf(ingest.ErrBadQuery, "over %d metrics match", ingest.MaxSeries).WithRemedy("replace a * with a value")
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listings[text] = fresh
	return fresh.metrics, nil
}

// Sums reports whether a query's statistic adds up what was reported in a period. A metric that is
// reported less often than the step then has the load of several steps in one sample.
func Sums(text string) bool {
	q, err := parse(text, time.Minute)
	return err == nil && q.per > 0
}
