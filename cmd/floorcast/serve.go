package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/floorcast/floorcast/internal/api"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/service"
	"github.com/floorcast/floorcast/internal/web"
)

type serveFlags struct {
	config, listen, dataDir string
	once                    bool
	log                     logFlags
}

func newServeCommand() *cobra.Command {
	var f serveFlags
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the service: forecast, set floors, and answer the API and the dashboard",
		Long: `Run the service. Each cycle reads new load, forecasts it and decides every workload's floor.
Only workloads in enforce mode are written to. The config reloads on SIGHUP and when it changes.
On SIGTERM the service stops and leaves every floor as it is; 'floorcast release' gives them back.`,
		Example: `  floorcast serve --config floorcast.yaml
  floorcast serve --config floorcast.yaml --once   # one cycle, for a CronJob`,
		Args: flagsOnly,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	cmd.Flags().StringVar(&f.config, "config", defaultConfig, configHelp)
	cmd.Flags().StringVar(&f.listen, "listen", api.DefaultAddress, "the `address` of the API, the metrics and the dashboard")
	cmd.Flags().StringVar(&f.dataDir, "data-dir", defaultDataDir, "the `folder` of the store")
	cmd.Flags().BoolVar(&f.once, "once", false, "run one cycle and exit, with status 1 if a workload is failing")
	f.log.bind(cmd)
	return cmd
}

func (f *serveFlags) run(cmd *cobra.Command) error {
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)
	log, err := f.log.logger(cmd)
	if err != nil {
		return err
	}
	files := config.Watch(cmd.Context(), f.config)
	c, err := files.Load()
	if err != nil {
		return err
	}
	if f.once && c.LeaderElection != nil {
		return errors.New("--once does not go with leader_election; remove that, and give the CronJob `concurrencyPolicy: Forbid`")
	}
	in, err := openInstallation(cmd.Context(), c, f.dataDir, log)
	if err != nil {
		return err
	}
	defer in.close()
	tuneRuntime()
	if f.once {
		return serveOnce(cmd, in)
	}

	server, err := listen(in.Service, f.listen, f.dataDir, log)
	if err != nil {
		return err
	}
	log.Info("serving", "url", server.URL(), "version", buildVersion(), "instance", c.Instance)
	return serve(cmd.Context(), server, in.Run, in.followDiscovery, in.followControl, in.patrol, in.standForElection, func(ctx context.Context) {
		for {
			select {
			case <-hangups:
			case <-files.Changed():
			case <-ctx.Done():
				return
			}
			_ = in.Reload(files.Load) // it reports a refusal itself
		}
	})
}

func (in *installation) standForElection(ctx context.Context) {
	if in.cluster != nil {
		in.cluster.Lead(ctx, in.Lead)
	}
}

func listen(svc *service.Service, address, dataDir string, log *slog.Logger) (*api.Server, error) {
	server := api.New(svc, api.Options{Log: log, Pages: web.New})
	if err := server.Listen(address); err != nil {
		return nil, err
	}
	if err := server.ListenSocket(dataDir); err != nil {
		log.Warn("commands need --server, since the data folder takes no socket", "error", err)
	}
	return server, nil
}

// serve runs the server and the loops until ctx ends or the server fails, and waits for them all.
func serve(ctx context.Context, server *api.Server, loops ...func(context.Context)) error {
	ctx, stop := context.WithCancel(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	for _, loop := range loops {
		running.Go(func() { loop(ctx) })
	}
	return server.Serve(ctx)
}

func serveOnce(cmd *cobra.Command, in *installation) error {
	in.awaitDiscovery(cmd.Context())
	err := in.Cycle(cmd.Context())
	if cmd.Context().Err() != nil {
		return errors.New("stopped before the cycle had ended")
	}
	if in.watcher != nil {
		in.watcher.Report(cmd.Context(), in.Service)
	}
	failures := in.Refusals()
	for _, st := range in.Statuses() {
		fmt.Fprintf(cmd.OutOrStdout(), "%s (%s): %s\n", st.Name, st.Mode, st.Decision.Summary())
		if st.Health() == service.Failing {
			failures = append(failures, st.Name+": "+st.Problems[0].Text)
		}
	}
	if len(failures) > 0 {
		err = errors.Join(err, errors.New("the cycle ran, but not for every workload:\n  "+strings.Join(failures, "\n  ")))
	}
	return err
}
