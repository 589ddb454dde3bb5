package main

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/floorcast/floorcast/internal/api"
	"github.com/floorcast/floorcast/internal/demo"
	"github.com/floorcast/floorcast/internal/service"
	"github.com/floorcast/floorcast/internal/store"
)

func newDemoCommand() *cobra.Command {
	var address string
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Run the service on generated load, with nothing else installed",
		Long: `Run the real service on five generated loads: a shop with a morning ramp, its checkout with a weekly
surge and a sale ahead, an office tool with quiet weekends, a nightly batch queue, and one that is only
noise. It first runs through the last day, which takes a few seconds. The autoscalers are simulated,
and nothing is kept when the demo ends.`,
		Example: "  floorcast demo --listen 127.0.0.1:9000",
		Args:    flagsOnly,
		RunE:    func(cmd *cobra.Command, _ []string) error { return runDemo(cmd, address) },
	}
	cmd.Flags().StringVar(&address, "listen", api.DefaultAddress, "the `address` of the API and the dashboard, on loopback")
	return cmd
}

func runDemo(cmd *cobra.Command, address string) error {
	dir, err := os.MkdirTemp("", "floorcast-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	st, err := store.OpenScratch(dir)
	if err != nil {
		return err
	}
	defer st.Close()
	log := slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: slog.LevelError}))
	noteTo(cmd.ErrOrStderr())("running through the last day, so that there is a past to show")
	svc, err := demo.Start(cmd.Context(), st, log, time.Now)
	if err != nil {
		return err
	}
	server, err := listen(svc, address, dir, log)
	if err != nil {
		return err
	}
	return serve(cmd.Context(), server, svc.Run, func(ctx context.Context) { narrate(ctx, cmd.OutOrStdout(), svc, server.URL()) })
}

// narrate prints the floors and what to try, and then each floor that changes.
func narrate(ctx context.Context, out io.Writer, svc *service.Service, url string) {
	changed, floors := svc.Watch(ctx, ""), map[string]int{}
	printChanges := func() {
		for _, st := range svc.Statuses() {
			if floor, ok := floors[st.Name]; !ok || floor != st.Floor {
				floors[st.Name] = st.Floor
				fmt.Fprintf(out, "%s  %-8s  %s\n", st.Decision.At.Format(time.TimeOnly), st.Name, st.Decision.Summary())
			}
		}
	}
	fmt.Fprint(out, "floorcast is running on generated load, with simulated autoscalers. Times are UTC.\n\n")
	printChanges()
	fmt.Fprintf(out, `
Dashboard        %[1]s
Backtest report  %[1]s/workloads/shop/backtest
Try              curl %[1]s/floorcast.v1.FloorcastService/GetFloor -H 'Content-Type: application/json' -d '{"workload": "shop"}'
                 floorcast explain shop --server %[1]s

Floors are printed as they change. Ctrl-C stops the demo.
`, url)
	for {
		select {
		case <-changed:
			printChanges()
		case <-ctx.Done():
			return
		}
	}
}
