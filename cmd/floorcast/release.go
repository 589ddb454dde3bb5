package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/floorcast/floorcast/internal/api"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/service"
	v1 "github.com/floorcast/floorcast/proto/floorcast/v1"
	"github.com/floorcast/floorcast/schedule"
)

// An order is a release or a resume. It goes to the running service if there is one, and
// otherwise straight to the targets.
type order struct {
	client
	config string
	done   string // what has become of a workload that has settled
	then   string // what follows once it has
	slow   string // said once, if the command has to wait
	remote func(ctx context.Context, rpc rpcClient, workload string) ([]*v1.Workload, error)
	direct func(ctx context.Context, svc *service.Service, workload string) ([]*service.Status, error)
}

const orderRoute = `

It goes through the service if --server is given or one runs on --data-dir. Otherwise it acts on the
targets of --config itself, and a service elsewhere follows the marks that it leaves on them. A webhook
or a pulled floor carries no marks: for those, give the service's --server or --data-dir.`

func newReleaseCommand() *cobra.Command {
	var now bool
	o := &order{
		done: "released",
		slow: "waiting for the last step, which can take an hour. After Ctrl-C, a running service carries on; --now skips the steps",
		remote: func(ctx context.Context, rpc rpcClient, workload string) ([]*v1.Workload, error) {
			reply, err := rpc.Release(ctx, &v1.ReleaseRequest{Workload: workload, All: workload == "", Now: now, By: person()})
			return reply.GetWorkloads(), err
		},
		direct: func(ctx context.Context, svc *service.Service, workload string) ([]*service.Status, error) {
			return svc.Release(ctx, workload, now, person())
		},
	}
	cmd := o.command(&cobra.Command{
		Use:   "release [WORKLOAD]",
		Short: "Give baselines back, and keep floorcast off until a resume",
		Long:  "Step the minimum of one workload, or of all, down to its baseline, and wait until it is there." + orderRoute,
		Example: `  floorcast release --config floorcast.yaml
  floorcast release checkout --now`,
	})
	cmd.Flags().BoolVar(&now, "now", false, "go to the baseline at once, which may remove many replicas at once")
	return cmd
}

func newResumeCommand() *cobra.Command {
	o := &order{
		done: "resumed",
		then: " until the next cycle",
		remote: func(ctx context.Context, rpc rpcClient, workload string) ([]*v1.Workload, error) {
			reply, err := rpc.Resume(ctx, &v1.ResumeRequest{Workload: workload, All: workload == "", By: person()})
			return reply.GetWorkloads(), err
		},
		direct: func(ctx context.Context, svc *service.Service, workload string) ([]*service.Status, error) {
			return svc.Resume(ctx, workload, person())
		},
	}
	return o.command(&cobra.Command{
		Use:     "resume [WORKLOAD]",
		Short:   "Let floorcast set floors again after a release",
		Long:    "End the release of one workload, or of all, and any back-off from another writer." + orderRoute,
		Example: "  floorcast resume --config floorcast.yaml",
	})
}

func (o *order) command(cmd *cobra.Command) *cobra.Command {
	o.bind(cmd)
	cmd.Flags().StringVar(&o.config, "config", "", "the config `file`, for when the service is down")
	cmd.Args = cobra.MaximumNArgs(1)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if o.config != "" && !o.named(cmd) {
			return o.runDirectly(cmd, workloadArg(args))
		}
		err := o.call(cmd, func(ctx context.Context, rpc rpcClient) error {
			return o.settle(cmd, func() ([]*v1.Workload, error) { return o.remote(ctx, rpc, workloadArg(args)) })
		})
		if errors.Is(err, errUnreachable) {
			return fmt.Errorf("%w. To %s without it, give --config in place of --server", err, cmd.Name())
		}
		return err
	}
	return cmd
}

func (o *order) runDirectly(cmd *cobra.Command, workload string) error {
	ctx := cmd.Context()
	c, err := config.Load(o.config)
	if err != nil {
		return err
	}
	log := slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: slog.LevelError + 1}))
	in, err := openInstallation(ctx, c, o.dataDir, log)
	if err != nil {
		return err
	}
	defer in.close()
	in.awaitDiscovery(ctx)
	incomplete := in.Survey(ctx)
	for _, st := range in.Statuses() {
		if w := st.Config; w != nil && w.Mode == config.Enforce && c.LeaderElection == nil && !st.Decided && (w.Target.Webhook != nil || w.Target.Pull != nil) {
			printLine(cmd.ErrOrStderr(), "note: %s is not in the store in %s, and its target carries no marks, so a service on another folder will not know of this", st.Name, o.dataDir)
		}
	}
	if err := o.settle(cmd, func() ([]*v1.Workload, error) {
		statuses, err := o.direct(ctx, in.Service, workload)
		return api.Workloads(statuses), err
	}); err != nil {
		return err
	}
	if incomplete != nil && workload == "" {
		return fmt.Errorf("only the workloads above were %s, since a fleet's members could not be listed: %w", o.done, incomplete)
	}
	return nil
}

// orderTries is how often in a row a target may fail before the command gives up on it.
const orderTries = 3

// settle repeats the order, which is harmless, until every workload has settled or is stuck.
func (o *order) settle(cmd *cobra.Command, give func() ([]*v1.Workload, error)) error {
	shown, failures := map[string]string{}, map[string]int{}
	slow := o.slow
	for {
		began := time.Now()
		workloads, err := give()
		if err != nil {
			return err
		}
		var stuck []string
		moving, stepping := false, false
		for _, w := range workloads {
			line, obstacle := o.progress(w)
			if shown[w.Name] != line {
				shown[w.Name] = line
				printLine(cmd.OutOrStdout(), "%s: %s", w.Name, line)
			}
			if failures[w.Name]++; obstacle == "" {
				failures[w.Name] = 0
			}
			if failures[w.Name] >= orderTries {
				stuck = append(stuck, w.Name+": "+obstacle)
			} else if !w.Settled {
				moving, stepping = true, stepping || obstacle == ""
			}
		}
		if !moving && len(stuck) > 0 {
			return fmt.Errorf("not every workload could be %s:\n  %s", o.done, strings.Join(stuck, "\n  "))
		}
		if !moving {
			return nil
		}
		if stepping && slow != "" {
			printLine(cmd.ErrOrStderr(), "note: %s", slow)
			slow = ""
		}
		select {
		case <-time.After(time.Second + 10*time.Since(began)): // a large fleet is asked less often
		case <-cmd.Context().Done():
			return fmt.Errorf("stopped before every workload was %s; a running service goes on with it, or else run this again", o.done)
		}
	}
}

// progress describes a workload under the order, and what keeps it from settling.
func (o *order) progress(w *v1.Workload) (line, obstacle string) {
	switch standing := w.GetTarget().GetStanding(); {
	case w.Target == nil || standing == schedule.Unwritten.String():
		return "not enforced, so left alone", ""
	case w.Settled && standing == schedule.Unseen.String():
		return "its target does not exist", ""
	case w.Settled:
		return fmt.Sprintf("%s; the minimum is %d%s", o.done, w.Target.GetMinimum(), o.then), ""
	}
	for _, p := range w.Problems {
		if kind := schedule.AlertKind(p.Kind); p.Kind == string(service.ProblemPush) || kind == schedule.AlertTarget || kind == schedule.AlertOtherWriter {
			return "held up", p.Text
		}
	}
	return fmt.Sprintf("at %d, on its way to %d: %s", w.Target.GetMinimum(), w.GetBaseline(), w.Summary), ""
}
