package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/floorcast/floorcast/evaluate"
	"github.com/floorcast/floorcast/internal/prose"
)

const textWidth = 100

// Text writes r for a terminal. One workload is shown in full; several are ranked, and each then
// has its verdict. Failures are left to the caller, as diagnostics.
func Text(w io.Writer, r Report) error {
	var p page
	if len(r.Results) > 1 {
		p.paragraph(overview(r.Results))
		p.table(ranking(r.Results))
	}
	for _, result := range r.Results {
		p.verdict(result)
		if len(r.Results) == 1 || result.Scaling == nil {
			p.evidence(result)
		} else {
			p.paragraph(setting(result))
		}
		p.list("Note: ", caveats(result))
	}
	_, err := io.WriteString(w, strings.TrimRight(p.String(), "\n")+"\n")
	return err
}

type page struct{ strings.Builder }

func (p *page) verdict(r *evaluate.Result) {
	p.paragraph(r.Name + ": " + r.Verdict.Headline)
	p.list("- ", r.Verdict.Grounds())
	where := "for this workload:"
	if r.Verdict.Paste.Overlay {
		where = "in an overlay " + where
	}
	p.block("Set in floorcast's config, "+where, r.Verdict.Paste.Floorcast)
	p.block("Set in the autoscaler:", r.Verdict.Paste.Autoscaler)
	if r.Advice != "" {
		p.paragraph("Right-sizing: " + r.Advice)
	}
}

func (p *page) evidence(r *evaluate.Result) {
	if r.Scaling == nil {
		p.paragraph(setting(r))
	} else {
		if r.Verdict.Advised != "" {
			p.paragraph(objectivesCaption(r))
			p.table(objectives(r))
		}
		p.paragraph(setting(r) + " " + parts(r))
		p.table(strategies(r))
		p.paragraph(tomorrow(r.Scaling))
	}
	for _, s := range r.Signals {
		if len(r.Signals) > 1 {
			p.paragraph("Signal " + s.Name)
		}
		p.table(scores(s))
	}
}

func (p *page) paragraph(words string) { p.list("", []string{words}) }

func (p *page) list(bullet string, items []string) {
	for _, item := range items {
		lead := bullet
		for line := range strings.Lines(text.WrapSoft(prose.Printable(item), textWidth-len(bullet))) {
			fmt.Fprintln(p, lead+strings.TrimSpace(line))
			lead = strings.Repeat(" ", len(bullet))
		}
	}
	if len(items) > 0 {
		fmt.Fprintln(p)
	}
}

func (p *page) block(title, code string) {
	if code == "" {
		return
	}
	fmt.Fprint(p, title, "\n", indented(code), "\n")
}

func (p *page) table(g grid) {
	t := table.NewWriter()
	style := table.StyleLight
	style.Options, style.Format.Header = table.Options{SeparateHeader: true}, text.FormatDefault
	style.Box.PaddingLeft, style.Box.PaddingRight = "", "  "
	t.SetStyle(style)
	t.SuppressTrailingSpaces()
	var header table.Row
	var configs []table.ColumnConfig
	for i, c := range g.Columns {
		config := table.ColumnConfig{Number: i + 1, VAlignHeader: text.VAlignBottom}
		if c.Numeric { // a title of two lines keeps the table narrow
			config.Align, config.AlignHeader = text.AlignRight, text.AlignRight
			if cut := strings.LastIndexAny(c.Title, " -"); cut > 0 {
				c.Title = strings.TrimSpace(c.Title[:cut+1]) + "\n" + c.Title[cut+1:]
			}
		}
		header, configs = append(header, c.Title), append(configs, config)
	}
	t.AppendHeader(header)
	t.SetColumnConfigs(configs)
	for _, r := range g.Rows {
		var cells table.Row
		for _, cell := range r.Cells {
			cells = append(cells, prose.Printable(cell))
		}
		if r.Marked {
			cells[0] = r.Cells[0] + " *"
			t.SetCaption("* advised")
		}
		t.AppendRow(cells)
	}
	fmt.Fprint(p, t.Render(), "\n\n")
}
