package influx

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/influxdata/influxdb-client-go/v2/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/ingest"
	"github.com/floorcast/floorcast/ingest/endpoint"
)

const (
	selection = `SELECT sum(v) FROM m WHERE $timeFilter GROUP BY time($interval)`
	pipeline  = `from(bucket: "b") |> range(start: v.timeRangeStart) |> aggregateWindow(every: v.windowPeriod, fn: sum)`

	partialChunk = `{"results":[{"series":[{"name":"m","columns":["time","sum"],"values":[[0,1.5],[60000,null]],"partial":true}],"partial":true}]}` + "\n"
	lastChunk    = `{"results":[{"series":[{"name":"m","columns":["time","sum"],"values":[[120000,3]]}]}]}` + "\n"
	fluxTable    = "#datatype,string,long,dateTime:RFC3339,long,string\r\n#group,false,false,false,false,true\r\n#default,_result,,,,\r\n" +
		",result,table,_time,_value,app\r\n,,0,1970-01-01T00:00:00Z,2,shop\r\n,,0,1970-01-01T00:01:00Z,,shop\r\n"
	fluxError = "\r\n#datatype,string,string\r\n#group,true,true\r\n#default,,\r\n,error,reference\r\n,shard is closed,\r\n"
)

func read(t *testing.T, query string, handler http.HandlerFunc) (ingest.Result, error) {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/csv")
		handler(w, r)
	}))
	defer server.Close()
	source, err := New(Config{Config: endpoint.Config{URL: server.URL + "/influx", Token: "hunter2"}, Database: "db", Org: "acme"})
	require.NoError(t, err)
	return source.Read(t.Context(), query, time.Unix(0, 0), time.Unix(180, 0), time.Minute)
}

func TestBothLanguagesCarryTheTokenAndKeepThePath(t *testing.T) {
	for query, c := range map[string]struct{ url, reply string }{
		selection: {`^/influx/query\?.*db=db`, partialChunk + lastChunk},
		pipeline:  {`^/influx/api/v2/query\?org=acme`, fluxTable},
	} {
		got, err := read(t, query, func(w http.ResponseWriter, r *http.Request) {
			assert.Equal(t, "Token hunter2", r.Header.Get("Authorization"))
			assert.Regexp(t, c.url, r.URL.String())
			fmt.Fprint(w, c.reply)
		})
		require.NoError(t, err)
		assert.Len(t, got.Series, 1)
	}
}

func TestNothingIsLearnedFromAReplyThatIsNotWhole(t *testing.T) {
	for name, c := range map[string]struct {
		query, body string
		hangUp      bool
		kind        error
	}{
		"the last chunk is missing": {query: selection, body: partialChunk, kind: ingest.ErrBadReply},
		"the row limit was reached": {query: selection, body: strings.Replace(partialChunk, `],"partial":true}]}`, "]}]}", 1), kind: ingest.ErrBadReply},
		"an empty body":             {query: selection, kind: ingest.ErrBadReply},
		"cut in a chunk":            {query: selection, body: partialChunk + lastChunk[:40], kind: ingest.ErrBadReply},
		"a late error":              {query: selection, body: partialChunk + `{"results":[{"error":"shard hunter2 is closed"}]}`, kind: ingest.ErrBadQuery},
		"too many points":           {query: selection, body: `{"results":[{"error":"max-select-point limit exceeed: (9/1)"}]}`, kind: ingest.ErrTooLarge},
		"a text field":              {query: selection, body: strings.Replace(lastChunk, ",3]", `,"x"]`, 1), kind: ingest.ErrBadQuery},
		"two columns":               {query: selection, body: strings.Replace(lastChunk, `"sum"`, `"a","b"`, 1), kind: ingest.ErrSeveralSeries},
		"Flux: a late error":        {query: pipeline, body: fluxTable + fluxError, kind: ingest.ErrBadQuery},
		"Flux: cut between rows":    {query: pipeline, body: fluxTable, hangUp: true, kind: ingest.ErrBadReply},
		"Flux: a web page":          {query: pipeline, body: "<html>Sign in</html>", kind: ingest.ErrBadReply},
		"Flux: hosts not summed":    {query: pipeline, body: fluxTable + ",,0,1970-01-01T00:00:00Z,5,shop\r\n", kind: ingest.ErrSeveralSeries},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := read(t, c.query, func(w http.ResponseWriter, _ *http.Request) {
				if strings.HasPrefix(c.body, "<") {
					w.Header().Set("Content-Type", "text/html")
				}
				w.Header().Set("X-Influxdb-Version", "1.8.10")
				if c.hangUp {
					w.Header().Set("Content-Length", "9999")
				}
				fmt.Fprint(w, c.body)
			})
			require.ErrorIs(t, err, c.kind)
			assert.NotContains(t, err.Error(), "hunter2")
			assert.Empty(t, got.Series)
		})
	}
}

