package main

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/testbed"
)

// An answer is what one interface made of a config: whether it failed, and a pattern of what it said.
type answer struct {
	fails bool
	says  string
}

func passes(says string) answer  { return answer{false, says} }
func refuses(says string) answer { return answer{true, says} }

type answers struct{ check, backtest, forecast, serve, apiStatus, apiBacktest, apiForecast answer }

func TestEveryInterfaceJudgesAlike(t *testing.T) {
	now := time.Now().UTC()
	steady := func(time.Time) float64 { return 400 }
	only := func(measured func(time.Time) bool, load float64) func(time.Time) float64 {
		return func(t time.Time) float64 { return map[bool]float64{true: load, false: math.NaN()}[measured(t)] }
	}
	all := func(a answer) answers { return answers{a, a, a, a, a, a, a} }
	const clipped, shift = "is clipped: it sits at 500", "rose by a factor of 2 "
	const noMax, average, counter = "enforced with no max", "average per replica", "values only rise"
	event := fmt.Sprintf("max: 12, events: [{name: sale, from: %s, to: %s, multiplier: 3}]",
		now.Add(-time.Hour).Format(time.RFC3339), now.Add(48*time.Hour).Format(time.RFC3339))

	for name, tc := range map[string]struct {
		load            func(time.Time) float64
		query, settings string
		flags           string // for backtest and forecast
		want            answers
	}{
		"a source that lags 10 minutes is stale": {
			load: only(func(t time.Time) bool { return now.Sub(t) > 10*time.Minute }, 400),
			want: answers{check: refuses("no data on the load since"), serve: refuses("no data on the load since"), apiStatus: passes("HEALTH_FAILING")},
		},
		"two days of office hours are enough": {
			load: only(func(t time.Time) bool { return now.Sub(t) < 57*time.Hour && int(now.Sub(t).Hours())%24 < 7 }, 400),
			want: answers{serve: passes("peak at 400"), forecast: passes(",400,"), apiStatus: passes("HEALTH_OK")},
		},
		"half a day is too little": {
			load: only(func(t time.Time) bool { return now.Sub(t) < 12*time.Hour }, 400),
			want: answers{
				refuses("too little history"), refuses("too little history"), refuses("too little history"), refuses("too little history"),
				passes("HEALTH_FAILING"), refuses("too little history"), refuses("too little history"),
			},
		},
		"a CloudWatch sum of 5 minutes is spread over them": {
			query: "App Requests Sum", load: only(func(t time.Time) bool { return t.Minute()%5 == 0 }, 400*300),
			want: answers{
				passes("load: 400 at"), passes(`"peak_floor": [4-6],`), passes(",400,"), passes("peak at 400 "),
				passes(`"load":400`), passes(`"peak_floor":[4-6]\b`), passes(`\[400,`),
			},
		},
		"a raw counter is refused": {
			load: func(t time.Time) float64 { return float64(t.Unix()-now.Unix())/60 + 1e4 },
			want: answers{refuses(counter), refuses(counter), refuses(counter), refuses(counter), passes(counter), refuses(counter), refuses(counter)},
		},
		"an average per replica is pointed out": {
			query: "avg(load)", load: steady,
			want: answers{check: refuses(average), backtest: passes(average), forecast: passes(average), serve: passes(average), apiStatus: passes(average), apiBacktest: passes(average)},
		},
		"clipped load is pointed out": {
			load: func(t time.Time) float64 { return min(500, 400+200*math.Sin(2*math.Pi*t.Sub(now).Hours()/24)) },
			want: answers{check: passes(clipped), backtest: passes(clipped), serve: passes(clipped), apiStatus: passes(clipped), apiBacktest: passes(clipped)},
		},
		"a lasting change is followed and pointed out": {
			load: func(t time.Time) float64 { return map[bool]float64{true: 800, false: 400}[now.Sub(t) < 5*time.Hour] },
			want: answers{passes(shift), passes(shift), passes(`,(79\d|80\d)\b`), passes(shift), passes(shift), passes(shift), passes(`\[(79\d|80\d)\b`)},
		},
		"absurd samples are gaps": {
			load: func(t time.Time) float64 {
				return map[bool]float64{true: 1.8e19, false: 400}[t.Before(now) && now.Sub(t)%(30*time.Hour) < 2*time.Minute]
			},
			want: answers{check: passes("load: 400 at"), backtest: passes("count as gaps"), forecast: passes(",400,"), serve: passes("peak at 400"), apiBacktest: passes("count as gaps"), apiForecast: passes(`\[400,`)},
		},
		"an unset warmup is 3m": {
			load: steady,
			want: answers{check: passes("3m warm-up"), backtest: passes(`"warmup_seconds": 180`), apiBacktest: passes(`"warmup_seconds":180`)},
		},
		"a warmup of 0 stays": {
			load: steady, settings: "warmup: 0s",
			want: answers{check: passes("0s warm-up"), backtest: passes(`"warmup_seconds": 0`), apiBacktest: passes(`"warmup_seconds":0`)},
		},
		"an event multiplies the forecast": {
			load: steady, settings: event,
			want: answers{passes("meets a cap"), passes("meets a cap"), passes(",1200,"), passes("to 12"), passes("meets a cap"), passes("meets a cap"), passes(`\[1200,`)},
		},
		"enforcing with no max is taken, with a warning": {
			load: steady, settings: "mode: enforce", flags: "--timezone Europe/Berlin",
			want: func() answers { a := all(passes(noMax)); a.apiForecast.says = ""; return a }(),
		},
	} {
		t.Run(name, func(t *testing.T) {
			now = time.Now().UTC() // the loads go by it, and the cases before may have taken minutes
			writeConfig(t, tc.load, tc.query, tc.settings)
			tc.want.check.of(t, "check")
			tc.want.backtest.of(t, "backtest --config floorcast.yaml --format json --compare none "+tc.flags)
			tc.want.forecast.of(t, "forecast --config floorcast.yaml --format csv --horizon 10m "+tc.flags)
			tc.want.serve.of(t, "serve --once")
			url := serveOneCycle(t)
			tc.want.apiStatus.ofCall(t, url, "ListWorkloads", `{}`)
			tc.want.apiBacktest.ofCall(t, url, "Backtest", `{"workload": "web"}`)
			tc.want.apiForecast.ofCall(t, url, "GetForecast", `{"workload": "web", "horizon": "600s"}`)
		})
	}
}

