package main

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNoOutputOverwritesAnInput(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("mine", []byte("kept"), 0o600))
	for _, line := range []string{
		"backtest --config - --platform mine --floors-out mine",
		"plan --csv - --capacity 80 --holidays mine --html mine",
		"report --token-file mine --html mine",
	} {
		status, _, stderr := runWithInput(t, "", strings.Fields(line)...)
		assert.Equal(t, 2, status, line)
		assert.Contains(t, stderr, "would overwrite the file of", line)
	}
}
