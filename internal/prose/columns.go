package prose

import (
	"cmp"
	"fmt"
	"io"

	"github.com/jedib0t/go-pretty/v6/table"
)

// Columns writes rows as aligned columns of [Printable] text, with a dash for an empty cell.
func Columns(w io.Writer, rows [][]string) {
	t := table.NewWriter()
	t.SetStyle(table.Style{Box: table.BoxStyle{PaddingRight: "  "}})
	t.SuppressTrailingSpaces()
	for _, row := range rows {
		cells := make(table.Row, len(row))
		for i, cell := range row {
			cells[i] = cmp.Or(Printable(cell), "-")
		}
		t.AppendRow(cells)
	}
	if len(rows) > 0 {
		fmt.Fprintln(w, t.Render())
	}
}
