package main

import "github.com/spf13/cobra"

const (
	defaultConfig = "floorcast.yaml"
	configHelp    = "the `path` of the config file or folder"
)

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "floorcast",
		Short: "Forecast load and raise an autoscaler's minimum just before it arrives",
		Example: `  floorcast demo
  floorcast backtest --csv load.csv --capacity 80
  floorcast serve --config floorcast.yaml`,
		Version:       buildVersion(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	group("Get started", newDemoCommand(), newDiscoverCommand(), newCheckCommand(), newBacktestCommand(), newServeCommand())
	group("On call", newStatusCommand(), newExplainCommand(), newAuditCommand(),
		newOverrideCommand(), newFreezeCommand(), newPauseCommand(), newReleaseCommand(), newResumeCommand())
	group("Look back and ahead", newReportCommand(), newForecastCommand(), newPlanCommand())
	root.AddCommand(newImportCommand(), newExportCommand(), newSchemaCommand(), newUninstallCommand(), newVersionCommand())
	return root
}

// flagsOnly refuses an argument, which cobra.NoArgs would call an unknown command.
func flagsOnly(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return usagef("%q needs a flag before it, as in:\n%s", args[0], cmd.Example)
	}
	return nil
}

// oneArg wants exactly one argument, and otherwise says what to give.
func oneArg(what string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) != 1 {
			return usagef("give %s", what)
		}
		return nil
	}
}
