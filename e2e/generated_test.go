//go:build e2e

package e2e

import (
	"bufio"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/VictoriaMetrics/metricsql"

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

// selects returns whether the regular expressions in a query's selector match a value.
func selects(query string) (func(string) bool, error) {
	parsed, err := metricsql.Parse(query)
	if err != nil {
		return nil, err
	}
	wanted := map[*regexp.Regexp]bool{}
	metricsql.VisitAll(parsed, func(e metricsql.Expr) {
		if selector, ok := e.(*metricsql.MetricExpr); ok {
			for _, matcher := range selector.LabelFilterss[0] {
				if matcher.IsRegexp {
					wanted[regexp.MustCompile("^(?:"+matcher.Value+")$")] = !matcher.IsNegative
				}
			}
		}
	})
	return func(value string) bool {
		for pattern, match := range wanted {
			if pattern.MatchString(value) != match {
				return false
			}
		}
		return true
	}, nil
}

// generatedPrometheus answers every range query with a series for each workload of a fleet that it selects.
func generatedPrometheus(t testing.TB, workloads int) *counted {
	names := make([]string, workloads)
	for n := range names {
		names[n], _ = fleetLoad(n)
	}
	return count(t, func(w http.ResponseWriter, r *http.Request) {
		seconds := func(key string) int64 {
			v, _ := strconv.ParseFloat(r.FormValue(key), 64)
			return int64(v)
		}
		start, end, step := seconds("start"), seconds("end"), seconds("step")
		selected, err := selects(r.FormValue("query"))
		if step <= 0 || err != nil {
			http.Error(w, "only range queries, with a step in seconds", http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		out := bufio.NewWriterSize(w, 1<<16)
		fmt.Fprint(out, `{"status":"success","data":{"resultType":"matrix","result":[`)
		var line []byte
		separator := ""
		for n, name := range names {
			if !selected(name) {
				continue
			}
			_, load := fleetLoad(n)
			line, separator = fmt.Appendf(line[:0], `%s{"metric":{"app":%q},"values":[`, separator, name), ","
			for at := start; at <= end; at += step {
				line = append(strconv.AppendInt(append(line, '['), at, 10), ',', '"')
				line = append(strconv.AppendFloat(line, load(time.Unix(at, 0)), 'g', 9, 64), '"', ']', ',')
			}
			line = append(line[:len(line)-1], ']', '}')
			_, _ = out.Write(line) // a client that has gone needs no answer
		}
		fmt.Fprint(out, "]}}")
		_ = out.Flush()
	})
}
