package file

import (
	"encoding/csv"
	"io"
	"strconv"
	"time"

	"github.com/floorcast/floorcast/forecast/vintage"
)

// WriteForecasts writes the rows of one series in the form that [ReadForecasts] takes, with every
// digit. If it is the first, it writes the header too.
func WriteForecasts(out io.Writer, name string, t *vintage.Table, first bool) error {
	w, cells := csv.NewWriter(out), []string{"series", "issued_at", "timestamp"}
	for _, q := range t.Quantiles() {
		cells = append(cells, "p"+strconv.FormatFloat(100*q, 'g', 10, 64))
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
