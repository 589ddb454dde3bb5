package main

import (
	"context"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/floorcast/floorcast/internal/api"
	v1 "github.com/floorcast/floorcast/proto/floorcast/v1"

	"github.com/floorcast/floorcast/internal/prose"
)

func newAuditCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "audit [WORKLOAD]",
		Short: "List the latest changes and their causes",
		Example: `  floorcast audit
  floorcast audit checkout --since 12h --limit 500
  floorcast audit --kind override,release --since 30d`,
		Args: cobra.MaximumNArgs(1),
	}
	var request v1.ListAuditEntriesRequest
	limit := cmd.Flags().Int("limit", 50, "show at most this `number` of entries, the newest")
	cmd.Flags().Func("since", "show entries from this `time` on, or from that long ago", momentInto(&request.Since))
	cmd.Flags().Func("before", "show entries before this `time`, or before that long ago", momentInto(&request.Before))
	cmd.Flags().StringSliceVar(&request.Kinds, "kind", nil, "show only entries of these `kinds`, such as floor, override or push_failed")
	return asking(cmd, func(ctx context.Context, rpc rpcClient, args []string) (*v1.ListAuditEntriesResponse, error) {
		if *limit < 1 {
			return nil, usagef("--limit is %d, and must be at least 1", *limit)
		}
		request.Workload = workloadArg(args)
		var entries []*v1.AuditEntry
		for more := true; more && len(entries) <= *limit; more = request.PageToken != "" {
			request.PageSize = int32(min(*limit-len(entries), api.MaxAuditPage-1) + 1)
			page, err := rpc.ListAuditEntries(ctx, &request)
			if err != nil {
				return nil, err
			}
			entries, request.PageToken = append(entries, page.Entries...), page.NextPageToken
		}
		if len(entries) > *limit {
			entries = entries[:*limit]
			noteTo(cmd.ErrOrStderr())("there are older entries; raise --limit, or give --before")
		}
		return &v1.ListAuditEntriesResponse{Entries: entries}, nil
	}, printAudit)
}

// printAudit puts the newest entry last, where the eye rests in a terminal.
func printAudit(w io.Writer, reply *v1.ListAuditEntriesResponse) {
	if len(reply.Entries) == 0 {
		printLine(w, "There are no such entries.")
		return
	}
	rows := [][]string{{"TIME", "WORKLOAD", "KIND", "FLOOR", "BY", "CAUSE"}}
	for _, e := range slices.Backward(reply.Entries) {
		words := api.WordAudit(e)
		if words.Mark != "" {
			words.Cause = "[" + words.Mark + "] " + words.Cause
		}
		rows = append(rows, []string{momentText(e.At), words.Workload, words.Kind, words.Floor, words.By, words.Cause})
	}
	prose.Columns(w, rows)
}
