package main

import (
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestUsualCommandLinesWorkOrNameTheWayOut(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("floorcast.yaml", []byte("colour: red\n"), 0o600))
	down := httptest.NewServer(nil)
	down.Close()
	for line, want := range map[string]struct {
		status int
		text   string
	}{
		"check --offline":              {1, "floorcast.yaml:1"},
		"serve --once":                 {1, "floorcast.yaml:1"},
		"check floorcast.yaml":         {2, "needs a flag before it, as in:\n  floorcast check --config"},
		"release --server " + down.URL: {1, "To release without it, give --config"},
		"explain":                      {2, "give one workload"},
		"override undo":                {2, "override list"},
	} {
		var out strings.Builder
		assert.Equal(t, want.status, run(t.Context(), strings.Fields(line), nil, &out, &out), line)
		assert.Contains(t, out.String(), want.text, line)
	}
}
