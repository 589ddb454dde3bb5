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
		"backtest --csv x --target 90": {2, "--target is 90; give a share above 0 and up to 1, such as 0.7 or 70%"},
		"plan --csv x --target most":   {2, "give a share"},
		"explain":                      {2, "give one workload"},
		"override undo":                {2, "override list"},
	} {
		var out strings.Builder
		assert.Equal(t, want.status, run(t.Context(), strings.Fields(line), nil, &out, &out), line)
		assert.Contains(t, out.String(), want.text, line)
	}
}

func TestAShareMayBeAPercentage(t *testing.T) {
	for text, want := range map[string]shareFlag{"0.9": 0.9, "90%": 0.9, "99.9%": 0.999, "100%": 1} {
		var got shareFlag
		require.NoError(t, got.Set(text))
		assert.Equal(t, want, got, text)
	}
}
