package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"k8s.io/klog/v2"

	"github.com/floorcast/floorcast/internal/cluster"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/contracts"
	"github.com/floorcast/floorcast/internal/control"
	"github.com/floorcast/floorcast/internal/service"
	"github.com/floorcast/floorcast/internal/store"
	"github.com/floorcast/floorcast/schedule/target"
	"github.com/floorcast/floorcast/schedule/target/driver"
	"github.com/floorcast/floorcast/schedule/target/kube"
)

// An installation is a service with all that it runs on.
type installation struct {
	*service.Service
	log     *slog.Logger
	options service.Options
	control *control.File // only where the store does not open
	drivers *driver.Drivers
	cluster *cluster.Cluster   // nil without leader election
	watcher *contracts.Watcher // nil without discovery
}

// openInstallation opens the store in dir. Its watches on Kubernetes last until ctx ends.
func openInstallation(ctx context.Context, c *config.Config, dir string, log *slog.Logger) (_ *installation, err error) {
	in := newInstallation(c, log)
	if in.options.Store, err = store.Open(dir); err == nil {
		err = in.joinCluster(ctx)
	}
	return in.start(ctx, err)
}

// openForCommand is [openInstallation] for a release or a resume, which does without whatever fails to
// open, since the marks on the targets have what it needs. The notes say what it may miss then.
func openForCommand(ctx context.Context, c *config.Config, dir string, log *slog.Logger) (_ *installation, notes []string, err error) {
	in := newInstallation(c, log)
	o := &in.options
	o.Command = true
	if o.Store, err = store.Open(dir); err != nil {
		notes, o.Control = append(notes, fmt.Sprintf("going on without the store, so a webhook that has left the config may be missed: %v", err)), control.Unusable{Cause: errNoStore}
		if !errors.Is(err, store.ErrInUse) {
			if in.control, err = store.OpenControl(dir); err == nil {
				o.Control = in.control
			}
		}
	}
	if err := in.joinCluster(ctx); err != nil {
		if notes = append(notes, err.Error()); c.LeaderElection != nil {
			o.Shared = control.Unusable{Cause: errNoStore}
		}
	}
	in, err = in.start(ctx, nil)
	return in, notes, err
}

var errNoStore = errors.New("there is nowhere to keep it")

func newInstallation(c *config.Config, log *slog.Logger) *installation {
	klog.SetSlogLogger(log)
	in := &installation{log: log}
	// No watch starts before the service, which is the first to observe a target.
	in.drivers = driver.New(driver.Options{Log: log, Undone: func(ref target.Ref) { in.Undone(ref) }})
	in.options = service.Options{Config: c, Targets: in.drivers, Search: in.drivers.Search, Log: log}
	return in
}

// start makes the service, unless opening has failed.
func (in *installation) start(ctx context.Context, err error) (*installation, error) {
	if err == nil {
		in.Service, err = service.New(ctx, in.options)
	}
	if err != nil {
		in.close()
		return nil, err
	}
	return in, nil
}

// joinCluster starts discovery, and opens the control store that replicas share, as far as the config asks for them.
func (in *installation) joinCluster(ctx context.Context) error {
	o, c := &in.options, in.options.Config
	var err error
	if c.Discovery != nil {
		if in.watcher, err = contracts.Watch(ctx, kube.RESTConfig, c, in.log); err != nil {
			return err
		}
	}
	if c.LeaderElection == nil {
		return nil
	}
	access, err := kube.RESTConfig()
	if err != nil {
		return fmt.Errorf("leader_election needs Kubernetes: %w", err)
	}
	if in.cluster, err = cluster.New(access, cluster.Options{Namespace: c.LeaderElection.Namespace, Instance: c.Instance}, in.log); err != nil {
		return err
	}
	o.Leaderless = in.cluster.Leaderless
	if o.Shared, err = in.cluster.Control(ctx); err != nil || o.Store == nil {
		return err
	}
	if err := o.Store.Control().Share(ctx, o.Shared); err != nil {
		return err
	}
	in.copyControl(ctx)
	return nil
}

// copyControl keeps in the data folder what the replicas share, for the day that leader election is turned off.
func (in *installation) copyControl(ctx context.Context) {
	if err := in.options.Store.Control().Copy(ctx, in.options.Shared); err != nil {
		in.log.Warn("the shared overrides and held targets could not be copied to the data folder", "error", err)
	}
}

// followControl copies each minute, and when ctx ends.
func (in *installation) followControl(ctx context.Context) {
	for in.cluster != nil && ctx.Err() == nil {
		select {
		case <-time.After(time.Minute):
		case <-ctx.Done():
		}
		in.copyControl(context.WithoutCancel(ctx))
	}
}

func (in *installation) patrol(ctx context.Context) { in.Patrol(ctx, in.drivers.SearchInUse) }

// awaitDiscovery hands the service what a first look at the cluster finds.
func (in *installation) awaitDiscovery(ctx context.Context) {
	if in.watcher != nil {
		in.watcher.Await(ctx, in.Service)
	}
}

// followDiscovery hands the service each change in the cluster, until ctx ends.
func (in *installation) followDiscovery(ctx context.Context) {
	if in.watcher != nil {
		in.watcher.Follow(ctx, in.Service)
	}
}

func (in *installation) close() {
	in.drivers.Close()
	if in.options.Store != nil {
		_ = in.options.Store.Close() // every commit is on disk already
	}
	if in.control != nil {
		_ = in.control.Close()
	}
}
