package config_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/internal/config"
)

func withForecast(forecast string) (*config.Config, error) {
	return config.Parse("/etc/floorcast/floorcast.yaml", strings.NewReader(`
sources: {main: {prometheus: {url: "http://127.0.0.1"}}}
overlays: [{match: {names: [shop]}, signals: [{name: load, forecast: `+forecast+`}]}]
workloads: [{name: shop, signals: [{query: q, capacity: 1}]}]`))
}

func TestOnlyTheConfigItselfCanNameAFileOfForecasts(t *testing.T) {
	c, err := withForecast("{file: lstm.csv}")
	require.NoError(t, err)
	signal := config.Signal{Question: config.Question{Query: "q"}, Capacity: 1}
	w, err := c.Admit(config.Spec{Name: "shop", Signals: []config.Signal{signal}})
	require.NoError(t, err)
	assert.Equal(t, "/etc/floorcast/lstm.csv", w.Outside(0).Path)

	signal.Forecast = &config.Forecast{File: "lstm.csv"}
	_, err = c.Admit(config.Spec{Name: "shop", Signals: []config.Signal{signal}})
	assert.ErrorContains(t, err, "can be named only in floorcast's own config")
}

func TestBadForecastSettings(t *testing.T) {
	for forecast, want := range map[string]string{
		"{max_age: 1h}":                         "needs either a file or a query",
		"{file: a.csv, query: q}":               "needs either a file or a query",
		"{file: a.csv, ahead: 15m}":             "go with a query",
		"{query: q, ahead: 10m}":                "from 12m",
		"{query: q, ahead: 15m, source: other}": "other",
		"{query: q, ahead: 15m, max_age: 1h}":   "goes with a file",
	} {
		_, err := withForecast(forecast)
		assert.ErrorContains(t, err, want, forecast)
	}
}
