package main

import (
	"context"
	"fmt"
	"log/slog"

	"k8s.io/klog/v2"

	"github.com/floorcast/floorcast/internal/cluster"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/control"
	"github.com/floorcast/floorcast/internal/discover"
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
	store   *store.Store
	drivers *driver.Drivers
	cluster *cluster.Cluster  // nil without leader election
	watcher *discover.Watcher // nil without discovery
}

// openInstallation opens the store in dir. Its watches on Kubernetes last until ctx ends.
func openInstallation(ctx context.Context, c *config.Config, dir string, log *slog.Logger) (*installation, error) {
	klog.SetSlogLogger(log)
	st, err := store.Open(dir)
	if err != nil {
		return nil, err
	}
	in := &installation{log: log, store: st}
	// No watch starts before the service, which is the first to observe a target.
	in.drivers = driver.New(driver.Options{Log: log, Undone: func(ref target.Ref) { in.Undone(ref) }})
	options := service.Options{Config: c, Store: st, Targets: in.drivers, Log: log}
	if options.Shared, err = in.joinCluster(ctx, c, log); err == nil {
		in.Service, err = service.New(ctx, options)
	}
	if err != nil {
		in.close()
		return nil, err
	}
	return in, nil
}

// joinCluster starts discovery, and returns the control store that replicas share, as far as c asks for them.
func (in *installation) joinCluster(ctx context.Context, c *config.Config, log *slog.Logger) (control.Store, error) {
	if c.Discovery == nil && c.LeaderElection == nil {
		return nil, nil
	}
	access, err := kube.RESTConfig()
	if err != nil {
		return nil, fmt.Errorf("discovery and leader_election need Kubernetes: %w", err)
	}
	if c.Discovery != nil {
		if in.watcher, err = discover.Watch(ctx, access, *c.Discovery); err != nil {
			return nil, err
		}
	}
	if c.LeaderElection == nil {
		return nil, nil
	}
	if in.cluster, err = cluster.New(access, cluster.Options{Namespace: c.LeaderElection.Namespace, Instance: c.Instance}, log); err != nil {
		return nil, err
	}
	return in.cluster.Control(ctx)
}

// awaitDiscovery hands the service what a first look at the cluster finds.
func (in *installation) awaitDiscovery(ctx context.Context) {
	if in.watcher != nil {
		in.Discovered(in.watcher.Wait(ctx).Discovery())
	}
}

// followDiscovery hands the service each change in the cluster, until ctx ends.
func (in *installation) followDiscovery(ctx context.Context) {
	for in.watcher != nil {
		select {
		case <-in.watcher.Changed():
			in.Discovered(in.watcher.Snapshot().Discovery())
			in.watcher.Announce(ctx, in.log)
		case <-ctx.Done():
			return
		}
	}
}

func (in *installation) close() {
	in.drivers.Close()
	_ = in.store.Close() // every commit is on disk already
}
