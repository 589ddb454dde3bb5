package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/contracts"
	"github.com/floorcast/floorcast/internal/service"
	"github.com/floorcast/floorcast/schedule/target"
	"github.com/floorcast/floorcast/schedule/target/kube"
)

type uninstallFlags struct{ config, dataDir, statefulSet, instance string }

func newUninstallCommand() *cobra.Command {
	var f uninstallFlags
	cmd := &cobra.Command{
		Use:   "uninstall --statefulset NAMESPACE/NAME",
		Short: "Give baselines back, stop the service, and remove its marks, Lease and ConfigMaps",
		Long: `This is what the Helm chart runs before it is deleted. It gives every baseline back at once, as
'release --now' does, and goes no further if one fails. Then it scales the service's StatefulSet to 0,
and removes the marks on targets, the statuses of ScalingContracts, the Lease and the shared ConfigMaps.
Stored history stays. After a failure it can be run again.`,
		Example: "  floorcast uninstall --config floorcast.yaml --statefulset floorcast/floorcast",
		Args:    flagsOnly,
		RunE:    func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	cmd.Flags().StringVar(&f.config, "config", defaultConfig, configHelp)
	cmd.Flags().StringVar(&f.dataDir, "data-dir", defaultDataDir, "the `folder` of the store")
	cmd.Flags().StringVar(&f.statefulSet, "statefulset", "", "the `namespace/name` of the StatefulSet that runs the service")
	cmd.Flags().StringVar(&f.instance, "instance", "", "if the config does not load, go on with the targets that the instance of this `name` holds")
	return cmd
}

func (f *uninstallFlags) run(cmd *cobra.Command) error {
	var set target.Object
	if set.Namespace, set.Name, _ = strings.Cut(f.statefulSet, "/"); set.Validate() != nil {
		return usagef("--statefulset is %q; give it as NAMESPACE/NAME", f.statefulSet)
	}
	c, err := f.load(cmd, set.Namespace)
	if err != nil {
		return err
	}
	access, err := kube.RESTConfig()
	if err != nil {
		return err
	}
	client, err := kube.NewClient(access)
	if err != nil {
		return err
	}
	ctx, release := cmd.Context(), newReleaser()
	release.dataDir, release.request = f.dataDir, service.Request{Now: true, By: person()}
	in, notes, err := release.open(cmd, c)
	if err != nil {
		return err
	}
	defer in.close()
	known := in.KnownTargets() // the release forgets those that have left the config
	if err := release.runOn(cmd, in, notes); err != nil {
		return err
	}
	// The marks of the release keep a running replica off. They can go only once none runs.
	if err := kube.StopStatefulSet(ctx, client, set); err != nil {
		return err
	}
	if err := in.drivers.Unmark(ctx, c.Instance, append(known, in.KnownTargets()...)); err != nil {
		return fmt.Errorf("the service is stopped, but not every mark could be removed: %w", err)
	}
	if c.Discovery != nil {
		if err := contracts.Forget(ctx, kube.RESTConfig, c); err != nil {
			printLine(cmd.ErrOrStderr(), "note: some ScalingContracts keep their last status: %v", err)
		}
	}
	if in.cluster == nil {
		return nil
	}
	return in.cluster.Remove(ctx)
}

// load keeps a typo in the config from blocking the uninstall.
func (f *uninstallFlags) load(cmd *cobra.Command, namespace string) (*config.Config, error) {
	c, err := config.Load(f.config)
	if err == nil || f.instance == "" {
		return c, err
	}
	printLine(cmd.ErrOrStderr(), "note: going on without the config: %v", err)
	c = &config.Config{Instance: f.instance, LeaderElection: &config.LeaderElection{Namespace: namespace}}
	return c, c.Prepare()
}
