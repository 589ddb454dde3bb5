package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestInputRefusesFlagsThatDoNotFit(t *testing.T) {
	for flags, want := range map[string]string{
		"":                                 "give one of",
		"--csv - --config -":               "only one of",
		"--prometheus http://unused.test":  "--prometheus goes with --query",
		"--csv - --step 5m":                "--step goes with --prometheus",
		"--config - --decimal comma":       "--decimal goes with --csv or --json",
		"--csv - --date-order myd":         "use dmy, mdy or ymd",
		"--csv - --timezone Mars/Olympus":  `"Mars/Olympus" is unknown`,
		"--csv - --encoding morse":         `"morse" is unknown`,
		"--csv - --history 0s":             "must be from 1s",
		"--prometheus nowhere --query sum": "--prometheus:",
	} {
		status, _, stderr := runWithInput(t, "", append([]string{"backtest"}, strings.Fields(flags)...)...)
		assert.Equal(t, 2, status, flags)
		assert.Contains(t, stderr, want, flags)
	}
}

func TestImportThenExport(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "floorcast.yaml")
	require.NoError(t, os.WriteFile(path, []byte(`
sources: {main: {prometheus: {url: "http://unused.test"}}}
workloads: [{name: shop, signals: [{query: load, capacity: 10}]}]`), 0o600))
	where := []string{"--config", path, "--data-dir", filepath.Join(dir, "data")}

	status, _, stderr := runWithInput(t, "", append([]string{"export"}, where...)...)
	assert.Equal(t, 1, status)
	assert.Contains(t, stderr, "no history is stored")
	assert.NoDirExists(t, filepath.Join(dir, "data"))

	start := time.Now().UTC().Truncate(time.Hour).Add(-time.Hour)
	first, second := start.Format(time.RFC3339), start.Add(time.Minute).Format(time.RFC3339)
	wide := "Time,web,api\n" + first + ",1.5K,3\n" + second + ",900,4\n"
	importing := append([]string{"import", "--csv", "-", "--workload", "shop"}, where...)
	status, _, stderr = runWithInput(t, wide, importing...)
	assert.Equal(t, 1, status)
	assert.Contains(t, stderr, `choose with --series from "web", "api"`)

	status, stdout, stderr := runWithInput(t, wide, append(importing, "--series", "web")...)
	require.Zero(t, status, stderr)
	assert.Contains(t, stdout, "shop: stored 2 samples")

	status, stdout, stderr = runWithInput(t, "", append([]string{"export"}, where...)...)
	require.Zero(t, status, stderr)
	assert.Equal(t, "series,timestamp,value\nshop,"+first+",1500\nshop,"+second+",900\n", stdout)
}