func TestOnlyReadingQueriesAreSent(t *testing.T) {
	for _, query := range []string{
		"DROP MEASUREMENT m",
		selection + "; DROP DATABASE db",
		strings.Replace(selection, "FROM", "INTO copy FROM", 1),
		`DROP MEASUREMENT "|>"`,
		"SELECT sum(v) FROM m GROUP BY time($interval)",
		"SELECT sum(v) FROM m WHERE $timeFilter GROUP BY time(5m)",
		pipeline + ` |> to(bucket: "copy")`,
		"save = to\n" + pipeline + ` |> save(bucket: "copy")`,
		"save = to\nx = " + pipeline + ` |> save(bucket: "copy")`,
		`import "experimental"` + "\n" + pipeline + ` |> experimental.to(bucket: "copy")`,
		`import db "sql"` + "\n" + pipeline,
		`from(bucket: "b") |> range(start: -1h)`,
	} {
		_, err := read(t, query, func(http.ResponseWriter, *http.Request) { t.Errorf("sent %s", query) })
		assert.ErrorIs(t, err, ingest.ErrBadQuery, query)
	}
	for _, query := range []string{
		`SELECT sum("into") FROM m WHERE note = '; DROP |>' AND $timeFilter GROUP BY time($__interval) fill(null);`,
		`import "math"` + "\n// to (see import)\n" + pipeline + ` |> filter(fn: (r) => r.to == "to(" and r.path =~ /to\/x/) |> toFloat()`,
	} {
		_, err := new(Source).Lint(query, time.Minute)
		assert.NoError(t, err, query)
	}
}

func TestFluxWindowsAreStampedWithTheirStart(t *testing.T) {
	for _, written := range []string{`fn: sum`, `fn: sum, timeSrc: "_stop"`, `timeSrc: "_start", fn: sum`} {
		got, err := renderFlux(strings.Replace(pipeline, "fn: sum", written, 1), time.Unix(0, 0), time.Unix(60, 0), time.Minute)
		require.NoError(t, err)
		assert.Contains(t, got, `range(start: 1970-01-01T00:00:00Z) |> aggregateWindow(timeSrc: "_start", every: 60s, fn: sum)`)
	}
}

func TestLintDoubtsAMeanOfHostsAndFilledZeros(t *testing.T) {
	advice, err := new(Source).Lint(strings.Replace(selection, "sum", "mean", 1)+" fill(0)", time.Minute)
	require.NoError(t, err)
	assert.Len(t, advice, 2)
}

func FuzzReplies(f *testing.F) {
	f.Add(partialChunk + lastChunk)
	f.Add(fluxTable + fluxError)
	f.Add("#,0")
	f.Fuzz(func(t *testing.T, body string) {
		grid := ingest.NewGrid(time.Unix(0, 0), time.Unix(180, 0), time.Minute)
		_, _ = decodeInfluxQL(strings.NewReader(body), grid.Sink)
		_ = decodeFlux(api.NewQueryTableResult(io.NopCloser(strings.NewReader(body))), grid.Sink)
		all, _ := grid.Series()
		for _, s := range all {
			require.Len(t, s.Values, 3)
		}
	})
}
