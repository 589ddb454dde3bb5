package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/floorcast/floorcast/internal/history"
	"github.com/floorcast/floorcast/internal/store"
	"github.com/floorcast/floorcast/internal/storeapi"
)

func newExportCommand() *cobra.Command {
	var configPath, dataDir, hourly string
	var workloads []string
	cmd := &cobra.Command{
		Use:   "export",
		Short: "Print the stored history as CSV",
		Long:  "Print the stored history as series,timestamp,value, also while the service runs. Import, forecast and backtest read it.",
		Example: `  floorcast export --config floorcast.yaml > backup.csv
  floorcast export --config floorcast.yaml --workload checkout > checkout.csv`,
		Args: flagsOnly,
		RunE: func(cmd *cobra.Command, _ []string) error {
			summary := store.Summary(hourly)
			if err := requireChoice("hourly", summary, store.Summaries()...); err != nil {
				return err
			}
			entries, err := readEntries(cmd, configPath)
			if err != nil {
				return err
			}
			stored, err := storeapi.Connect(dataDir)
			if err != nil {
				return err
			}
			return errors.Join(history.Export(cmd.OutOrStdout(), entries, stored, workloads, summary, noteTo(cmd.ErrOrStderr())), stored.Close())
		},
	}
	f := cmd.Flags()
	f.StringVar(&configPath, "config", defaultConfig, configHelp)
	f.StringVar(&dataDir, "data-dir", defaultDataDir, "the `folder` of the store")
	f.StringArrayVar(&workloads, "workload", nil, "print only the workload with this `name` (may be repeated)")
	f.StringVar(&hourly, "hourly", "", "print this `figure` for each hour from before the retention, in place of the samples: mean or peak")
	return cmd
}
