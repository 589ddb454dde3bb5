//go:build e2e

package ingest_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/ingest"
	"github.com/floorcast/floorcast/ingest/endpoint"
	"github.com/floorcast/floorcast/ingest/influx"
	"github.com/floorcast/floorcast/internal/testbed"
)

// telegraf returns what Telegraf's nginx input would write every 10 s. Each host restarts, and so
// resets its counter, about every 100 minutes.
func (w world) telegraf() (lines []byte) {
	const every = 10 * time.Second
	for _, h := range w.hosts {
		total, n, last := 0.0, 0, w.From
		for end, load := range (testbed.Metric{Load: h.load, Scrape: every}).Samples {
			if n++; n%601 == 0 {
				total = 0
			}
			total, last = total+load*end.Sub(last).Seconds(), end // it counts on through an outage
			lines = fmt.Appendf(lines, "nginx,app=%s,host=%s requests=%.0fi,active=%v %d\n", h.app, h.name, total, load, end.Unix()-1)
		}
	}
	return lines
}

// documented returns the query in the manual's code block with the given title.
func documented(t *testing.T, title string) string {
	manual, err := os.ReadFile("../docs/sources.md")
	require.NoError(t, err)
	_, rest, found := strings.Cut(string(manual), "```"+title+"\n")
	require.True(t, found, title)
	query, _, _ := strings.Cut(rest, "```")
	return strings.TrimSpace(query)
}

func influxQL(query string) dialect {
	only := func(app string) string {
		return strings.Replace(query, "FROM nginx WHERE", "FROM nginx WHERE app = '"+app+"' AND", 1)
	}
	return dialect{total: only("shop"), nothing: only("none"), fleet: query + ", app", broken: strings.Replace(query, "mean(", "nonsense(", 1)}
}

func flux(query string) dialect {
	only := func(app string) string { return strings.Replace(query, `"nginx"`, `"nginx" and r.app == "`+app+`"`, 1) }
	return dialect{
		total: only("shop"), nothing: only("none"),
		fleet:  strings.Replace(query, "group()", `group(columns: ["app"])`, 1),
		broken: query + " |> nonsense()",
	}
}

func TestE2EInfluxDB(t *testing.T) {
	for _, program := range []string{testbed.Influx16, testbed.Influx18} {
		t.Run(program, func(t *testing.T) {
			w := newWorld(26 * time.Hour)
			server := testbed.StartInflux(t, program, w.telegraf())
			open := func(database string) ingest.Source {
				source, err := influx.New(influx.Config{Config: endpoint.Config{URL: server.URL}, Database: database})
				require.NoError(t, err)
				return source
			}
			source := open(testbed.InfluxDatabase)
			for _, kind := range []string{"counter", "gauge"} {
				t.Run("InfluxQL "+kind, func(t *testing.T) { testContract(t, w, source, influxQL(documented(t, "sql "+kind))) })
				if program == testbed.Influx18 {
					t.Run("Flux "+kind, func(t *testing.T) { testContract(t, w, source, flux(documented(t, "flux "+kind))) })
				}
			}

			_, err := open("missing").Read(t.Context(), documented(t, "sql gauge"), w.gap.To, w.To, time.Minute)
			assert.ErrorContains(t, err, "database not found: missing; set the source's database", "an error inside a 200")
			_, err = source.Read(t.Context(), strings.Replace(documented(t, "flux gauge"), "telegraf", "missing", 1), w.gap.To, w.To, time.Minute)
			assert.ErrorIs(t, err, ingest.ErrBadQuery)
			if program == testbed.Influx18 {
				late := documented(t, "flux gauge") + ` |> yield(name: "good") |> map(fn: (r) => ({r with _value: float(v: string(v: r._time))})) |> yield(name: "bad")`
				_, err = source.Read(t.Context(), late, w.gap.To, w.To, time.Minute)
				assert.ErrorIs(t, err, ingest.ErrBadQuery, "an error after good rows")
			}
		})
	}
}
