package main

import (
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/forecast/calendar"
	"github.com/floorcast/floorcast/ingest/file"
	"github.com/floorcast/floorcast/internal/history"
)

// input holds the flags that tell forecast and backtest where the history is.
type input struct {
	csv      string
	timezone string
	holidays string
	model    string
}

func (in *input) bind(cmd *cobra.Command) {
	f := cmd.Flags()
	f.StringVar(&in.csv, "csv", "", "read history from this CSV `file` (- is standard input)")
	f.StringVar(&in.timezone, "timezone", "UTC", "time `zone` of the load's days, and of times in a file that name none")
	f.StringVar(&in.holidays, "holidays", "", "`country` whose public holidays the load follows, such as DE")
	f.StringVar(&in.model, "model", string(forecast.Auto), fmt.Sprintf("forecast with this `model`: one of %v", forecast.Models()))
}

// open finds the workloads and prints notes on standard error. The caller closes the set.
func (in *input) open(cmd *cobra.Command) (*history.Set, error) {
	if in.csv == "" {
		return nil, usagef("give --csv FILE")
	}
	loc, err := time.LoadLocation(in.timezone)
	if err != nil {
		return nil, usagef("--timezone: %w", err)
	}
	var o forecast.Options
	if o.Calendar, err = calendar.New(loc, in.holidays, nil); err != nil {
		return nil, usagef("--holidays: %w", err)
	}
	if o.Model, err = forecast.ParseModel(in.model); err != nil {
		return nil, usagef("--model: %w", err)
	}
	r := cmd.InOrStdin()
	if in.csv != "-" {
		f, err := os.Open(in.csv)
		if err != nil {
			return nil, err
		}
		defer f.Close()
		r = f
	}
	table, err := file.Read(r, file.Options{Location: loc})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", in.csv, err)
	}
	return history.FromTable(table, o), nil
}
