package main

import (
	"encoding/csv"
	"errors"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/floorcast/floorcast/evaluate"
	"github.com/floorcast/floorcast/evaluate/report"
	"github.com/floorcast/floorcast/ingest/file"
)

// backtestOutputs are the files of --html, --floors-out and --forecasts-out, and the folder of --emit.
type backtestOutputs struct {
	html, floors, forecasts *reservedFile
	emit                    string
}

func openBacktestOutputs(cmd *cobra.Command) (o backtestOutputs, err error) {
	o.emit = cmd.Flag("emit").Value.String()
	if o.html, err = reserveFile(cmd, "html"); err != nil {
		return o, err
	}
	if o.floors, err = reserveFile(cmd, "floors-out"); err == nil {
		o.forecasts, err = reserveFile(cmd, "forecasts-out")
	}
	if err != nil {
		o.abandon()
	}
	return o, err
}

func (o backtestOutputs) abandon() {
	o.html.abandon()
	o.floors.abandon()
	o.forecasts.abandon()
}

func (o backtestOutputs) write(r *evaluate.Result) error {
	for i := 0; o.forecasts != nil && i < len(r.Signals); i++ {
		name := file.SeriesName(r.Name, r.Signals[i].Name, len(r.Signals))
		if err := file.WriteForecasts(o.forecasts, name, r.Signals[i].Forecasts, !o.forecasts.written); err != nil {
			return err
		}
	}
	return o.writeFloors(r)
}

func (o backtestOutputs) writeFloors(r *evaluate.Result) error {
	if o.floors == nil {
		return nil
	}
	w, name := csv.NewWriter(o.floors), file.Escape(r.Name)
	if !o.floors.written {
		_ = w.Write([]string{"series", "timestamp", "floor"}) // w.Error reports any failure
	}
	for i, floor := range r.Floors.Values {
		_ = w.Write([]string{name, r.Floors.Time(i).UTC().Format(time.RFC3339), strconv.Itoa(int(floor))})
	}
	w.Flush()
	return w.Error()
}

func (o backtestOutputs) finish(all report.Report) error {
	var errs []error
	if o.html != nil {
		errs = append(errs, report.HTML(o.html, all), o.html.file.Close())
	}
	for _, f := range []*reservedFile{o.floors, o.forecasts} {
		if f != nil {
			errs = append(errs, f.file.Close())
		}
	}
	if o.emit != "" {
		errs = append(errs, emit(o.emit, all))
	}
	return errors.Join(errs...)
}
