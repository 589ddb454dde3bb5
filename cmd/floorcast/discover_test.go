package main

import (
	"bytes"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestDiscoverRefusesBadFlagsBeforeItConnects(t *testing.T) {
	t.Setenv("KUBECONFIG", filepath.Join(t.TempDir(), "none"))
	for want, flags := range map[string][]string{
		"--prometheus: url must start with":    {"--prometheus", "prometheus.test"},
		"is not a label selector":              {"--selector", "a b c"},
		`namespace "Shop" is not valid`:        {"--namespace", "Shop"},
		"not the name of a Prometheus":         {"--label", "a}=b"},
		`--metric: "discovery.x" has no query`: {"--metric", "discovery.x"},
		"--aws-tag needs --aws-region":         {"--aws-tag", "team=shop"},
		`"a.b" is not a Region`:                {"--aws-region", "a.b"},
		"--adapter: name is missing":           {"--adapter", "monitoring"},
		`--timezone: "Mars" is not`:            {"--timezone", "Mars"},
	} {
		var stdout, stderr bytes.Buffer
		args := append([]string{"discover", "--prometheus", "http://prometheus.test"}, flags...)
		assert.Equal(t, 2, run(t.Context(), args, nil, &stdout, &stderr))
		assert.Contains(t, stderr.String(), want)
		assert.Empty(t, stdout.String())
	}
}
