package prometheus

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/ingest"
)

// writeFleet answers a range query at a 1-minute step with values of 16 or 17 digits, as rate() gives.
// All members have the same ones, so that writing costs little beside reading.
func writeFleet(w io.Writer, members int, start, end int64) {
	random := rand.New(rand.NewPCG(1, 2))
	var values []byte
	for at := start; at <= end; at += 60 {
		values = fmt.Appendf(values, `,[%d,"%v"]`, at, 1000*random.Float64())
	}
	out := bufio.NewWriterSize(w, 1<<16)
	fmt.Fprint(out, `{"status":"success","data":{"resultType":"matrix","result":[`)
	for m := range members {
		if m > 0 {
			fmt.Fprint(out, ",")
		}
		fmt.Fprintf(out, `{"metric":{"app":"app-%d"},"values":[%s]}`, m, values[1:])
	}
	fmt.Fprint(out, "]}}")
	_ = out.Flush() // the reader reports a short reply
}

// BenchmarkFleet reads 10,000 series over loopback. The server's work is included.
func BenchmarkFleet(b *testing.B) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		start, _ := strconv.ParseInt(r.FormValue("start"), 10, 64)
		end, _ := strconv.ParseInt(r.FormValue("end"), 10, 64)
		writeFleet(w, 10_000, start, end)
	}))
	defer server.Close()
	source, err := New(Config{URL: server.URL})
	require.NoError(b, err)
	q := ingest.Query{Text: "sum by (app) (rate(requests_total[2m]))", Step: time.Minute, By: "app"}
	now := time.Unix(1_800_000_000, 0)

	for _, span := range []time.Duration{20 * time.Minute, 24 * time.Hour, 28 * 24 * time.Hour} {
		b.Run(model.Duration(span).String(), func(b *testing.B) {
			samples := 0
			for b.Loop() {
				require.NoError(b, ingest.NewReader("main", source, ingest.Limits{}).Scan(b.Context(), q, now.Add(-span), now, func(batch ingest.Batch) error {
					samples += len(batch.Members) * len(batch.Members["app-0"].Values)
					return nil
				}))
			}
			var memory runtime.MemStats
			runtime.ReadMemStats(&memory)
			b.ReportMetric(float64(samples)/b.Elapsed().Seconds(), "samples/s")
			b.ReportMetric(float64(memory.Sys)/1e6, "peak-MB")
		})
	}
}

func BenchmarkDecode(b *testing.B) {
	const members, steps, start = 10_000, 100, 1_800_000_000
	var body bytes.Buffer
	writeFleet(&body, members, start, start+60*(steps-1))
	b.ReportAllocs()
	for b.Loop() {
		grid := ingest.NewGrid(time.Unix(start, 0), time.Unix(start+60*steps, 0), time.Minute)
		_, err := decode(bytes.NewReader(body.Bytes()), grid.Sink)
		require.NoError(b, err)
	}
	b.ReportMetric(float64(b.N)*members*steps/b.Elapsed().Seconds(), "samples/s")
}
