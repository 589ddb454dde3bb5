package main

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/floorcast/floorcast/evaluate"
	"github.com/floorcast/floorcast/evaluate/report"
	"github.com/floorcast/floorcast/ingest/file"
)

// A reservedFile is opened before the work, so that a bad path is refused at once, but keeps what
// it holds until there is something to put there. A nil one is a file that was not asked for.
type reservedFile struct {
	file             *os.File
	created, written bool
}

// reserveFile opens the file of a flag, unless that is also the file of one of the other flags.
func reserveFile(cmd *cobra.Command, flag string, others ...string) (*reservedFile, error) {
	path := cmd.Flag(flag).Value.String()
	if path == "" {
		return nil, nil
	}
	info, missing := os.Stat(path)
	for _, other := range others {
		if f := cmd.Flag(other); f != nil && missing == nil && info.Mode().IsRegular() {
			if theirs, err := os.Stat(f.Value.String()); err == nil && os.SameFile(info, theirs) {
				return nil, usagef("--%s would overwrite the file of --%s; give it another path", flag, other)
			}
		}
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return nil, fmt.Errorf("cannot write --%s: %w", flag, err)
	}
	return &reservedFile{file: f, created: errors.Is(missing, fs.ErrNotExist)}, nil
}

func (r *reservedFile) Write(p []byte) (int, error) {
	if !r.written {
		r.written = true
		if info, err := r.file.Stat(); err == nil && info.Mode().IsRegular() {
			if err := r.file.Truncate(0); err != nil {
				return 0, err
			}
		}
	}
	return r.file.Write(p)
}

// abandon closes the file, and removes it if it was made for nothing.
func (r *reservedFile) abandon() {
	if r == nil {
		return
	}
	r.file.Close()
	if r.created && !r.written {
		os.Remove(r.file.Name())
	}
}

// backtestOutputs are the files of --html, --floors-out and --forecasts-out, and the folder of --emit.
type backtestOutputs struct {
	html, floors, forecasts *reservedFile
	emit                    string
}

func openBacktestOutputs(cmd *cobra.Command) (o backtestOutputs, err error) {
	o.emit = cmd.Flag("emit").Value.String()
	if o.html, err = reserveFile(cmd, "html", "csv", "json", "config", "compare-file"); err != nil {
		return o, err
	}
	if o.floors, err = reserveFile(cmd, "floors-out", "csv", "json", "config", "compare-file", "html"); err == nil {
		o.forecasts, err = reserveFile(cmd, "forecasts-out", "csv", "json", "config", "compare-file", "html", "floors-out")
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
		name := r.Name
		if len(r.Signals) > 1 {
			name += "/" + r.Signals[i].Name
		}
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
