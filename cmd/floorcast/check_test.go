package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/internal/check"
)

// checkFile runs `floorcast check` on a config, and returns its exit status and all that it printed.
func checkFile(t *testing.T, text string, flags ...string) (status int, stdout, stderr string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "floorcast.yaml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return runWithInput(t, "", append([]string{"check", "--config", path}, flags...)...)
}

func TestCheckFailsOnlyOnProblems(t *testing.T) {
	const file = `
sources: {main: {prometheus: {url: "http://unused.invalid"}}}
workloads:
  - {name: web, review: 2020-01-01, signals: [{query: "sum(rate(requests_total[2m]))", capacity: 80}]}
`
	for name, c := range map[string]struct {
		text             string
		status, warnings int
	}{
		"an overdue review": {file, 0, 1},
		"an average":        {strings.Replace(file, "sum(", "avg(", 1), 1, 1},
		"an unknown key":    {file + "colour: red\n", 1, 0},
	} {
		status, stdout, _ := checkFile(t, c.text, "--offline", "--format", "json")
		var report check.Report
		require.NoError(t, json.Unmarshal([]byte(stdout), &report), name)
		assert.Equal(t, []int{c.status, c.status, c.warnings}, []int{status, report.Problems, report.Warnings}, name)
	}

	status, _, stderr := checkFile(t, file+"colour: red\n", "--offline")
	assert.Equal(t, 1, status)
	assert.Contains(t, stderr, "floorcast.yaml:5")
	status, _, _ = checkFile(t, file, "--offline", "--format", "xml")
	assert.Equal(t, 2, status)
}
