package file

import (
	"encoding/csv"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/floorcast/floorcast/forecast/vintage"
)

// Escape makes name safe as a CSV cell. A spreadsheet runs a cell that starts with = + - @, a tab
// or a carriage return as a formula, so such a name gets a leading apostrophe, which [Read] removes.
func Escape(name string) string {
	if startsFormula(name) {
		return "'" + name
	}
	return name
}

// Unescape undoes [Escape].
func Unescape(cell string) string {
	if startsFormula(cell) {
		return strings.TrimPrefix(cell, "'")
	}
	return cell
}

// startsFormula looks past apostrophes, so that the name '=1 differs from =1 once both are escaped.
func startsFormula(s string) bool {
	return strings.IndexAny(strings.TrimLeft(s, "' "), "=+-@\t\r") == 0
}

// SeriesName names one of a workload's signals in a file: by the workload, and by the signal too if it has several.
func SeriesName(workload, signal string, signals int) string {
	if signals > 1 {
		return workload + "/" + signal
	}
	return workload
}

// QuantileName turns 0.5 into p50 and 0.999 into p99.9.
func QuantileName(quantile float64) string {
	return "p" + strconv.FormatFloat(100*quantile, 'g', 12, 64)
}

// WriteForecasts writes the rows of one series in the form that [ReadForecasts] takes, with every
// digit. If it is the first, it writes the header too.
func WriteForecasts(out io.Writer, name string, t *vintage.Table, first bool) error {
	w, cells := csv.NewWriter(out), []string{"series", "issued_at", "timestamp"}
	for _, q := range t.Quantiles() {
		cells = append(cells, QuantileName(q))
	}
	if first {
		_ = w.Write(cells) // w.Error reports any failure
	}
	for row := range t.Rows() {
		cells = append(cells[:0], Escape(name), row.Issued.Format(time.RFC3339Nano), row.At.Format(time.RFC3339Nano))
		for _, v := range row.Values {
			cells = append(cells, strconv.FormatFloat(v, 'f', -1, 64))
		}
		_ = w.Write(cells)
	}
	w.Flush()
	return w.Error()
}
