package check

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/prose"
)

// shown is how many members of a fleet, and how many of their findings, the text lists.
const shown = 20

// WriteText writes the report for a person.
func (r *Report) WriteText(out io.Writer) error {
	var text strings.Builder
	for _, w := range r.Workloads {
		w.writeText(&text)
		text.WriteByte('\n')
	}
	for _, f := range r.Findings {
		fmt.Fprintf(&text, "%s: %s: %s\n", f.Severity, f.Subject, f.Text)
	}
	fmt.Fprintf(&text, "%s, %s", prose.Count(r.Problems, "problem"), prose.Count(r.Warnings, "warning"))
	if r.Offline {
		text.WriteString(" (offline: no query was run and no target was read)")
	}
	_, err := fmt.Fprintln(out, text.String())
	return err
}

func line(out io.Writer, label, text string) {
	fmt.Fprintf(out, "  %-8s %s\n", label, strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n           "))
}

func (f Finding) writeText(out io.Writer, prefix string) {
	label := string(f.Severity)
	if f.Severity == Problem {
		label = strings.ToUpper(label)
	}
	line(out, label, prefix+f.Subject+": "+f.Text)
}

func (w *Workload) writeText(out io.Writer) {
	if len(w.Members) > 0 {
		fmt.Fprintf(out, "%s (%s, %s)\n", w.Name, w.Mode, prose.Count(len(w.Members), "workload"))
	} else {
		fmt.Fprintf(out, "%s (%s)\n", w.Name, w.Mode)
	}
	for _, e := range w.Contract {
		line(out, e.Label, e.Text)
	}
	writeOrigins(out, w.Origins)
	if w.Target != nil {
		line(out, "target", w.Target.String())
	}
	for _, s := range w.Signals {
		line(out, "history", fmt.Sprintf("%s: %s since %s, %s", s.Name, seconds(s.HistorySeconds), s.From.Format("2006-01-02 15:04 MST"), s.gaps()))
		now := fmt.Sprintf("%s: %s at %s implies %s", s.Name, prose.Figure(s.Latest), s.LatestAt.Format("15:04 MST"), prose.Count(s.Implies, "replica"))
		if w.Running != nil {
			now += fmt.Sprintf(", against %d running", *w.Running)
		}
		if s.Backlog != nil {
			now += fmt.Sprintf("; the backlog is %s", prose.Figure(*s.Backlog))
		}
		line(out, "now", now)
	}
	for _, g := range w.Guards {
		line(out, "now", fmt.Sprintf("guard %s is %t", g.Name, g.Active))
	}
	writeMembers(out, w.Members)
	writeMemberOrigins(out, w.Origins, w.Members)
	for _, f := range w.Findings {
		f.writeText(out, "")
	}
	writeMemberFindings(out, w.Members)
}

// writeOrigins writes a line for each layer, with the keys that it gave.
func writeOrigins(out io.Writer, origins config.Origins) {
	for _, text := range originLines(origins) {
		line(out, "from", text)
	}
}

func originLines(origins config.Origins) (lines []string) {
	keys := map[string][]string{}
	for _, key := range slices.Sorted(maps.Keys(origins)) {
		for _, layer := range origins[key] {
			keys[layer] = append(keys[layer], key)
		}
	}
	for _, layer := range slices.Sorted(maps.Keys(keys)) {
		lines = append(lines, layer+": "+strings.Join(keys[layer], ", "))
	}
	return lines
}

// writeMemberOrigins writes the layers that only some members of a fleet have.
func writeMemberOrigins(out io.Writer, ofFleet config.Origins, members []Workload) {
	common, names := originLines(ofFleet), map[string][]string{}
	for _, m := range members {
		for _, text := range originLines(m.Origins) {
			if !slices.Contains(common, text) {
				names[text] = append(names[text], m.Name)
			}
		}
	}
	for _, text := range slices.Sorted(maps.Keys(names)) {
		line(out, "from", text+" (for "+prose.List(names[text])+")")
	}
}

func (t *Target) String() string {
	if t.Min == nil {
		return t.Name
	}
	text := fmt.Sprintf("%s: baseline %d, min %d", t.Name, *t.Baseline, *t.Min)
	if t.Max != nil {
		text += fmt.Sprintf(", max %d", *t.Max)
	}
	return text
}

func (s Signal) gaps() string {
	if s.Gaps == 0 {
		return "no gaps"
	}
	return fmt.Sprintf("%s of up to %s", prose.Count(s.Gaps, "gap"), seconds(s.LongestGapSeconds))
}

func writeMembers(out io.Writer, members []Workload) {
	if len(members) == 0 {
		return
	}
	rows := [][]string{{"WORKLOAD", "SIGNAL", "HISTORY", "GAPS", "LATEST", "IMPLIES", "RUNNING"}}
	for _, m := range members[:min(len(members), shown)] {
		running := "-"
		if m.Running != nil {
			running = strconv.Itoa(*m.Running)
		}
		for _, s := range m.Signals {
			rows = append(rows, []string{m.Name, s.Name, seconds(s.HistorySeconds), strconv.Itoa(s.Gaps), prose.Figure(s.Latest), strconv.Itoa(s.Implies), running})
		}
	}
	var table strings.Builder
	prose.Columns(&table, rows)
	for row := range strings.Lines(table.String()) {
		fmt.Fprint(out, "    ", row)
	}
	writeRest(out, len(members), "workload")
}

// writeMemberFindings writes a finding that several members share once.
func writeMemberFindings(out io.Writer, members []Workload) {
	var all Findings
	names := map[Finding][]string{}
	for _, m := range members {
		for _, f := range m.Findings {
			if names[f] = append(names[f], m.Name); len(names[f]) == 1 {
				all = append(all, f)
			}
		}
	}
	all.sort()
	for _, f := range all[:min(len(all), shown)] {
		f.writeText(out, prose.List(names[f])+": ")
	}
	writeRest(out, len(all), "finding")
}

func writeRest(out io.Writer, total int, noun string) {
	if total > shown {
		fmt.Fprintf(out, "    and %s, which --format json lists\n", prose.Count(total-shown, "more "+noun))
	}
}

func seconds(s float64) string { return prose.Span(time.Duration(s * float64(time.Second))) }
