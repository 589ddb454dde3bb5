// Package influx reads load from InfluxDB, with InfluxQL or Flux.
package influx

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/influxdata/influxdb-client-go/v2/api"
	influxhttp "github.com/influxdata/influxdb-client-go/v2/api/http"

	"github.com/floorcast/floorcast/ingest"
	"github.com/floorcast/floorcast/ingest/endpoint"
)

// Config is an InfluxDB source. One source takes queries in both languages.
type Config struct {
	endpoint.Config `json:",inline"`
	Database        string `json:"database,omitempty"`         // for InfluxQL
	RetentionPolicy string `json:"retention_policy,omitempty"` // for InfluxQL
	Org             string `json:"org,omitempty"`              // for Flux on InfluxDB 2
}

// A Source runs a query that holds a pipe (|>) as Flux, and one that starts with SELECT as InfluxQL.
type Source struct {
	config   Config
	queryURL *url.URL
	http     *endpoint.Client
	flux     influxhttp.Service
}

// New returns a source, without contacting the server.
func New(c Config) (*Source, error) {
	client, err := endpoint.New(c.Config, "Token")
	if err != nil {
		return nil, err
	}
	root, err := url.Parse(c.URL)
	if err != nil {
		return nil, client.Failure(err)
	}
	s := &Source{config: c, queryURL: root.JoinPath("query"), http: client}
	s.flux = influxhttp.NewService(root.JoinPath("/").String(), "", influxhttp.DefaultOptions().SetHTTPDoer(fluxDoer{s}))
	return s, nil
}

// fluxDoer lets only CSV through to the Flux client, which would read a proxy's web page as an empty result.
type fluxDoer struct{ source *Source }

func (d fluxDoer) Do(req *http.Request) (*http.Response, error) {
	resp, err := d.source.http.Do(req)
	if err != nil {
		return nil, err
	}
	success := resp.StatusCode < http.StatusMultipleChoices
	if success && strings.Contains(resp.Header.Get("Content-Type"), "csv") {
		return resp, nil
	}
	defer resp.Body.Close()
	if success {
		return nil, ingest.Errorf(ingest.ErrBadReply, "the reply is not from InfluxDB's Flux API")
	}
	message := messageOf(resp)
	refusal := d.source.refusal(resp.StatusCode, message)
	switch {
	case resp.StatusCode == http.StatusInternalServerError && errors.Is(refusal, ingest.ErrBadReply): // how version 1.8 rejects a query
		return nil, ingest.Errorf(ingest.ErrBadQuery, "%s", refusal.Cause)
	case resp.StatusCode == http.StatusNotFound || strings.Contains(message, "flux-enabled"):
		return nil, ingest.Errorf(ingest.ErrBadQuery, "%s", refusal.Cause).
			WithRemedy("check url, org and the bucket; Flux needs InfluxDB 2, or 1.8 with flux-enabled = true, so elsewhere write the query in InfluxQL")
	}
	return nil, refusal
}

// Settle allows for every host to flush. Until then the newest step holds only some of them.
func (*Source) Settle(string, time.Duration) time.Duration { return time.Minute }

// leadIn is how many earlier steps are read too, so that a derivative has a value for the first one.
const leadIn = 2

// Read implements [ingest.Source].
func (s *Source) Read(ctx context.Context, query string, from, to time.Time, step time.Duration) (ingest.Result, error) {
	text, err := render(query, from.Add(-leadIn*step), to, step)
	if err != nil {
		return ingest.Result{}, err
	}
	grid := ingest.NewGrid(from, to, step)
	var warnings []string
	if isFlux(query) {
		err = s.readFlux(ctx, text, grid.Sink)
	} else {
		warnings, err = s.readInfluxQL(ctx, text, grid.Sink)
	}
	if err != nil {
		return ingest.Result{}, err
	}
	all, err := grid.Series()
	return ingest.Result{Series: all, Warnings: warnings}, err
}

func render(query string, from, to time.Time, step time.Duration) (string, error) {
	if isFlux(query) {
		return renderFlux(query, from, to, step)
	}
	return renderInfluxQL(query, from, to, step)
}

// literal spells a step as both languages do.
func literal(step time.Duration) string { return fmt.Sprintf("%ds", int64(step.Seconds())) }

func (s *Source) readInfluxQL(ctx context.Context, text string, sink ingest.Sink) ([]string, error) {
	u := *s.queryURL
	params := u.Query()
	params.Set("q", text)
	params.Set("epoch", "ms")
	params.Set("chunked", "true") // otherwise max-row-limit truncates the reply
	for name, value := range map[string]string{"db": s.config.Database, "rp": s.config.RetentionPolicy} {
		if value != "" {
			params.Set(name, value)
		}
	}
	u.RawQuery = params.Encode()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return nil, s.http.Failure(err)
	}
	resp, err := s.http.Do(req)
	if err != nil {
		return nil, s.http.Failure(err)
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, s.refusal(resp.StatusCode, messageOf(resp))
	}
	body := bufio.NewReader(resp.Body)
	if _, err := body.Peek(1); errors.Is(err, io.EOF) && mayBeVersion3(resp) {
		return nil, nil // its answer to a range with no rows
	} else if err != nil && !errors.Is(err, io.EOF) {
		return nil, s.http.Failure(err)
	}
	warnings, err := decodeInfluxQL(body, sink)
	if err != nil {
		return nil, s.http.Failure(err)
	}
	for i, w := range warnings {
		warnings[i] = s.http.Quote(w)
	}
	return warnings, nil
}

// mayBeVersion3 reports whether resp is not known to come from something else. The earlier versions
// name themselves in every reply, and always send a document.
func mayBeVersion3(resp *http.Response) bool {
	version := strings.TrimPrefix(resp.Header.Get("X-Influxdb-Version"), "v")
	return (version == "" || version[0] == '3') && !strings.Contains(resp.Header.Get("Content-Type"), "html")
}

func (s *Source) readFlux(ctx context.Context, text string, sink ingest.Sink) error {
	// A QueryAPI is cheap, and its first use is not safe from several goroutines.
	tables, err := api.NewQueryAPI(s.config.Org, s.flux).Query(ctx, text)
	if err == nil {
		defer tables.Closer.Close() // tables.Close would first read all that is left
		err = decodeFlux(tables, sink)
	}
	if err != nil {
		return s.http.Failure(err)
	}
	return nil
}
