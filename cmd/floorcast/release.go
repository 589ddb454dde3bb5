package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/floorcast/floorcast/internal/api"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/service"
	v1 "github.com/floorcast/floorcast/proto/floorcast/v1"
	"github.com/floorcast/floorcast/schedule"
)

// A releaser runs a release or a resume. That goes to the running service if there is one, and
// otherwise straight to the targets.
type releaser struct {
	client
	config  string
	done    string // what has become of a workload that has settled
	then    string // what follows once it has
	slow    string // said once, if the command has to wait
	request service.Request
	remote  func(context.Context, rpcClient, service.Request) (releaseReply, error)
	direct  func(*service.Service, context.Context, service.Request) (service.Report, error)
}

// A releaseReply is the reply to either.
type releaseReply interface {
	GetWorkloads() []*v1.Workload
	GetFailures() []string
	GetNotes() []string
}

const releaseRoute = `

It goes through the service if --server is given or one runs on --data-dir. Otherwise it acts on the
targets of --config itself, and a service elsewhere follows the marks that it leaves on them. With no
WORKLOAD it also searches Kubernetes and AWS for this instance's marks, and names what it could not
search. A webhook or a pulled floor carries no marks: for those, give the service's --server or --data-dir.`

func newReleaser() *releaser {
	return &releaser{
		done: "released",
		slow: "waiting for the last step, which can take an hour. After Ctrl-C, a running service carries on; --now skips the steps",
		remote: func(ctx context.Context, rpc rpcClient, r service.Request) (releaseReply, error) {
			return rpc.Release(ctx, &v1.ReleaseRequest{Workload: r.Workload, All: r.Workload == "", Now: r.Now, By: r.By, Repeat: r.Repeat})
		},
		direct: (*service.Service).Release,
	}
}

func newReleaseCommand() *cobra.Command {
	o := newReleaser()
	cmd := o.command(&cobra.Command{
		Use:   "release [WORKLOAD]",
		Short: "Give baselines back, and keep floorcast off until a resume",
		Long: "Step the minimum of one workload, or of all, down to its baseline, and wait until it is there.\n" +
			"The autoscaler's own target stays as it is: if you raised it to rely on floors, put it back first." + releaseRoute,
		Example: `  floorcast release --config floorcast.yaml
  floorcast release checkout --now`,
	})
	cmd.Flags().BoolVar(&o.request.Now, "now", false, "go to the baseline at once, which may remove many replicas at once")
	return cmd
}

func newResumeCommand() *cobra.Command {
	o := &releaser{
		done: "resumed",
		then: " until the next cycle",
		remote: func(ctx context.Context, rpc rpcClient, r service.Request) (releaseReply, error) {
			return rpc.Resume(ctx, &v1.ResumeRequest{Workload: r.Workload, All: r.Workload == "", By: r.By, Repeat: r.Repeat})
		},
		direct: (*service.Service).Resume,
	}
	return o.command(&cobra.Command{
		Use:     "resume [WORKLOAD]",
		Short:   "Let floorcast set floors again after a release",
		Long:    "End the release of one workload, or of all, and any back-off from another writer." + releaseRoute,
		Example: "  floorcast resume --config floorcast.yaml",
	})
}

func (o *releaser) command(cmd *cobra.Command) *cobra.Command {
	o.bind(cmd)
	cmd.Flags().StringVar(&o.config, "config", "", configHelp+", for when the service is down")
	cmd.Args = cobra.MaximumNArgs(1)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		o.request.Workload, o.request.By = workloadArg(args), person()
		if o.config != "" && !o.named(cmd) {
			return o.runDirectly(cmd)
		}
		err := o.call(cmd, func(ctx context.Context, rpc rpcClient) error {
			return o.settle(cmd, func() (releaseReply, error) { return o.remote(ctx, rpc, o.request) })
		})
		if errors.Is(err, errUnreachable) {
			return fmt.Errorf("%w. To %s without it, give --config in place of --server", err, cmd.Name())
		}
		return err
	}
	return cmd
}

func (o *releaser) runDirectly(cmd *cobra.Command) error {
	c, err := config.Load(o.config)
	if err != nil {
		return err
	}
	in, notes, err := o.open(cmd, c)
	if err != nil {
		return err
	}
	defer in.close()
	return o.runOn(cmd, in, notes)
}

func (o *releaser) open(cmd *cobra.Command, c *config.Config) (_ *installation, notes []string, err error) {
	log := slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: slog.LevelError + 1}))
	in, notes, err := openForCommand(cmd.Context(), c, o.dataDir, log)
	if err == nil {
		// Discovery may wait for a source that hangs. The marks name the targets without it.
		ctx, cancel := context.WithTimeout(cmd.Context(), 30*time.Second)
		defer cancel()
		in.awaitDiscovery(ctx)
	}
	return in, notes, err
}

func (o *releaser) runOn(cmd *cobra.Command, in *installation, notes []string) error {
	ctx := cmd.Context()
	incomplete := in.Survey(ctx)
	return o.settle(cmd, func() (releaseReply, error) {
		report, err := o.direct(in.Service, ctx, o.request)
		if incomplete != nil && o.request.Workload == "" {
			report.Failures = append(report.Failures, fmt.Sprintf("a fleet's members could not be listed: %v", incomplete))
		}
		return &v1.ReleaseResponse{Workloads: api.Workloads(report.Statuses), Failures: report.Failures, Notes: append(notes, report.Notes...)}, err
	})
}

// releaseTries is how often in a row a target may fail before the command gives up on it.
const releaseTries = 3

// settle repeats the request, which is harmless, until every workload has settled or is stuck.
func (o *releaser) settle(cmd *cobra.Command, give func() (releaseReply, error)) error {
	shown, failures := map[string]string{}, map[string]int{}
	first, err := give()
	if err != nil {
		return err
	}
	for _, note := range first.GetNotes() {
		printLine(cmd.ErrOrStderr(), "note: %s", note)
	}
	o.request.Repeat = true
	for reply, slow, began := first, o.slow, time.Now(); err == nil; reply, err = give() {
		stuck := slices.Clone(first.GetFailures())
		moving, stepping := false, false
		for _, w := range reply.GetWorkloads() {
			line, obstacle := o.describe(w)
			if shown[w.Name] != line {
				shown[w.Name] = line
				printLine(cmd.OutOrStdout(), "%s: %s", w.Name, line)
			}
			if failures[w.Name]++; obstacle == "" {
				failures[w.Name] = 0
			}
			if failures[w.Name] >= releaseTries {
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
			began = time.Now()
		case <-cmd.Context().Done():
			return fmt.Errorf("stopped before every workload was %s; a running service goes on with it, or else run this again", o.done)
		}
	}
	return err
}

// describe says how far a workload has got, and what keeps it from settling.
func (o *releaser) describe(w *v1.Workload) (line, obstacle string) {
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
