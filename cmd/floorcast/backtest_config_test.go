package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/evaluate"
	"github.com/floorcast/floorcast/evaluate/report"
	"github.com/floorcast/floorcast/internal/demo"
)

// backtestConfig writes a config whose source is never asked.
func backtestConfig(t *testing.T, workloads string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "floorcast.yaml")
	require.NoError(t, os.WriteFile(path, []byte("sources: {main: {prometheus: {url: 'http://prometheus.invalid'}}}\nworkloads:\n"+workloads), 0o600))
	return path
}

func backtestJSON(t *testing.T, rows string, flags ...string) report.Report {
	t.Helper()
	status, stdout, stderr := backtestCSV(t, rows, append(flags, "--format", "json", "--compare", "none")...)
	require.Equal(t, 0, status, stderr)
	var got report.Report
	require.NoError(t, json.Unmarshal([]byte(stdout), &got))
	return got
}

func TestAFileGivesTheHistoryOfAConfigsWorkloads(t *testing.T) {
	const (
		shop  = "- {name: shop, signals: [{query: q, capacity: 80}], windows: [{from: '00:00', to: '00:00', min: 77}]}\n"
		fleet = "- {name: team/$app, for_each: app, signals: [{query: q, capacity: 50}]}\n"
	)
	rows := func(name string) string { return backtestRows(name, demo.Shop(), 2) }
	for name, c := range map[string]struct {
		workloads, rows string
		want            []string
	}{
		"by name":                 {shop + fleet, rows("shop") + rows("team/web") + rows("other"), []string{"shop", "team/web"}},
		"a lone series":           {shop, rows("value"), []string{"shop"}},
		"by the label of a fleet": {fleet, rows("api") + rows("web"), []string{"team/api", "team/web"}},
	} {
		var names []string
		for _, r := range backtestJSON(t, c.rows, "--config", backtestConfig(t, c.workloads)).Results {
			names = append(names, r.Name)
			assert.Contains(t, r.Input, "standard input, with the config in")
			if r.Name == "shop" {
				assert.Equal(t, 77, r.Scaling.Tomorrow.Peak, "the config's window applies")
			}
		}
		assert.ElementsMatch(t, c.want, names, name)
	}

	status, _, stderr := backtestCSV(t, rows("a")+rows("b"), "--config", backtestConfig(t, shop))
	assert.Equal(t, 1, status)
	assert.Contains(t, stderr, "no series of the file has the name of a workload")
}

func TestEmittedOverlaysGiveAFleetsMemberItsAdvice(t *testing.T) {
	config := backtestConfig(t, "- {name: team/$app, for_each: app, signals: [{query: q, capacity: 50}], warmup: 5m}\n")
	rows, dir := backtestRows("team/web", demo.Shop(), 13), t.TempDir()
	first := backtestJSON(t, rows, "--config", config, "--emit", dir).Results[0]
	require.Equal(t, evaluate.Tuned, first.Verdict.Advised)

	folder := filepath.Dir(config)
	require.NoError(t, os.Rename(filepath.Join(dir, report.SettingsFile), filepath.Join(folder, "settings.yaml")))
	second := backtestJSON(t, rows, "--config", folder).Results[0]
	assert.Equal(t, evaluate.Floors, second.Verdict.Advised)
	assert.Equal(t, first.Scaling.Trial(evaluate.Tuned).Settings, second.Scaling.Trial(evaluate.Floors).Settings)
}

func TestEmitWritesNoPatchForAnAutoscalerThatItCannotRead(t *testing.T) {
	t.Setenv("KUBECONFIG", "")
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	dir := t.TempDir()
	stale, kept := filepath.Join(dir, "floorcast-patch.old.hpa.yaml"), filepath.Join(dir, "README.md")
	for _, path := range []string{stale, kept} {
		require.NoError(t, os.WriteFile(path, nil, 0o600))
	}
	config := backtestConfig(t, "- {name: shop, signals: [{query: q, capacity: 50}], warmup: 5m, max: 99, target: {hpa: {namespace: shop, name: web}}}\n")
	result := backtestJSON(t, backtestRows("shop", demo.Shop(), 13), "--config", config, "--emit", dir).Results[0]
	assert.Contains(t, result.Verdict.Assumed, "a target of 70%")
	assert.Contains(t, result.Notes[len(result.Notes)-1], "could not be read")

	text, err := os.ReadFile(filepath.Join(dir, report.DescriptionFile))
	require.NoError(t, err)
	assert.Contains(t, string(text), "There is no patch")
	assert.NoFileExists(t, stale)
	assert.FileExists(t, kept)
}
