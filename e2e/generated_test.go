//go:build e2e

package e2e

import (
	"bufio"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/floorcast/floorcast/internal/demo"
)

// fleetLoad returns the load of the nth workload of a generated fleet, and its name.
func fleetLoad(n int) (name string, at func(time.Time) float64) {
	loads := demo.Loads()
	load := loads[n%len(loads)].Variant(n)
	shift := time.Duration(n*7919%1440) * time.Minute // so that some workload is always on a ramp
	return fmt.Sprint(load.Name, "-", n), func(t time.Time) float64 { return load.At(t.Add(shift)) * 80 / load.Capacity }
}

// A counted server knows how many requests it has had, and the most at one time.
type counted struct {
	*httptest.Server
	requests, active, busiest atomic.Int64
}

func count(t testing.TB, handler http.HandlerFunc) *counted {
	c := &counted{}
	c.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c.requests.Add(1)
		c.busiest.Store(max(c.busiest.Load(), c.active.Add(1)))
		defer c.active.Add(-1)
		handler(w, r)
	}))
	t.Cleanup(c.Close)
	return c
}

// generatedPrometheus answers every range query with a series for each workload of a fleet.
func generatedPrometheus(t testing.TB, workloads int) *counted {
	return count(t, func(w http.ResponseWriter, r *http.Request) {
		seconds := func(key string) int64 {
			v, _ := strconv.ParseFloat(r.FormValue(key), 64)
			return int64(v)
		}
		start, end, step := seconds("start"), seconds("end"), seconds("step")
		if step <= 0 {
			http.Error(w, "only range queries, with a step in seconds", http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		out := bufio.NewWriterSize(w, 1<<16)
		fmt.Fprint(out, `{"status":"success","data":{"resultType":"matrix","result":[`)
		var line []byte
		for n := range workloads {
			name, load := fleetLoad(n)
			line = fmt.Appendf(line[:0], `,{"metric":{"app":%q},"values":[`, name)
			for at := start; at <= end; at += step {
				line = append(strconv.AppendInt(append(line, '['), at, 10), ',', '"')
				line = append(strconv.AppendFloat(line, load(time.Unix(at, 0)), 'g', 9, 64), '"', ']', ',')
			}
			line = append(line[:len(line)-1], ']', '}')
			_, _ = out.Write(line[max(0, 1-n):]) // a client that has gone needs no answer
		}
		fmt.Fprint(out, "]}}")
		_ = out.Flush()
	})
}
