package main

import (
	"cmp"
	"errors"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/floorcast/floorcast/evaluate/plan"
	"github.com/floorcast/floorcast/evaluate/report"
	"github.com/floorcast/floorcast/ingest/file"
	"github.com/floorcast/floorcast/internal/backtest"
	"github.com/floorcast/floorcast/internal/config"
)

type planFlags struct {
	input
	settings settingsFlags
	options  backtest.PlanOptions
	format   string
}

func newPlanCommand() *cobra.Command {
	var flags planFlags
	cmd := &cobra.Command{
		Use:   "plan",
		Short: "Plan the coming months: replicas, cost, limits and what to commit",
		Long: `Run the forecast of the coming months through the service's floors and a simulated autoscaler,
in an expected and a bad case. With --config, flags override each workload's settings, and the plan
says what another objective, capacity or target changes.`,
		Example: `  floorcast plan --csv load.csv --capacity 80 --price 0.04 --commit-price 0.024
  floorcast plan --config floorcast.yaml --growth 8% --html plan.html
  floorcast plan --config floorcast.yaml --event sale`,
		Args: flagsOnly,
		RunE: func(cmd *cobra.Command, _ []string) error { return runPlan(cmd, &flags) },
	}
	flags.bind(cmd)
	f, o := cmd.Flags(), &flags.options
	f.SortFlags = false
	f.Lookup("history").Usage = "read this much `time`, such as 42d (default: all of a file, and else 400d)"
	flags.settings.bind(cmd)
	f.TimeVar(&o.From, "from", time.Time{}, []string{time.RFC3339}, "plan from this RFC 3339 `time`, with no sight of later history (default: now, or the end of a file)")
	f.Func("horizon", "plan this much `time` ahead, up to 1y (default 91d)", spanInto(&o.Horizon))
	f.Func("growth", "the `share` by which load grows each month, such as 8%, in place of its trend", func(text string) error {
		digits, marked := strings.CutSuffix(strings.TrimSpace(text), "%")
		percent, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
		if err != nil || !marked && percent != 0 {
			return errors.New("give it in per cent, such as 8%")
		}
		o.Growth = new(percent / 100)
		return nil
	})
	f.Func("commit-price", "the `cost` of a committed replica-hour, or its share of the price (default 60%)", func(text string) (err error) {
		o.Commit, err = plan.ParseCommitPrice(text)
		return err
	})
	f.StringVar(&o.Event, "event", "", "list each workload's readiness for the config's event of this `name`")
	f.StringVar(&flags.format, "format", "table", "the output `format`: table, csv or json")
	f.String("html", "", "write a page to read and print to this `file`")
	return cmd
}

func (p *planFlags) parse(cmd *cobra.Command) (o backtest.PlanOptions, err error) {
	o = p.options
	if o.Settings, err = p.settings.parse(cmd); err != nil {
		return o, err
	}
	if o.Price > 0 {
		_, err = o.Commit.Share([]float64{o.Price})
	}
	if p.config == "" && !cmd.Flags().Changed("capacity") && o.Queue == nil {
		err = usagef("a plan needs --capacity, the load at which one replica is full, or a --config that has it")
	}
	return o, cmp.Or(o.Validate(), err, requireChoice("format", p.format, "table", "csv", "json"))
}

func runPlan(cmd *cobra.Command, flags *planFlags) (err error) {
	defer func() {
		if errors.Is(err, plan.ErrInvalid) {
			err = usageError{err}
		}
	}()
	options, err := flags.parse(cmd)
	if err != nil {
		return err
	}
	page, err := reserveFile(cmd, "html")
	if err != nil {
		return err
	}
	defer page.abandon()
	if flags.path() == "" {
		flags.history = cmp.Or(flags.history, config.DefaultRetention) // for the trend and last year's seasons
	}
	set, err := flags.open(cmd)
	if err != nil {
		return err
	}
	defer set.Close()
	drivers := quietDrivers()
	defer drivers.Close()
	options.Targets, options.Now = drivers, time.Now()

	var endProgress func()
	options.Progress, endProgress = showProgress(cmd, "Planning")
	p, err := backtest.Plan(cmd.Context(), set.Workloads, options)
	endProgress()
	if err != nil {
		return err
	}
	var errs []error
	if len(p.Workloads) > 0 {
		errs = append(errs, writePlan(cmd.OutOrStdout(), report.Plan{Plan: p}, flags.format))
		if page != nil {
			errs = append(errs, report.Plan{Plan: p}.HTML(page), page.file.Close())
		}
	}
	for _, f := range p.Failures {
		errs = append(errs, f)
	}
	return errors.Join(errs...)
}

func writePlan(w io.Writer, p report.Plan, format string) error {
	switch format {
	case "csv":
		return p.CSV(w, file.Escape)
	case "json":
		return p.JSON(w)
	}
	return p.Text(w)
}
