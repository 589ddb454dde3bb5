package influx

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/ingest"
	"github.com/floorcast/floorcast/ingest/endpoint"
)

// core3 answers as /query of InfluxDB 3 Core does (influxdb3_server/src/http/v1.rs): with no body
// where there are no rows, with no chunk marked partial, and over at most 432 files of ten minutes.
// It holds a sample each minute from born, whose value is the minute's number.
func core3(t *testing.T, born time.Time, refuse func(w http.ResponseWriter, message string)) *Source {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var from, to int64
		_, where, _ := strings.Cut(r.FormValue("q"), "WHERE ")
		_, err := fmt.Sscanf(where, "time >= %ds AND time < %ds", &from, &to)
		assert.NoError(t, err)
		from = max(from, born.Unix())
		if (to-from)/600 > 432 {
			refuse(w, "External error: Query would scan 432 Parquet files, exceeding the file limit")
			return
		}
		for from < to {
			var rows []string
			for ; from < to && len(rows) < 1000; from += 60 {
				rows = append(rows, fmt.Sprintf("[%d,%d]", from*1000, from/60))
			}
			fmt.Fprintf(w, `{"results":[{"statement_id":0,"series":[{"name":"m","columns":["time","sum"],"values":[%s]}]}]}`+"\r\n", strings.Join(rows, ","))
		}
	}))
	t.Cleanup(server.Close)
	source, err := New(Config{Config: endpoint.Config{URL: server.URL}, Database: "db"})
	require.NoError(t, err)
	return source
}

func TestFourWeeksAreReadFromVersion3(t *testing.T) {
	const day = 24 * time.Hour
	now := time.Date(2026, 4, 13, 0, 0, 0, 0, time.UTC)
	for name, c := range map[string]struct {
		age    time.Duration
		refuse func(w http.ResponseWriter, message string)
	}{
		"a young database":     {age: 2 * day},
		"the limit as text":    {28 * day, func(w http.ResponseWriter, m string) { http.Error(w, m, http.StatusInternalServerError) }},
		"the limit as JSON":    {28 * day, func(w http.ResponseWriter, m string) { http.Error(w, `{"error":"`+m+`"}`, http.StatusBadRequest) }},
		"the limit inside 200": {28 * day, func(w http.ResponseWriter, m string) { fmt.Fprintf(w, `{"results":[{"error":%q}]}`, m) }},
	} {
		t.Run(name, func(t *testing.T) {
			reader, right := ingest.NewReader("core", core3(t, now.Add(-c.age), c.refuse), ingest.Limits{}), 0
			require.NoError(t, reader.Scan(t.Context(), ingest.Query{Text: selection, Step: time.Minute}, now.Add(-28*day), now, func(b ingest.Batch) error {
				s := b.Members[""]
				for i, v := range s.Values {
					if v == float64(s.Time(i).Unix()/60) {
						right++
					}
				}
				return nil
			}))
			assert.Equal(t, int(c.age/time.Minute), right)
		})
	}
}

func TestTheCauseIsTakenFromTheBody(t *testing.T) {
	for name, c := range map[string]struct {
		query  string
		status int
		body   string
		kind   error
		want   string
	}{
		"version 2":       {selection, 400, `{"code":"invalid","message":"failed to parse query"}`, ingest.ErrBadQuery, "Bad Request: failed to parse query"},
		"version 2, Flux": {pipeline, 404, `{"code":"not found","message":"could not find bucket \"b\""}`, ingest.ErrBadQuery, `could not find bucket "b"`},
		"version 3":       {selection, 404, `{"error":"database not found: db"}`, ingest.ErrBadQuery, "not found: db; set the source's database"},
		"version 3, text": {selection, 500, "error while planning query for hunter2", ingest.ErrBadReply, "error while planning query for <secret>"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := read(t, c.query, func(w http.ResponseWriter, _ *http.Request) { http.Error(w, c.body, c.status) })
			require.ErrorIs(t, err, c.kind)
			assert.ErrorContains(t, err, c.want)
		})
	}
}
