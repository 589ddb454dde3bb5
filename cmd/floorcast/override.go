package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/floorcast/floorcast/internal/api"
	v1 "github.com/floorcast/floorcast/proto/floorcast/v1"

	"github.com/floorcast/floorcast/internal/prose"
)

const everyWorkload = "(all)"

func newOverrideCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "override",
		Short: "Pin a minimum or change floorcast's cap for a while; list and undo overrides",
		Example: `  floorcast override pin checkout 30 --for 2h --reason "TV spot"
  floorcast override list
  floorcast override undo k3vq7x2m`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return usagef("give one of pin, cap, list and undo") },
	}
	cmd.AddCommand(
		setting(v1.OverrideKind_OVERRIDE_KIND_PIN, &cobra.Command{
			Use:   "pin {WORKLOAD | --all | --name, --namespace, --label} REPLICAS",
			Short: "Keep the floor at or above a number, within the caps",
			Example: `  floorcast override pin checkout 30 --for 2h --reason "TV spot"
  floorcast override pin --namespace shop --label tier=web 30 --from 2027-11-26T05:30Z --for 6h --reason "sale"`,
		}),
		setting(v1.OverrideKind_OVERRIDE_KIND_CAP, &cobra.Command{
			Use:     "cap {WORKLOAD | --all | --name, --namespace, --label} REPLICAS",
			Short:   "Put another number in place of the config's max; for several workloads, only a lower one",
			Example: `  floorcast override cap checkout 80 --for 6h --reason "the sale is larger than planned"`,
		}),
		newOverrideListCommand(), newOverrideUndoCommand(),
	)
	return cmd
}

func newFreezeCommand() *cobra.Command {
	return setting(v1.OverrideKind_OVERRIDE_KIND_FREEZE, &cobra.Command{
		Use:   "freeze {WORKLOAD | --all | --name, --namespace, --label}",
		Short: "Keep floors from falling for a while",
		Example: `  floorcast freeze checkout --for 3h --reason "incident"
  floorcast freeze --all --until 2026-11-28T06:00Z --reason "sale"`,
	})
}

func newPauseCommand() *cobra.Command {
	return setting(v1.OverrideKind_OVERRIDE_KIND_PAUSE, &cobra.Command{
		Use:     "pause {WORKLOAD | --all | --name, --namespace, --label}",
		Short:   "Write nothing to targets for a while",
		Example: `  floorcast pause --all --for 30m --reason "cluster upgrade"`,
	})
}

// setting makes cmd the command that sets an override of the given kind.
func setting(kind v1.OverrideKind, cmd *cobra.Command) *cobra.Command {
	request, span, f := &v1.CreateOverrideRequest{Kind: kind}, time.Hour, cmd.Flags()
	f.BoolVar(&request.All, "all", false, "cover every workload")
	var match v1.Selector
	f.StringArrayVar(&match.Names, "name", nil, "cover the workloads whose name fits this `pattern`, such as 'shop/*' (may be repeated)")
	f.StringArrayVar(&match.Namespaces, "namespace", nil, "cover the workloads whose target's namespace fits this `pattern` (may be repeated)")
	f.StringToStringVar(&match.Labels, "label", nil, "cover the workloads that have this `name=value` (may be repeated)")
	f.Func("from", "start at this `time`, and not at once", func(text string) error {
		at, err := parseMoment(text)
		request.StartsAt = timestamppb.New(at)
		return err
	})
	f.StringVar(&request.Reason, "reason", "", "say why, in this `text`, for the next person on call (required)")
	f.Func("for", "end this `duration` after the start (default 1h)", spanInto(&span))
	f.Func("until", "end at this `time`", func(text string) error {
		at, err := parseMoment(text)
		request.Expiry = &v1.CreateOverrideRequest_ExpiresAt{ExpiresAt: timestamppb.New(at)}
		return err
	})
	cmd.MarkFlagsMutuallyExclusive("for", "until")
	cmd.Args = func(_ *cobra.Command, args []string) error {
		if len(match.Names)+len(match.Namespaces)+len(match.Labels) > 0 {
			request.Match = &match
		}
		return readOverride(request, args)
	}
	return asking(cmd, func(ctx context.Context, rpc rpcClient, _ []string) (*v1.CreateOverrideResponse, error) {
		if request.By = person(); request.Expiry == nil {
			request.Expiry = &v1.CreateOverrideRequest_Duration{Duration: durationpb.New(span)}
		}
		return rpc.CreateOverride(ctx, request)
	}, printOverride)
}

