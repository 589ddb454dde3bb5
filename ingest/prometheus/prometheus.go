// Package prometheus reads load from Prometheus and from servers with its query API, such as
// VictoriaMetrics, Thanos, Mimir and the managed services of Amazon, Google and Azure.
package prometheus

import (
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/api"

	"github.com/floorcast/floorcast/ingest"
	"github.com/floorcast/floorcast/ingest/endpoint"
)

// Config is a Prometheus source. Its token is a bearer token.
type Config = endpoint.Config

// A Source runs PromQL.
type Source struct {
	http *endpoint.Client
	api  api.Client
	// strict is set once the server has refused the parameters against partial replies, as Google's does.
	strict atomic.Bool
}

// New returns a source, without contacting the server.
func New(c Config) (*Source, error) {
	client, err := endpoint.New(c, "Bearer")
	if err != nil {
		return nil, err
	}
	prom, err := api.NewClient(api.Config{Address: c.URL, Client: client.Client})
	if err != nil {
		return nil, client.Failure(err)
	}
	return &Source{http: client, api: prom}, nil
}

// scrapeDelay is the time for a scrape to become visible. VictoriaMetrics holds back as much.
const scrapeDelay = 30 * time.Second

// Settle covers the wait for a rate's window to pass, after which a sag is told from a fall.
func (s *Source) Settle(query string, step time.Duration) time.Duration {
	t := timingOf(query, step)
	return time.Duration(t.shift-1+t.edge)*step + scrapeDelay
}

// Read implements [ingest.Source].
func (s *Source) Read(ctx context.Context, query string, from, to time.Time, step time.Duration) (ingest.Result, error) {
	t := timingOf(query, step)
	start, end := from.Add(time.Duration(t.shift-t.edge)*step), to.Add(time.Duration(t.shift+t.edge)*step)
	result, err := s.query(ctx, "/api/v1/query_range", url.Values{
		"query": {query},
		"start": {seconds(start)},
		"end":   {seconds(end.Add(-step))}, // Prometheus includes the end
		"step":  {strconv.FormatFloat(step.Seconds(), 'f', -1, 64)},
	}, ingest.NewGrid(start, end, step))
	for i := range result.Series {
		s := &result.Series[i]
		withholdEdges(s.Values, t.edge)
		last := len(s.Values) - t.edge
		s.Start, s.Values = from, s.Values[t.edge:last:last]
	}
	return result, err
}

// Instant implements [ingest.InstantSource].
func (s *Source) Instant(ctx context.Context, query string, at time.Time) (ingest.Result, error) {
	at = at.Truncate(time.Second)
	return s.query(ctx, "/api/v1/query", url.Values{"query": {query}, "time": {seconds(at)}}, ingest.NewGrid(at, at.Add(time.Second), time.Second))
}

func seconds(t time.Time) string { return strconv.FormatInt(t.Unix(), 10) }

func (s *Source) query(ctx context.Context, path string, params url.Values, grid *ingest.Grid) (ingest.Result, error) {
	resp, err := s.ask(ctx, path, params)
	if err != nil {
		return ingest.Result{}, err
	}
	defer resp.Body.Close()
	warnings, err := decode(resp.Body, grid.Sink)
	if err == nil {
		_, err = io.Copy(io.Discard, resp.Body) // frees the connection for the next request
	}
	if err != nil {
		return ingest.Result{}, s.http.Failure(err)
	}
	for i, w := range warnings {
		warnings[i] = s.http.Quote(w)
	}
	all, err := grid.Series()
	return ingest.Result{Series: all, Warnings: warnings}, err
}

// ask returns a reply whose status is OK.
func (s *Source) ask(ctx context.Context, path string, params url.Values) (*http.Response, error) {
	if s.strict.Load() {
		resp, _, err := s.send(ctx, path, params)
		return resp, err
	}
	// With a store down, Thanos and a VictoriaMetrics cluster would answer with part of the total.
	whole := url.Values{"partial_response": {"false"}, "deny_partial_response": {"1"}}
	maps.Copy(whole, params)
	resp, message, err := s.send(ctx, path, whole)
	if errors.Is(err, ingest.ErrBadQuery) && strings.Contains(message, "partial_response") {
		if resp, _, err = s.send(ctx, path, params); err == nil {
			s.strict.Store(true)
		}
	}
	return resp, err
}

// send makes one request. With a refusal, it also returns the server's own message.
func (s *Source) send(ctx context.Context, path string, params url.Values) (*http.Response, string, error) {
	req, err := newRequest(ctx, s.api.URL(path, nil), params)
	if err != nil {
		return nil, "", s.http.Failure(err)
	}
	resp, err := s.http.Do(req)
	if err != nil {
		return nil, "", s.http.Failure(err)
	}
	if resp.StatusCode == http.StatusOK {
		return resp, "", nil
	}
	defer resp.Body.Close()
	message := endpoint.Message(resp)
	return nil, message, s.refusal(resp.StatusCode, message)
}

// maxGet is the longest query string sent by GET, which read-only proxies allow and POST is not.
const maxGet = 4000

func newRequest(ctx context.Context, u *url.URL, params url.Values) (*http.Request, error) {
	form := params.Encode()
	if len(form) <= maxGet {
		u.RawQuery = strings.TrimPrefix(u.RawQuery+"&"+form, "&")
		return http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, u.String(), strings.NewReader(form))
	if err == nil {
		req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	return req, err
}

// overLimit matches the ways in which these servers say that a shorter span might succeed.
var overLimit = regexp.MustCompile(`(?i)too many (samples|points)|maximum resolution|not enough memory|-search\.max(Samples|Points|Unique|Memory)|exceed\w* .*(limit|maximum)|limit .*(exceeded|violated)|query hit the .*limit`)

// overTime matches the ways in which they say that a query took too long.
var overTime = regexp.MustCompile(`query timed out|deadline exceeded|-search\.maxQueryDuration`)

func (s *Source) refusal(status int, message string) error {
	err := s.http.Refusal(status, message)
	switch {
	case overTime.MatchString(message):
		return ingest.Errorf(ingest.ErrTimeout, "%s", err.Cause)
	case overLimit.MatchString(message) && !errors.Is(err, ingest.ErrOverloaded):
		return ingest.Errorf(ingest.ErrTooLarge, "%s", err.Cause)
	}
	return err
}
