package main

import (
	"cmp"
	"context"
	"io"

	"github.com/spf13/cobra"

	v1 "github.com/floorcast/floorcast/proto/floorcast/v1"
)

func newExplainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain WORKLOAD",
		Short: "Show the arithmetic behind a floor, now or in the past",
		Example: `  floorcast explain checkout
  floorcast explain checkout --at 90m
  floorcast explain checkout --at 2026-11-27T03:10Z`,
		Args: oneArg("one workload; `floorcast status` lists them"),
	}
	var request v1.ExplainRequest
	cmd.Flags().Func("at", "explain the floor that was in force at this `time`, or that long ago", momentInto(&request.At))
	return asking(cmd, func(ctx context.Context, rpc rpcClient, args []string) (*v1.ExplainResponse, error) {
		request.Workload = args[0]
		return rpc.Explain(ctx, &request)
	}, printExplanation)
}

func printExplanation(w io.Writer, reply *v1.ExplainResponse) {
	printLine(w, "%s, decided at %s", reply.Workload, momentText(reply.DecidedAt))
	for i, line := range reply.Lines {
		if i > 0 {
			line = "  - " + line
		}
		printLine(w, "%s", line)
	}
	for i, s := range reply.Surges {
		if i == 0 || s.Signal != reply.Surges[i-1].Signal {
			printLine(w, "Surges that recur in %s:", cmp.Or(s.Signal, "load"))
		}
		printLine(w, "  - %s", s.Text)
	}
	if reply.Mode == v1.Mode_MODE_SHADOW {
		printLine(w, "The workload is in shadow mode, so this floor is only shown.")
	}
	printRaise(w, reply.RaiseCommand)
}
