package main

import (
	"strings"
	"testing"
)

func runWithInput(t *testing.T, stdin string, args ...string) (status int, stdout, stderr string) {
	var out, diagnostics strings.Builder
	status = run(t.Context(), args, strings.NewReader(stdin), &out, &diagnostics)
	return status, out.String(), diagnostics.String()
}

// onCSV returns a function that runs a command on rows of series,timestamp,value.
func onCSV(command string) func(t *testing.T, rows string, flags ...string) (status int, stdout, stderr string) {
	return func(t *testing.T, rows string, flags ...string) (int, string, string) {
		return runWithInput(t, "series,timestamp,value\n"+rows, append([]string{command, "--csv", "-"}, flags...)...)
	}
}

var backtestCSV, forecastCSV, planCSV = onCSV("backtest"), onCSV("forecast"), onCSV("plan")