func readOverride(request *v1.CreateOverrideRequest, args []string) error {
	if request.Kind == v1.OverrideKind_OVERRIDE_KIND_PIN || request.Kind == v1.OverrideKind_OVERRIDE_KIND_CAP {
		last := max(0, len(args)-1)
		replicas, err := strconv.ParseInt(workloadArg(args[last:]), 10, 32)
		if err != nil || replicas < 1 {
			return usagef("the last argument must be the number of replicas, at least 1")
		}
		request.Replicas, args = int32(replicas), args[:last]
	}
	if request.Workload = workloadArg(args); len(args) > 1 || (request.All || request.Match != nil) == (request.Workload != "") || request.All && request.Match != nil {
		return usagef("give one workload, or --all, or select some with --name, --namespace and --label")
	}
	if strings.TrimSpace(request.Reason) == "" {
		return usagef("give --reason, for the next person on call")
	}
	return nil
}

func printOverride(w io.Writer, reply *v1.CreateOverrideResponse) {
	o := reply.GetOverride()
	printLine(w, "Set: %s for %s until %s. To undo it: floorcast override undo %s", overrideText(o), scopeText(o, "all workloads"), momentText(o.GetExpiresAt()), o.GetId())
	if !slices.ContainsFunc(reply.Workloads, func(w *v1.Workload) bool { return w.Mode == v1.Mode_MODE_ENFORCE }) {
		printLine(w, "It reaches no target, since nothing that it covers is in enforce mode.")
	}
	fmt.Fprintln(w)
	printWorkloads(w, reply.Workloads)
}

func newOverrideListCommand() *cobra.Command {
	return asking(&cobra.Command{
		Use:     "list [WORKLOAD]",
		Short:   "List the pins, caps, freezes and pauses that are in force or planned",
		Example: "  floorcast override list checkout",
		Args:    cobra.MaximumNArgs(1),
	}, func(ctx context.Context, rpc rpcClient, args []string) (*v1.ListOverridesResponse, error) {
		return rpc.ListOverrides(ctx, &v1.ListOverridesRequest{Workload: workloadArg(args)})
	}, func(w io.Writer, reply *v1.ListOverridesResponse) {
		if len(reply.Overrides) == 0 {
			printLine(w, "No override is in force.")
			return
		}
		rows := [][]string{{"ID", "WORKLOAD", "OVERRIDE", "EXPIRES", "BY", "REASON"}}
		for _, o := range reply.Overrides {
			rows = append(rows, []string{o.Id, scopeText(o, everyWorkload), overrideText(o), momentText(o.ExpiresAt), o.By, o.Reason})
		}
		prose.Columns(w, rows)
	})
}

func newOverrideUndoCommand() *cobra.Command {
	return asking(&cobra.Command{
		Use:     "undo ID",
		Short:   "End a pin, cap, freeze or pause before it expires",
		Example: "  floorcast override undo k3vq7x2m",
		Args:    oneArg("one ID; `floorcast override list` shows them"),
	}, func(ctx context.Context, rpc rpcClient, args []string) (*v1.DeleteOverrideResponse, error) {
		return rpc.DeleteOverride(ctx, &v1.DeleteOverrideRequest{Id: args[0], By: person()})
	}, func(w io.Writer, reply *v1.DeleteOverrideResponse) {
		printLine(w, "Undone: %s for %s.", overrideText(reply.Override), scopeText(reply.Override, "all workloads"))
		fmt.Fprintln(w)
		printWorkloads(w, reply.Workloads)
	})
}

func overrideText(o *v1.Override) string {
	text := enumWord(o.GetKind())
	if o.GetReplicas() > 0 {
		text += fmt.Sprint(" at ", o.Replicas)
	}
	if o.GetStartsAt() != nil {
		text += " from " + momentText(o.StartsAt)
	}
	return text
}

func scopeText(o *v1.Override, all string) string {
	if match := api.SelectorOf(o.GetMatch()); match != nil {
		return match.String()
	}
	return cmp.Or(o.GetWorkload(), all)
}
