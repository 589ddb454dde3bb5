package web_test

import (
	"context"
	"errors"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/ingest"
	"github.com/floorcast/floorcast/internal/api"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/service"
	"github.com/floorcast/floorcast/internal/store"
	"github.com/floorcast/floorcast/internal/web"
	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/target"
)

const (
	writer = "write-token-0123456789"
	reader = "read-token-0123456789"

	mainSource = "{main: {prometheus: {url: 'http://127.0.0.1'}}}"

	hostile = `a/b <script>alert(1)</script> "><img src=x onerror=alert(1)> ?#%`
)

// sample has a workload in each state, and one with a name that is markup.
var sample = fmt.Sprintf(`
  - {name: blog, signals: [{query: daily, capacity: 100}], step: 5m, history: 7d, utilization: 0.7, warmup: 2m, max: 40, owner: Editors, target: {hpa: {namespace: web, name: blog}}}
  - {name: capped, signals: [{query: daily, capacity: 10}], step: 5m, history: 7d, utilization: 0.7, max: 200, mode: enforce, target: {hpa: {namespace: web, name: capped}}}
  - {name: down, signals: [{query: down, capacity: 100}], step: 5m, history: 7d}
  - {name: shop, signals: [{query: daily, capacity: 100}], step: 5m, history: 7d, utilization: 0.7, max: 40, mode: enforce, target: {hpa: {namespace: web, name: shop}}}
  - {name: %q, signals: [{name: "<b>cpu</b>", query: daily, capacity: 100}], step: 5m, history: 7d, goal: %[1]q}
`, hostile)

// company has two owners, and something of everything that lies ahead.
const company = `
  - {name: billing, owner: payments, signals: [{query: surging, capacity: 100}], step: 10m, history: 42d, timezone: Europe/Berlin}
  - {name: calm, signals: [{query: flat, capacity: 100}], step: 10m, history: 14d}
  - {name: cart, owner: shop, signals: [{query: daily, capacity: 100}], step: 5m, history: 7d, max: 40, mode: enforce, price: 0.5,
     target: {hpa: {namespace: shop, name: cart}}, labels: {tier: web}, events: [{name: sale, from: 2026-03-05, to: 2026-03-05, multiplier: 9}]}
  - {name: search, owner: shop, signals: [{query: daily, capacity: 100}], step: 5m, history: 14d, objective: 99.9%,
     max: 40, target: {hpa: {namespace: shop, name: search}}, events: [{name: sale, from: 2026-03-05, to: 2026-03-05, multiplier: 2}]}
  - {name: tight, owner: payments, signals: [{query: daily, capacity: 100}], step: 5m, history: 14d, objective: 99.5%, max: 5}
`

func fleetOf(members int) string {
	return fmt.Sprintf("\n  - {name: 'app-$n', for_each: n, signals: [{query: '%d', capacity: 100}], step: 5m, history: 3d}\n", members)
}

// A rig is the dashboard behind the real server, on a service under a stepped clock.
type rig struct {
	*service.Service
	t       testing.TB
	url     string
	stop    func()
	now     atomic.Pointer[time.Time]
	targets sync.Map

	outage atomic.Bool   // of the source
	answer chan struct{} // the query "slow" waits until it is closed
}

// newRig starts at 07:00 on a Monday, an hour before the load rises. It has run no cycle.
func newRig(t testing.TB, workloads string) *rig {
	t.Helper()
	r := &rig{t: t}
	r.start(mainSource, workloads, r)
	return r
}

// config puts generated load in place of the source "main".
func (r *rig) config(sources, workloads, writeToken string) *config.Config {
	c, err := config.Parse("test.yaml", strings.NewReader(fmt.Sprintf(`
cycle: "@every 5m"
api: {tokens: [{name: oncall, role: write, token: %s}, {name: viewer, token: %s}]}
sources: %s
workloads:%s`, writeToken, reader, sources, workloads)))
	require.NoError(r.t, err)
	c.Sources["main"] = config.Source{Custom: source{r}}
	return c
}

func (r *rig) reload(workloads, writeToken string) {
	require.NoError(r.t, r.Reload(func() (*config.Config, error) { return r.config(mainSource, workloads, writeToken), nil }))
}

func (r *rig) start(sources, workloads string, targets service.Targets) {
	t := r.t
	r.now.Store(new(time.Date(2026, 3, 2, 7, 0, 0, 0, time.UTC)))
	r.answer = make(chan struct{})
	c := r.config(sources, workloads, writer)
	st, err := store.Open(t.TempDir())
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, st.Close()) })
	r.Service, err = service.New(t.Context(), service.Options{Config: c, Store: st, Targets: targets, Now: func() time.Time { return *r.now.Load() }})
	require.NoError(t, err)

	server := api.New(r.Service, api.Options{Pages: web.New})
	require.NoError(t, server.Listen("127.0.0.1:0"))
	ctx, cancel := context.WithCancel(t.Context())
	var serving sync.WaitGroup
	serving.Go(func() { assert.NoError(t, server.Serve(ctx)) })
	r.url, r.stop = server.URL(), func() { cancel(); serving.Wait() }
	t.Cleanup(r.stop)
}

