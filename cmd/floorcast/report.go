package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"runtime"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/floorcast/floorcast/evaluate/report"
	"github.com/floorcast/floorcast/evaluate/savings"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/ingest/file"
	"github.com/floorcast/floorcast/internal/api"
	"github.com/floorcast/floorcast/internal/history"
	"github.com/floorcast/floorcast/internal/reporting"
	v1 "github.com/floorcast/floorcast/proto/floorcast/v1"
)

type reportFlags struct {
	remote             client
	since, until       *timestamppb.Timestamp
	config, by, format string
}

func newReportCommand() *cobra.Command {
	var r reportFlags
	cmd := &cobra.Command{
		Use:   "report",
		Short: "Show what floors saved and prevented",
		Long: `Set what the service recorded against the autoscaler alone, at the settings that it had before.
Workloads in shadow mode show what their floors would have done. The running service makes the report.
With --config, or where no service runs, this command makes it from the data folder.`,
		Example: `  floorcast report --since 30d --by owner
  floorcast report --config floorcast.yaml --format csv --html report.html`,
		Args: flagsOnly,
		RunE: func(cmd *cobra.Command, _ []string) error { return r.run(cmd) },
	}
	f := cmd.Flags()
	f.SortFlags = false
	f.Func("since", "report from this `time` on, or from that long ago (default 30d)", momentInto(&r.since))
	f.Func("until", "report up to this `time`, or up to that long ago (default now)", momentInto(&r.until))
	f.StringVar(&r.by, "by", "workload", "give a row to each `workload` or owner")
	f.StringVar(&r.format, "format", "table", "the output `format`: table, csv or json")
	f.String("html", "", "write a page with charts to this `file`")
	f.StringVar(&r.config, "config", defaultConfig, configHelp+", for a report without the service")
	r.remote.bind(cmd)
	cmd.MarkFlagsMutuallyExclusive("config", "server")
	return cmd
}

func (r *reportFlags) run(cmd *cobra.Command) error {
	if err := cmp.Or(requireChoice("by", r.by, "workload", "owner"), requireChoice("format", r.format, "table", "csv", "json")); err != nil {
		return err
	}
	now := time.Now()
	span, err := reporting.Span(timeOf(r.since), timeOf(r.until), now)
	if err != nil {
		return usagef("--since: %w", err)
	}
	page, err := reserveFile(cmd, "html")
	if err != nil {
		return err
	}
	defer page.abandon()

	out := report.Savings{ByOwner: r.by == "owner"}
	if _, missing := os.Stat(r.config); cmd.Flags().Changed("config") || missing == nil && !r.remote.named(cmd) {
		out.Report, err = r.fromFolder(cmd, span, now)
	} else {
		out.Report, err = r.fromService(cmd, span, now)
	}
	if err != nil {
		return err
	}
	switch w := cmd.OutOrStdout(); r.format {
	case "csv":
		err = out.CSV(w, file.Escape)
		for _, o := range out.Omitted {
			printLine(cmd.ErrOrStderr(), "note: left out %s: %s", o.Name, o.Reason)
		}
	case "json":
		err = out.JSON(w)
	default:
		err = out.Text(w)
	}
	if page != nil {
		err = errors.Join(err, out.HTML(page), page.file.Close())
	}
	return err
}

func timeOf(t *timestamppb.Timestamp) time.Time {
	if t == nil {
		return time.Time{}
	}
	return t.AsTime()
}

func (r *reportFlags) fromService(cmd *cobra.Command, span series.Range, now time.Time) (made savings.Report, err error) {
	request := &v1.GetReportRequest{From: r.since, To: r.until}
	if r.until == nil && (now.Sub(span.From)-reporting.DefaultSpan).Abs() <= time.Minute {
		request.From = nil // which the service has ready
	}
	err = r.remote.call(cmd, func(ctx context.Context, rpc rpcClient) error {
		response, err := rpc.GetReport(ctx, request)
		if err == nil {
			made, err = api.ReportOf(response)
		}
		return err
	})
	return made, err
}

func (r *reportFlags) fromFolder(cmd *cobra.Command, span series.Range, now time.Time) (savings.Report, error) {
	entries, err := readEntries(cmd, r.config)
	if err != nil {
		return savings.Report{}, err
	}
	if _, err := os.Stat(r.remote.dataDir); err != nil {
		return savings.Report{}, usagef("there is no data folder %s; give the one of `floorcast serve` with --data-dir", r.remote.dataDir)
	}
	find := history.Options{DataDir: r.remote.dataDir, Span: now.Sub(span.From) + time.Hour, Now: now, Note: noteTo(cmd.ErrOrStderr())}
	set, err := history.FromConfig(cmd.Context(), entries, find)
	if err != nil {
		return savings.Report{}, err
	}
	defer set.Close()
	drivers := quietDrivers()
	defer drivers.Close()
	progress, end := showProgress(cmd, "Reading")
	defer end()
	return reporting.Report(cmd.Context(), set.Workloads, reporting.Options{
		Range: span, Stored: set.Stored, Targets: drivers, Workers: runtime.GOMAXPROCS(0), Progress: progress,
	})
}
