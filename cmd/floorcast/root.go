package main

import "github.com/spf13/cobra"

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "floorcast",
		Short: "Forecast load and raise an autoscaler's minimum just before it arrives",
		Example: `  floorcast demo
  floorcast backtest --csv load.csv --capacity 80
  floorcast serve --config floorcast.yaml`,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(newVersionCommand())
	root.AddCommand(newForecastCommand())
	root.AddCommand(newDemoCommand(), newServeCommand(), newSchemaCommand())
	root.AddCommand(newBacktestCommand())
	root.AddCommand(newCheckCommand())
	root.AddCommand(newDiscoverCommand())
	root.AddCommand(newImportCommand(), newExportCommand())
	root.AddCommand(newStatusCommand(), newExplainCommand(), newAuditCommand(), newOverrideCommand(), newFreezeCommand(), newPauseCommand())
	root.AddCommand(newReleaseCommand(), newResumeCommand())
	return root
}
