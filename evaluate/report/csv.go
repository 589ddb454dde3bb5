package report

import (
	"encoding/csv"
	"io"
	"math"
	"strconv"
)

// csvNumber writes v to four decimals, and leaves an undefined one empty.
func csvNumber(v float64) string {
	if math.IsNaN(v) || math.IsInf(v, 0) {
		return ""
	}
	return strconv.FormatFloat(math.Round(v*1e4)/1e4+0, 'f', -1, 64)
}

func (g grid) writeCSV(w io.Writer) error {
	records := [][]string{nil}
	for _, c := range g.Columns {
		records[0] = append(records[0], c.Title)
	}
	for _, r := range g.Rows {
		records = append(records, r.Cells)
	}
	return csv.NewWriter(w).WriteAll(records)
}
