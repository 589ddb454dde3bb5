package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/floorcast/floorcast/internal/prose"
	v1 "github.com/floorcast/floorcast/proto/floorcast/v1"
	"github.com/floorcast/floorcast/schedule"
)

// shownProblems bounds the workloads whose problems are spelt out: one failed source gives them all the same.
const shownProblems = 20

func newStatusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status [WORKLOAD]",
		Short: "Show each workload's load, forecast, floor and health",
		Long: `Status asks the running service about its workloads, and lists those that need attention first.
FORECAST is the expected peak over the lead. MINIMUM is what the target has now.
BUDGET is what is left of the minutes short that an objective allows in ten days.`,
		Example: `  floorcast status
  floorcast status checkout --format json
  floorcast status --attention --server https://floorcast.example.com --token-file token`,
		Args: cobra.MaximumNArgs(1),
	}
	attention := cmd.Flags().Bool("attention", false, "leave out the workloads that are healthy")
	return asking(cmd, func(ctx context.Context, rpc rpcClient, args []string) (*v1.ListWorkloadsResponse, error) {
		reply, err := askStatus(ctx, rpc, args)
		if err == nil && *attention {
			reply.Workloads = slices.DeleteFunc(reply.Workloads, func(w *v1.Workload) bool { return w.Health == v1.Health_HEALTH_OK })
		}
		return reply, err
	}, printStatus)
}

func askStatus(ctx context.Context, rpc rpcClient, args []string) (*v1.ListWorkloadsResponse, error) {
	if len(args) == 0 {
		return rpc.ListWorkloads(ctx, &v1.ListWorkloadsRequest{})
	}
	one, err := rpc.GetWorkload(ctx, &v1.GetWorkloadRequest{Workload: args[0]})
	return &v1.ListWorkloadsResponse{Workloads: []*v1.Workload{one.GetWorkload()}, TotalSize: 1}, err
}

func printStatus(w io.Writer, reply *v1.ListWorkloadsResponse) {
	switch {
	case reply.TotalSize == 0:
		printLine(w, "There are no workloads.")
	case len(reply.Workloads) == 0:
		printLine(w, "No workload needs attention, of %d.", reply.TotalSize)
	default:
		printWorkloads(w, reply.Workloads)
	}
	if len(reply.Workloads) == 1 {
		for _, note := range reply.Workloads[0].GetNotes() {
			printLine(w, "note: %s", note)
		}
	}
	for _, warning := range reply.Warnings {
		printLine(w, "warning: %s", warning)
	}
}

// printWorkloads writes a row for each workload, the least healthy first, and then their problems.
func printWorkloads(w io.Writer, workloads []*v1.Workload) {
	workloads = slices.SortedStableFunc(slices.Values(workloads), func(a, b *v1.Workload) int { return cmp.Compare(b.Health, a.Health) })
	rows := [][]string{{"WORKLOAD", "HEALTH", "MODE", "LOAD", "FORECAST", "FLOOR", "BASELINE", "MINIMUM", "READY", "OVERRIDES"}}
	objectives := slices.ContainsFunc(workloads, func(w *v1.Workload) bool { return w.Objective != nil })
	if objectives {
		rows[0] = append(rows[0], "OBJECTIVE", "BUDGET")
	}
	var troubled []*v1.Workload
	for _, workload := range workloads {
		row := workloadRow(workload)
		if objectives {
			row = append(row, objectiveCells(workload.Objective)...)
		}
		rows = append(rows, row)
		if len(workload.Problems) > 0 {
			troubled = append(troubled, workload)
		}
	}
	prose.Columns(w, rows)
	repeatsSummary := func(p *v1.Problem) bool { return strings.HasSuffix(workloads[0].Summary, p.Text) }
	if len(workloads) == 1 && !slices.ContainsFunc(workloads[0].Problems, repeatsSummary) {
		fmt.Fprintln(w)
		printLine(w, "%s: %s", workloads[0].Name, workloads[0].Summary)
	}
	for _, workload := range troubled[:min(len(troubled), shownProblems)] {
		fmt.Fprintln(w)
		for _, p := range workload.Problems {
			printLine(w, "%s: %s: %s", workload.Name, p.Kind, p.Text)
		}
		printRaise(w, workload.GetTarget().GetRaiseCommand())
	}
	if more := len(troubled) - shownProblems; more > 0 {
		fmt.Fprintf(w, "\n%d more have problems; see `floorcast status WORKLOAD`, or --format json.\n", more)
	}
}

func workloadRow(w *v1.Workload) []string {
	var loads, forecasts, overrides []string
	figure := func(v *float64) string {
		if v == nil {
			return "-"
		}
		return prose.Figure(*v)
	}
	for _, s := range w.Signals {
		loads, forecasts = append(loads, figure(s.Load)), append(forecasts, figure(s.Expected))
	}
	for _, o := range w.Overrides {
		overrides = append(overrides, overrideText(o))
	}
	target, mode := cmp.Or(w.Target, &v1.Target{}), enumWord(w.Mode)
	if s := target.Standing; s != "" && s != schedule.Unwritten.String() && s != schedule.Enforced.String() {
		mode += " (" + s + ")"
	}
	return []string{
		w.Name, enumWord(w.Health), mode, strings.Join(loads, " / "), strings.Join(forecasts, " / "),
		countText(w.Floor), countText(w.Baseline), countText(target.Minimum), countText(target.Ready), strings.Join(overrides, ", "),
	}
}

func objectiveCells(o *v1.Objective) []string {
	if o == nil {
		return []string{"-", "-"}
	}
	left := "-"
	if o.BudgetLeft != nil {
		left = fmt.Sprintf("%.0f%%", 100**o.BudgetLeft)
	}
	return []string{schedule.Objective(o.Share).String(), left}
}

func printRaise(w io.Writer, command string) {
	if command != "" {
		printLine(w, "To raise the target's own maximum:")
		printLine(w, "  %s", command)
	}
}
