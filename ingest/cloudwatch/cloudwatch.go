// Package cloudwatch reads load from Amazon CloudWatch metrics.
package cloudwatch

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"
	"github.com/aws/smithy-go"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/ingest"
	"github.com/floorcast/floorcast/ingest/endpoint"
)

// Config is a CloudWatch source. Credentials come from the usual places of the AWS SDK, as does
// whatever is left out here.
type Config struct {
	Region   string `json:"region,omitempty"`
	Profile  string `json:"profile,omitempty"`
	Endpoint string `json:"endpoint,omitempty"` // replaces the Region's own address
}

// Validate reports a setting that cannot be right.
func (c Config) Validate() error {
	if c.Endpoint != "" && (endpoint.Config{URL: c.Endpoint}).Validate() != nil {
		return errors.New("endpoint must start with http:// or https:// and name a host")
	}
	return nil
}

// A Source runs queries of the form `NAMESPACE METRIC STATISTIC [DIMENSION=VALUE]…`.
type Source struct {
	client *cloudwatch.Client
	now    func() time.Time

	mu       sync.Mutex
	listings map[string]listing // by query
}

// New returns a source, without contacting AWS.
func New(c Config) (*Source, error) {
	if err := c.Validate(); err != nil {
		return nil, err
	}
	settings, err := config.LoadDefaultConfig(context.Background(), config.WithRegion(c.Region), config.WithSharedConfigProfile(c.Profile))
	if err != nil {
		return nil, fmt.Errorf("loading the AWS settings: %w", err)
	}
	client := cloudwatch.NewFromConfig(settings, func(o *cloudwatch.Options) {
		if c.Endpoint != "" {
			o.BaseEndpoint = &c.Endpoint
		}
	})
	return &Source{client: client, now: time.Now, listings: map[string]listing{}}, nil
}

// Settle allows for the minutes over which AWS services deliver a period's data. A step of 5
// minutes or more may be of basic monitoring, whose sums fill up over as much as 10.
func (*Source) Settle(_ string, step time.Duration) time.Duration {
	if step >= 5*time.Minute {
		return 10 * time.Minute
	}
	return 3 * time.Minute
}

// Read implements [ingest.Source].
func (s *Source) Read(ctx context.Context, text string, from, to time.Time, step time.Duration) (ingest.Result, error) {
	q, err := parse(text, step)
	if err != nil {
		return ingest.Result{}, err
	}
	if s.client.Options().Region == "" {
		return ingest.Result{}, ingest.Errorf(ingest.ErrUnreachable, "no AWS Region is set").WithRemedy("set the source's region, or AWS_REGION")
	}
	metrics, err := s.metrics(ctx, text, q)
	if err != nil {
		return ingest.Result{}, explain(err)
	}
	grid := ingest.NewGrid(from, to, step)
	for _, p := range parts(series.Range{From: from, To: to}, step, s.now()) {
		for batch := range slices.Chunk(metrics, metricsPerCall) {
			if err := s.fetch(ctx, q, batch, p, grid); err != nil {
				return ingest.Result{}, explain(err)
			}
		}
	}
	all, err := grid.Series()
	return ingest.Result{Series: all}, err
}

const metricsPerCall = 500 // the most that GetMetricData takes

func (s *Source) fetch(ctx context.Context, q query, metrics []types.Metric, p part, grid *ingest.Grid) error {
	input := &cloudwatch.GetMetricDataInput{
		StartTime: aws.Time(series.Align(p.From, p.period)),
		EndTime:   aws.Time(series.Align(p.To.Add(p.period-1), p.period)),
	}
	adders := map[string]func(int64, float64){}
	for i, metric := range metrics {
		id := "m" + strconv.Itoa(i)
		add, err := grid.Sink(labels(metric))
		if err != nil {
			return err
		}
		adders[id] = add
		input.MetricDataQueries = append(input.MetricDataQueries, types.MetricDataQuery{
			Id:         &id,
			MetricStat: &types.MetricStat{Metric: &metric, Stat: &q.statistic, Period: aws.Int32(int32(p.period.Seconds()))},
		})
	}
	unfinished := maps.Clone(adders)
	for pages := cloudwatch.NewGetMetricDataPaginator(s.client, input); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return err
		}
		for _, result := range page.MetricDataResults {
			id := aws.ToString(result.Id)
			if result.StatusCode == types.StatusCodeForbidden {
				return ingest.Errorf(ingest.ErrDenied, "CloudWatch withheld a metric").WithRemedy(permissions)
			}
			if adders[id] == nil || len(result.Values) != len(result.Timestamps) {
				return ingest.Errorf(ingest.ErrBadReply, "a result does not match what was asked")
			}
			for i, at := range result.Timestamps {
				p.spread(at, q.load(result.Values[i], p.period), adders[id])
			}
			if result.StatusCode == types.StatusCodeComplete {
				delete(unfinished, id)
			}
		}
	}
	if len(unfinished) > 0 {
		return ingest.Errorf(ingest.ErrBadReply, "CloudWatch returned only part of the data")
	}
	return nil
}

func labels(metric types.Metric) map[string]string {
	labels := make(map[string]string, len(metric.Dimensions))
	for _, d := range metric.Dimensions {
		labels[aws.ToString(d.Name)] = aws.ToString(d.Value)
	}
	return labels
}

const permissions = "allow cloudwatch:GetMetricData, and cloudwatch:ListMetrics for a query with *"

func explain(err error) error {
	if known, ok := errors.AsType[*ingest.Error](err); ok {
		return known
	}
	if refused, ok := errors.AsType[smithy.APIError](err); ok {
		code := refused.ErrorCode()
		if _, throttled := retry.DefaultThrottleErrorCodes[code]; throttled {
			return ingest.Errorf(ingest.ErrOverloaded, "CloudWatch answered %s", code)
		}
		switch code {
		case "AccessDenied", "AccessDeniedException":
			return ingest.Errorf(ingest.ErrDenied, "%q", refused.ErrorMessage()).WithRemedy(permissions)
		case "InvalidClientTokenId", "SignatureDoesNotMatch", "ExpiredToken": // these messages may repeat the token
			return ingest.Errorf(ingest.ErrDenied, "CloudWatch answered %s", code)
		case "ValidationError", "InvalidParameterValue", "InvalidParameterCombination", "MissingParameter":
			return ingest.Errorf(ingest.ErrBadQuery, "%q", refused.ErrorMessage())
		}
		return ingest.Errorf(ingest.ErrBadReply, "CloudWatch answered %q", code)
	}
	if _, ok := errors.AsType[*smithy.DeserializationError](err); ok {
		return ingest.Errorf(ingest.ErrBadReply, "the reply is cut off, or is not from CloudWatch")
	}
	if sending, ok := errors.AsType[*url.Error](err); ok {
		return ingest.Errorf(ingest.ErrUnreachable, "%v", sending.Err).WithRemedy("check the source's region and endpoint, the network, and that AWS credentials are set")
	}
	return ingest.Errorf(ingest.ErrDenied, "%v", err).WithRemedy("provide AWS credentials through the environment, a profile or a role")
}
