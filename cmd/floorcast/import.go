package main

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/floorcast/floorcast/ingest/file"
	"github.com/floorcast/floorcast/internal/history"
	"github.com/floorcast/floorcast/internal/storeapi"
)

type importFlags struct {
	fileInput
	config, dataDir, workload string
	series                    []string
	replace                   bool
}

func newImportCommand() *cobra.Command {
	var flags importFlags
	cmd := &cobra.Command{
		Use:   "import",
		Short: "Seed the stored history of workloads from a file",
		Long: `Seed the stored history of workloads from a file, also while the service runs.

Each series goes to the workload of its name, or to --workload. Its values must be in the unit of
that workload's query. Samples that are already stored stay, unless --replace is given.`,
		Example: `  floorcast import --config floorcast.yaml --workload checkout --csv grafana.csv
  floorcast import --config floorcast.yaml --csv backup.csv`,
		Args: flagsOnly,
		RunE: func(cmd *cobra.Command, _ []string) error { return runImport(cmd, &flags) },
	}
	flags.bind(cmd, "the time `zone` of times in the file that name none")
	f := cmd.Flags()
	f.StringVar(&flags.config, "config", defaultConfig, configHelp)
	f.StringVar(&flags.dataDir, "data-dir", defaultDataDir, "the `folder` of the store")
	f.StringVar(&flags.workload, "workload", "", "store the file's one series under this `name`, which is WORKLOAD/SIGNAL where there are several signals")
	f.StringArrayVar(&flags.series, "series", nil, "take only the series of the file with this `name` (may be repeated)")
	f.BoolVar(&flags.replace, "replace", false, "overwrite samples that are already stored")
	cmd.MarkFlagsOneRequired("csv", "json")
	cmd.MarkFlagsMutuallyExclusive("csv", "json")
	return cmd
}

func runImport(cmd *cobra.Command, flags *importFlags) error {
	if flags.config == "-" && flags.path() == "-" {
		return usagef("the config and the history cannot both be standard input")
	}
	entries, err := readEntries(cmd, flags.config)
	if err != nil {
		return err
	}
	all, err := flags.read(cmd)
	if err != nil {
		return err
	}
	if len(all) > 1 && len(flags.series) == 0 && flags.workload != "" {
		if own, err := file.Pick(all, []string{flags.workload}); err == nil {
			all = own
		}
	}
	if all, err = file.Pick(all, flags.series); err != nil {
		return err
	}
	if flags.workload != "" {
		if len(all) > 1 {
			return fmt.Errorf("a workload takes one series; choose with --series from %s", file.Names(all))
		}
		all[0].Name = flags.workload
	}
	stored, err := storeapi.Connect(flags.dataDir)
	if err != nil {
		return err
	}
	done, err := history.Import(entries, stored, all, flags.replace, time.Now())
	for _, result := range done {
		printImported(cmd.OutOrStdout(), result)
	}
	return errors.Join(err, stored.Close())
}

func printImported(out io.Writer, r history.Imported) {
	if r.Added+r.Kept == 0 {
		fmt.Fprintf(out, "%s: no sample is within the retention\n", r.Name)
	} else {
		fmt.Fprintf(out, "%s: stored %d samples from %s to %s\n", r.Name, r.Added, r.From.Format(time.RFC3339), r.To.Format(time.RFC3339))
	}
	if r.Hours > 0 {
		fmt.Fprintf(out, "  %d hours are older than the retention, and were stored as hourly means and peaks\n", r.Hours)
	}
	if r.FileStep != r.Step {
		fmt.Fprintf(out, "  the file's step of %v became the workload's %v\n", r.FileStep, r.Step)
	}
	if r.Kept > 0 {
		fmt.Fprintf(out, "  %d were already stored and stay as they are; --replace overwrites them\n", r.Kept)
	}
	if r.TooOld > 0 {
		fmt.Fprintf(out, "  %d are older than the store keeps and were left out\n", r.TooOld)
	}
	if r.Unripe > 0 {
		fmt.Fprintf(out, "  %d lie in the future and were left out; check --timezone\n", r.Unripe)
	}
}
