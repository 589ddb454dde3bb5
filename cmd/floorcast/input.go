package main

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/forecast/calendar"
	"github.com/floorcast/floorcast/ingest/file"
	"github.com/floorcast/floorcast/ingest/prometheus"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/fleet"
	"github.com/floorcast/floorcast/internal/history"
	"github.com/floorcast/floorcast/internal/redact"
)

// defaultDataDir is where every command looks for the store.
const defaultDataDir = "floorcast-data"

const timezoneHelp = "the time `zone` of the load's days, and of times in a file that name none"

// input holds the flags that tell forecast and backtest where the history is.
type input struct {
	fileInput
	config, dataDir   string
	platform          string
	prometheus, query string
	workloads         []string
	step, history     time.Duration
	holidays, model   string
	holidayList       *calendar.List // of the file that holidays names
}

func (in *input) bind(cmd *cobra.Command) {
	in.fileInput.bind(cmd, timezoneHelp)
	f := cmd.Flags()
	f.StringVar(&in.config, "config", "", contractsHelp+"; --csv or --json may give the history")
	f.StringVar(&in.platform, "platform", "", platformHelp)
	f.StringVar(&in.dataDir, "data-dir", defaultDataDir, "with --config, use the history that is stored in this `folder`")
	f.StringVar(&in.prometheus, "prometheus", "", "read history from the Prometheus at this `URL`")
	f.StringVar(&in.query, "query", "", "with --prometheus, the `query` for total load")
	f.StringArrayVar(&in.workloads, "workload", nil, "take only the workload, or the series of a file, with this `name` (may be repeated)")
	f.Func("step", "with --prometheus, the `time` between samples (default 1m)", spanInto(&in.step))
	f.Func("history", "read this much `time`, such as 42d (default: all of a file, 56d of a query, twice a workload's history)", spanInto(&in.history))
	f.StringVar(&in.holidays, "holidays", "", "`country` whose public holidays the load follows, such as DE, or an iCalendar file that ends in .ics")
	f.StringVar(&in.model, "model", string(forecast.Auto), fmt.Sprintf("forecast with this `model`: one of %v", forecast.Models()))
}

// validate refuses flags that do not go together, since one of them would have no effect.
func (in *input) validate(cmd *cobra.Command) error {
	given := cmd.Flags().Changed
	sources := slices.DeleteFunc([]string{in.csv, in.json, in.config, in.prometheus}, func(s string) bool { return s == "" })
	switch paired := len(sources) == 2 && in.config != "" && in.path() != ""; {
	case len(sources) != 1 && !paired:
		return usagef("give one of --csv FILE, --json FILE, --config FILE, or --prometheus URL with --query QUERY; a file may also go with --config")
	case in.config == "-" && in.path() == "-":
		return usagef("only one of --config and the file can be standard input")
	}
	for _, rule := range []struct {
		flags []string
		apply bool
		needs string
	}{
		{readingFlags, in.path() != "" || given("compare-file"), "--csv or --json"},
		{[]string{"query", "step"}, in.prometheus != "", "--prometheus"},
		{[]string{"platform"}, in.config != "", "--config"},
		{[]string{"prometheus"}, in.query != "", "--query"},
		{[]string{"data-dir"}, in.config != "" && in.path() == "", "--config, when there is no file"},
	} {
		if i := slices.IndexFunc(rule.flags, given); i >= 0 && !rule.apply {
			return usagef("--%s goes with %s", rule.flags[i], rule.needs)
		}
	}
	return nil
}

// open finds the workloads and prints notes on standard error. The caller closes the set.
func (in *input) open(cmd *cobra.Command) (*history.Set, error) {
	if err := in.validate(cmd); err != nil {
		return nil, err
	}
	loc, err := loadZone(in.timezone)
	if err != nil {
		return nil, err
	}
	var o forecast.Options
	if in.holidayList, err = config.ReadHolidays("", in.holidays); err == nil {
		o.Calendar, err = calendar.New(loc, calendar.Country(in.holidays), nil)
	}
	if err != nil {
		return nil, usagef("--holidays: %w", err)
	}
	o.Calendar = o.Calendar.With(in.holidayList)
	if o.Model, err = forecast.ParseModel(in.model); err != nil {
		return nil, usagef("--model: %w", err)
	}
	find := history.Options{Names: in.workloads, Span: in.history, Now: time.Now(), Note: noteTo(cmd.ErrOrStderr())}
	switch {
	case in.config != "":
		return in.openConfig(cmd, o.Model, find)
	case in.prometheus != "":
		source := config.Source{Prometheus: &prometheus.Config{URL: in.prometheus}}
		if err := source.Prometheus.Validate(); err != nil {
			return nil, usagef("--prometheus: %w", err)
		}
		o.Step = cmp.Or(in.step, config.DefaultStep)
		return history.FromQuery(cmd.Context(), source, in.query, o, find)
	}
	all, err := in.read(cmd)
	if err != nil {
		return nil, err
	}
	if all, err = file.Pick(all, in.workloads); err != nil {
		return nil, err
	}
	return history.FromTable(file.Table{Series: in.recent(all)}, o), nil
}

// recent cuts each series down to --history.
func (in *input) recent(all []file.Named) []file.Named {
	for i, s := range all {
		if in.history > 0 {
			all[i].Series = s.Slice(s.End().Add(-max(in.history, s.Step)), s.End())
		}
	}
	return all
}

// name says where the history comes from, for a report. It holds no secret.
func (in *input) name() string {
	file := func(path string) string {
		if path == "-" {
			return "standard input"
		}
		return path
	}
	switch {
	case in.prometheus != "":
		return in.query + " at " + redact.URL(in.prometheus)
	case in.config == "":
		return file(in.path())
	case in.path() == "":
		return "the config in " + file(in.config)
	}
	return file(in.path()) + ", with the config in " + file(in.config)
}

// openConfig takes the workloads of the config. Flags that are given replace their settings.
func (in *input) openConfig(cmd *cobra.Command, model forecast.Model, find history.Options) (*history.Set, error) {
	c, found, err := in.readWorkloads(cmd)
	if err != nil {
		return nil, err
	}
	c.AddHolidays(in.holidays, in.holidayList)
	found.Specs = slices.Clone(found.Specs)
	for _, specs := range [][]config.Spec{c.Specs, found.Specs} {
		for i := range specs {
			spec := &specs[i]
			spec.Timezone, spec.Holidays = cmp.Or(in.timezone, spec.Timezone), cmp.Or(in.holidays, spec.Holidays)
			if cmd.Flags().Changed("model") {
				spec.Model = model
			}
		}
	}
	if err := c.Prepare(); err != nil {
		return nil, err
	}
	entries := fleet.List(c, found, nil)
	if in.path() != "" {
		all, err := in.read(cmd)
		if err != nil {
			return nil, err
		}
		return history.FromConfigAndFile(entries, in.recent(all), find)
	}
	find.DataDir = in.dataDir
	return history.FromConfig(cmd.Context(), entries, find)
}
