package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/floorcast/floorcast/internal/backtest"
	"github.com/floorcast/floorcast/internal/feed"
	"github.com/floorcast/floorcast/internal/history"
)

// readCompared reads the file of --compare-file, if there is one, and prints its notes on standard error.
func (b *backtestFlags) readCompared(cmd *cobra.Command, set *history.Set) (compared backtest.Compared, err error) {
	if b.compareFile == "" {
		return nil, nil
	}
	o, err := b.readingOptions()
	if err != nil {
		return nil, err
	}
	forecasts, err := feed.ReadForecasts(b.compareFile, o)
	if err == nil {
		compared, err = backtest.Match(forecasts, set.Workloads)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", b.compareFile, err)
	}
	for _, note := range forecasts.Notes {
		noteTo(cmd.ErrOrStderr())(b.compareFile + ": " + note)
	}
	return compared, nil
}
