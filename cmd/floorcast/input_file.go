package main

import (
	"cmp"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/htmlindex"

	"github.com/floorcast/floorcast/ingest/file"
)

// fileInput holds the flags that name a file of history, and settle what it leaves open.
type fileInput struct {
	csv, json          string
	timezone, fileZone string
	encoding           string
	options            file.Options
}

// readingFlags mean something only with a file.
var readingFlags = []string{"file-timezone", "date-order", "decimal", "repeats", "encoding", "time-column", "value-column", "label-column"}

func (in *fileInput) bind(cmd *cobra.Command, timezoneUsage string) {
	f := cmd.Flags()
	f.StringVar(&in.csv, "csv", "", "read history from this CSV `file` (- is standard input)")
	f.StringVar(&in.json, "json", "", "read history from this `file`, a reply of Prometheus, InfluxQL, Datadog, Azure Monitor or the AWS CLI (- is standard input)")
	f.StringVar(&in.timezone, "timezone", "", timezoneUsage+" (default UTC)")
	f.StringVar(&in.fileZone, "file-timezone", "", "the `zone` of times in the file that name none (default: --timezone)")
	f.StringVar((*string)(&in.options.DateOrder), "date-order", "", "the `order` in a date such as 03/04/2026: dmy, mdy or ymd")
	f.StringVar((*string)(&in.options.Decimal), "decimal", "", "the file's decimal `mark`: point or comma")
	f.StringVar((*string)(&in.options.Repeats), "repeats", "", "merge different values for one time by this `rule`: mean, sum or last")
	f.StringVar(&in.options.TimeColumn, "time-column", "", "the `column` of times, by its name or its number from 1")
	f.StringArrayVar(&in.options.ValueColumns, "value-column", nil, "a `column` of load (may be repeated)")
	f.StringArrayVar(&in.options.LabelColumns, "label-column", nil, "a `column` that tells series apart, or none (may be repeated)")
	f.StringVar(&in.encoding, "encoding", "", "the file's character `set`, such as windows-1252 (default: UTF-8, or by its byte-order mark)")
}

func (in *fileInput) path() string { return cmp.Or(in.csv, in.json) }

// readingOptions returns what the flags say of how files are written.
func (in *fileInput) readingOptions() (file.Options, error) {
	o := in.options
	o.JSON = in.json != ""
	err := cmp.Or(
		requireChoice("date-order", o.DateOrder, file.DayFirst, file.MonthFirst, file.YearFirst),
		requireChoice("decimal", o.Decimal, file.Point, file.Comma),
		requireChoice("repeats", o.Repeats, file.Mean, file.Sum, file.Last),
	)
	if err != nil {
		return o, err
	}
	if zone := cmp.Or(in.fileZone, in.timezone); zone != "" {
		if o.Location, err = loadZone(zone); err != nil {
			return o, err
		}
	}
	if in.encoding != "" {
		if o.Encoding, err = htmlindex.Get(in.encoding); err != nil {
			return o, usagef("--encoding %q is unknown; use a name such as windows-1252, shift_jis or utf-16le", in.encoding)
		}
	}
	return o, nil
}

// read reads the file, and prints its notes on standard error.
func (in *fileInput) read(cmd *cobra.Command) ([]file.Named, error) {
	o, err := in.readingOptions()
	if err != nil {
		return nil, err
	}
	name, r := "standard input", cmd.InOrStdin()
	if in.path() != "-" {
		f, err := os.Open(in.path())
		if err != nil {
			return nil, err
		}
		defer f.Close()
		name, r = in.path(), f
	}
	table, err := file.Read(r, o)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	for _, note := range table.Notes {
		noteTo(cmd.ErrOrStderr())(name + ": " + note)
	}
	return table.Series, nil
}