func (a answer) of(t *testing.T, line string) {
	t.Helper()
	var out, errs strings.Builder
	status := run(t.Context(), strings.Fields(line), nil, &out, &errs)
	assert.Equal(t, a.fails, status != 0, "%s: %.2000s", line, errs.String()+out.String())
	assert.Regexp(t, a.says, errs.String()+out.String(), line)
}

func (a answer) ofCall(t *testing.T, url, method, request string) {
	t.Helper()
	response, err := http.Post(url+"/floorcast.v1.FloorcastService/"+method, "application/json", strings.NewReader(request))
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	assert.Equal(t, a.fails, response.StatusCode != http.StatusOK, "%s: %.2000s", method, body)
	assert.NotEqual(t, http.StatusInternalServerError, response.StatusCode, method)
	assert.Regexp(t, a.says, strings.ReplaceAll(string(body), `": `, `":`), method) // protojson varies its spacing
}

func serveOneCycle(t *testing.T) (url string) {
	c, err := config.Load(defaultConfig)
	require.NoError(t, err)
	log := slog.New(slog.DiscardHandler)
	in, err := openInstallation(t.Context(), c, defaultDataDir, log)
	require.NoError(t, err)
	require.NoError(t, in.Cycle(t.Context()))
	server, err := listen(in.Service, "127.0.0.1:0", defaultDataDir, log)
	require.NoError(t, err)
	ctx, stop := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- server.Serve(ctx) }()
	t.Cleanup(func() {
		stop()
		assert.NoError(t, <-done)
		in.close()
	})
	return server.URL()
}

// writeConfig moves to a new folder with one workload, whose source is a stand-in for Prometheus or,
// if the query has spaces, for CloudWatch.
func writeConfig(t *testing.T, load func(time.Time) float64, query, settings string) {
	t.Chdir(t.TempDir())
	handler, source := prometheusOf(load), "prometheus: {url: %q}"
	if query == "" {
		query = "load"
	} else if strings.Contains(query, " ") {
		handler, source = cloudWatchOf(load), "cloudwatch: {region: us-east-1, endpoint: %q}"
	}
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	testbed.UseAWS(t, server.URL)
	text := fmt.Sprintf("sources: {main: {"+source+"}}\nworkloads: [{name: web, history: 3d, utilization: 0.7, signals: [{query: %q, capacity: 100}], %s}]", server.URL, query, settings)
	require.NoError(t, os.WriteFile(defaultConfig, []byte(text), 0o600))
}

// eachMinute calls sample for the measured minutes of [from, to] that have begun.
func eachMinute(load func(time.Time) float64, from, to time.Time, sample func(time.Time, float64)) {
	for at, now := from, time.Now(); !at.After(to) && at.Before(now); at = at.Add(time.Minute) {
		if v := load(at); !math.IsNaN(v) {
			sample(at, v)
		}
	}
}

func prometheusOf(load func(time.Time) float64) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		start, _ := strconv.ParseInt(r.FormValue("start"), 10, 64)
		end, _ := strconv.ParseInt(r.FormValue("end"), 10, 64)
		var values []string
		eachMinute(load, time.Unix(start, 0), time.Unix(end, 0), func(at time.Time, v float64) {
			values = append(values, fmt.Sprintf(`[%d,"%g"]`, at.Unix(), v))
		})
		fmt.Fprintf(w, `{"status":"success","data":{"resultType":"matrix","result":[{"metric":{},"values":[%s]}]}}`, strings.Join(values, ","))
	}
}

func cloudWatchOf(load func(time.Time) float64) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		start, _ := time.Parse(time.RFC3339, r.FormValue("StartTime"))
		end, _ := time.Parse(time.RFC3339, r.FormValue("EndTime"))
		var stamps, values strings.Builder
		eachMinute(load, start, end.Add(-time.Second), func(at time.Time, v float64) {
			fmt.Fprintf(&stamps, "<member>%s</member>", at.Format(time.RFC3339))
			fmt.Fprintf(&values, "<member>%g</member>", v)
		})
		fmt.Fprintf(w, `<GetMetricDataResponse><GetMetricDataResult><MetricDataResults><member><Id>m0</Id><StatusCode>Complete</StatusCode>
<Timestamps>%s</Timestamps><Values>%s</Values></member></MetricDataResults></GetMetricDataResult></GetMetricDataResponse>`, &stamps, &values)
	}
}