// run has a cycle now, and one every five minutes of the span.
func (r *rig) run(span time.Duration) *rig {
	for end := r.Now().Add(span); ; r.now.Store(new(r.Now().Add(5 * time.Minute))) {
		require.NoError(r.t, r.Cycle(r.t.Context()))
		if !r.Now().Before(end) {
			return r
		}
	}
}

// daily is 100 at night and 1,000 from 08:00 to 20:00.
func daily(t time.Time) float64 {
	if h := t.UTC().Hour(); h >= 8 && h < 20 {
		return 1000
	}
	return 100
}

// source fails the query "down", and answers a number with a fleet of that many. The query "surging"
// has a surge each Wednesday at 22:00, and "flat" no rise at all.
type source struct{ *rig }

func (source) Settle(string, time.Duration) time.Duration { return 0 }

func (s source) Read(ctx context.Context, query string, from, to time.Time, step time.Duration) (ingest.Result, error) {
	if query == "down" {
		return ingest.Result{}, errors.New("connection refused <i>by the server</i>")
	}
	if s.outage.Load() {
		return ingest.Result{}, ingest.Errorf(ingest.ErrDenied, "the key has expired")
	}
	if query == "slow" {
		select {
		case <-s.answer:
		case <-ctx.Done():
			return ingest.Result{}, ctx.Err()
		}
	}
	load := series.Missing(from, to, step)
	for i := range load.Values {
		switch at := load.Time(i).UTC(); {
		case query == "flat":
			load.Values[i] = 100
		case query == "surging" && at.Weekday() == time.Wednesday && at.Hour() == 22 && at.Minute() < 30:
			load.Values[i] = 3000
		default:
			load.Values[i] = daily(at)
		}
	}
	members, _ := strconv.Atoi(query)
	var result ingest.Result
	for n := range max(1, members) {
		result.Series = append(result.Series, ingest.Labelled{Labels: map[string]string{"n": fmt.Sprintf("%05d", n)}, Series: load})
	}
	return result, nil
}

func (r *rig) Open(_ target.Ref, workload string) (schedule.Target, error) {
	a, _ := r.targets.LoadOrStore(workload, &autoscaler{rig: r, last: schedule.Write{Min: 2}})
	return a.(*autoscaler), nil
}

// An autoscaler follows the load ten minutes late.
type autoscaler struct {
	rig  *rig
	mu   sync.Mutex
	last schedule.Write
}

func (a *autoscaler) Observe(context.Context) (schedule.Observation, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	ready := max(a.last.Min, int(daily(a.rig.now.Load().Add(-10*time.Minute))/70))
	return schedule.Observation{Min: a.last.Min, Marks: a.last.Marks, Max: 40, Least: 1, Replicas: ready, Ready: ready, Version: "1"}, nil
}

func (a *autoscaler) Apply(_ context.Context, w schedule.Write) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.last = w
	return nil
}

type page struct {
	status int
	header http.Header
	html   string
}

// request posts the form, or gets the path if there is none.
func (r *rig) request(path string, form url.Values) *http.Request {
	r.t.Helper()
	method := http.MethodGet
	if form != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(r.t.Context(), method, r.url+path, strings.NewReader(form.Encode()))
	require.NoError(r.t, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	return request
}

// ask sends a request with a token, and follows any redirect.
func (r *rig) ask(token, path string, form url.Values) page {
	r.t.Helper()
	request := r.request(path, form)
	request.SetBasicAuth("", token)
	return r.read(http.DefaultClient.Do(request))
}

func (r *rig) read(response *http.Response, err error) page {
	r.t.Helper()
	require.NoError(r.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(r.t, err)
	return page{response.StatusCode, response.Header, string(body)}
}

func (r *rig) get(path string) page {
	r.t.Helper()
	p := r.ask(writer, path, nil)
	require.Equal(r.t, http.StatusOK, p.status, "%s: %s", path, p.html)
	return p
}

var tags = regexp.MustCompile(`<[^>]*>`)

// text returns the words of the page, one space apart.
func (p page) text() string {
	return html.UnescapeString(strings.Join(strings.Fields(tags.ReplaceAllString(p.html, " ")), " "))
}

// all returns what the pattern's group matches in the page, each time.
func (p page) all(pattern string) []string {
	var found []string
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(p.html, -1) {
		found = append(found, html.UnescapeString(match[1]))
	}
	return found
}

func (p page) rows() []string { return p.all(`<th scope="row"><a [^>]*>([^<]*)`) }
