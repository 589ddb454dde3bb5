package forecasting

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/guptarohit/asciigraph"
	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/ingest/file"
	"github.com/floorcast/floorcast/internal/prose"
)

// formatValue writes a value with the digits that it has, and no exponent unless it is extreme.
func formatValue(v float64) string {
	if v >= 1e6 && v < 1e16 {
		return strconv.FormatFloat(v, 'f', 0, 64)
	}
	return strconv.FormatFloat(v, 'g', 6, 64)
}

func writeCSV(w io.Writer, j *job, first bool) error {
	f, out := &j.forecast, csv.NewWriter(w)
	record := []string{"series", "timestamp"}
	for _, q := range f.Quantiles {
		record = append(record, file.QuantileName(q))
	}
	if first {
		_ = out.Write(record) // a failed write stays in out.Error
	}
	record[0] = file.Escape(j.name)
	for i := range f.Values[0] {
		record[1] = f.Series(0).Time(i).UTC().Format(time.RFC3339)
		for q, values := range f.Values {
			record[2+q] = formatValue(values[i])
		}
		_ = out.Write(record)
	}
	out.Flush()
	return out.Error()
}

const jsonStart, jsonEnd = `{"forecasts": [`, "\n]}"

func writeJSON(w io.Writer, j *job, first bool) error {
	type quantile struct {
		Quantile float64   `json:"quantile"`
		Values   []float64 `json:"values"`
	}
	f := &j.forecast
	entry := struct {
		Series      string         `json:"series"`
		Start       time.Time      `json:"start"`
		StepSeconds float64        `json:"step_seconds"`
		Basis       forecast.Basis `json:"basis"`
		Skill       forecast.Skill `json:"skill"`
		Quantiles   []quantile     `json:"quantiles"`
	}{Series: j.name, Start: f.Start.UTC(), StepSeconds: f.Step.Seconds(), Basis: j.basis, Skill: j.skill}
	for q, values := range f.Values {
		entry.Quantiles = append(entry.Quantiles, quantile{f.Quantiles[q], values})
	}
	data, err := json.Marshal(entry)
	if err != nil {
		return err
	}
	lead := ","
	if first {
		lead = jsonStart
	}
	_, err = fmt.Fprintf(w, "%s\n%s", lead, data)
	return err
}

const (
	tableRows  = 24
	chartWidth = 72
)

func writeTable(w io.Writer, j *job, first bool) error {
	f, zone := &j.forecast, j.signal.Options.Calendar.Location()
	if !first {
		fmt.Fprintln(w)
	}
	fmt.Fprintf(w, "%s: %s\n", prose.Printable(j.name), j.skill)
	for _, line := range slices.Concat(j.basis.Lines(), j.far) {
		fmt.Fprintf(w, "  %s\n", line)
	}
	steps := len(f.Values[0])
	if steps > 1 {
		fmt.Fprintf(w, "\n%s\n", chart(f, zone))
	}

	t := table.NewWriter()
	t.SetStyle(table.StyleLight)
	t.Style().Format.Header = text.FormatDefault
	header := table.Row{"from (" + zone.String() + ")"}
	var columns []table.ColumnConfig
	for q, quantile := range f.Quantiles {
		header = append(header, file.QuantileName(quantile))
		columns = append(columns, table.ColumnConfig{Number: q + 2, Align: text.AlignRight, AlignHeader: text.AlignRight})
	}
	t.AppendHeader(header)
	t.SetColumnConfigs(columns)
	each, layout := (steps+tableRows-1)/tableRows, "Mon 2006-01-02 15:04"
	if f.Step%time.Minute != 0 {
		layout += ":05"
	}
	for i := 0; i < steps; i += each {
		row := table.Row{f.Series(0).Time(i).In(zone).Format(layout)}
		for _, peaks := range f.Values {
			row = append(row, formatValue(slices.Max(peaks[i:min(steps, i+each)])))
		}
		t.AppendRow(row)
	}
	if each > 1 {
		t.SetCaption("A row is the peak of %d steps; --format csv gives every step.", each)
	}
	_, err := fmt.Fprintf(w, "\n%s\n", t.Render())
	return err
}

// chart draws the first quantile. A column shows the peak of its steps, so that a short job stays visible.
func chart(f *forecast.Forecast, zone *time.Location) string {
	s := f.Series(0)
	var peaks []float64
	for steps := range slices.Chunk(s.Values, (len(s.Values)+chartWidth-1)/chartWidth) {
		peaks = append(peaks, slices.Max(steps))
	}
	layout := "Mon 15:04"
	if s.End().Sub(s.Start) > forecast.MaxHorizon {
		layout = time.DateOnly
	}
	return asciigraph.Plot(peaks, asciigraph.Height(8),
		asciigraph.YAxisValueFormatter(func(v float64) string { return strconv.FormatFloat(v, 'g', 4, 64) }),
		asciigraph.Caption(fmt.Sprintf("%s, %s to %s", file.QuantileName(f.Quantiles[0]), s.Start.In(zone).Format(layout), s.End().In(zone).Format(layout))))
}
