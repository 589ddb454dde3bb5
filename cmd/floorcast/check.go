package main

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/floorcast/floorcast/internal/check"
	"github.com/floorcast/floorcast/schedule/target/kube"
)

func newCheckCommand() *cobra.Command {
	var path, platform, format string
	var options check.Options
	cmd := &cobra.Command{
		Use:   "check --config FILE",
		Short: "Try a config against its sources and targets, without writing",
		Long: `Loads the config as the service does, runs every query and reads every target.

For each workload it prints the contract, the history found, and the replicas that
the latest load implies beside those that run. It finds queries that do not measure
total demand, likely unit mistakes, missing targets and permissions, and caps that
the next 24 hours will meet.

The exit status is 1 if there is a problem, and 0 if there are only warnings.`,
		Example: `  floorcast check --config floorcast.yaml
  floorcast check --config floorcast.yaml --offline --format json
  helm template . | floorcast check --offline --config -`,
		Args: flagsOnly,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := requireChoice("format", format, "table", "json"); err != nil {
				return err
			}
			report, err := runCheck(cmd, path, platform, options)
			if err != nil && format == "json" && cmd.Context().Err() == nil {
				report = check.Refused(err, options)
			} else if err != nil {
				return err
			}
			if format == "json" {
				out := json.NewEncoder(cmd.OutOrStdout())
				out.SetIndent("", "  ")
				err = out.Encode(report)
			} else {
				err = report.WriteText(cmd.OutOrStdout())
			}
			if err == nil && report.Problems > 0 {
				return fmt.Errorf("%s did not pass the check", path)
			}
			return err
		},
	}
	cmd.Flags().StringVar(&path, "config", defaultConfig, contractsHelp)
	cmd.Flags().StringVar(&platform, "platform", "", platformHelp)
	cmd.Flags().BoolVar(&options.Offline, "offline", false, "check only the file, and contact no source or target")
	cmd.Flags().StringVar(&format, "format", "table", "the output `format`: table or json")
	return cmd
}

func runCheck(cmd *cobra.Command, path, platform string, options check.Options) (*check.Report, error) {
	c, file, err := readConfigOrContracts(cmd, path, platform)
	if err != nil {
		return nil, err
	}
	if options.Contracts = file; file != nil && platform == "" && !options.Offline {
		return nil, usagef("to check ScalingContracts, add --offline, or give the platform's config with --platform")
	}
	drivers := quietDrivers()
	defer drivers.Close()
	options.Now, options.Targets, options.Cluster = time.Now(), drivers, kube.RESTConfig
	return check.Run(cmd.Context(), c, options)
}
