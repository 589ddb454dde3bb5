package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"k8s.io/klog/v2"

	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/contracts"
	"github.com/floorcast/floorcast/internal/fleet"
	"github.com/floorcast/floorcast/schedule/target/driver"
	"github.com/floorcast/floorcast/schedule/target/kube"
)

const (
	contractsHelp = configHelp + ", or of manifests with ScalingContracts; - is standard input"
	platformHelp  = "with ScalingContracts, the `path` of the platform's config, for its sources, overlays and rules"
)

// readConfig loads the config at path, where - is standard input.
func readConfig(cmd *cobra.Command, path string) (*config.Config, error) {
	if path == "-" {
		return config.Parse("standard input", cmd.InOrStdin())
	}
	return config.Load(path)
}

// readConfigOrContracts is [readConfig] for a file that may hold a team's manifests instead. It then
// returns their contracts too, under the config of the platform, whose path may be empty.
func readConfigOrContracts(cmd *cobra.Command, path, platform string) (*config.Config, *contracts.File, error) {
	var piped bytes.Buffer
	stdin := cmd.InOrStdin()
	cmd.SetIn(io.TeeReader(stdin, &piped))
	c, notConfig := readConfig(cmd, path)
	cmd.SetIn(stdin)
	if notConfig == nil && platform != "" {
		return nil, nil, usagef("--platform goes with a --config that holds ScalingContracts")
	} else if notConfig == nil {
		return c, nil, nil
	}
	name, r := "standard input", io.MultiReader(&piped, stdin)
	if path != "-" {
		f, err := os.Open(path)
		if err != nil {
			return nil, nil, notConfig
		}
		defer f.Close()
		name, r = path, f
	}
	file, err := contracts.Read(name, r)
	switch {
	case errors.Is(err, contracts.ErrNoManifests):
		return nil, nil, notConfig
	case err != nil:
		return nil, nil, err
	case platform == "":
		c, err = file.NoPlatform()
	default:
		if c, err = config.Load(platform); err != nil {
			err = fmt.Errorf("--platform: %w", err)
		}
	}
	return c, file, err
}

// readEntries loads the config at path, with the workloads that a service on it would discover.
func readEntries(cmd *cobra.Command, path string) (*fleet.Entries, error) {
	c, err := readConfig(cmd, path)
	if err != nil {
		return nil, err
	}
	return fleet.List(c, discovered(cmd, c), nil), nil
}

func discovered(cmd *cobra.Command, c *config.Config) (found fleet.Discovery) {
	if c.Discovery != nil {
		found, _ = contracts.Once(cmd.Context(), kube.RESTConfig, c)
	}
	return found
}

// readWorkloads returns the config of --config or --platform, and the workloads that it does not write out.
func (in *input) readWorkloads(cmd *cobra.Command) (*config.Config, fleet.Discovery, error) {
	c, file, err := readConfigOrContracts(cmd, in.config, in.platform)
	switch {
	case err != nil:
		return nil, fleet.Discovery{}, err
	case file == nil:
		return c, discovered(cmd, c), nil
	case in.platform == "" && in.path() == "":
		return nil, fleet.Discovery{}, usagef("ScalingContracts name no source of history; give --csv or --json, or the platform's config with --platform")
	}
	connect := kube.RESTConfig
	if in.platform == "" {
		connect = nil
	}
	capacity := cmd.Flag("capacity") // a command without that flag needs none
	found := file.Resolve(cmd.Context(), connect, c, contracts.StandIns{Query: in.path() != "", Capacity: capacity == nil || capacity.Changed})
	if len(found.Refusals) > 0 {
		err = errors.New(strings.Join(found.Refusals, "\n"))
	}
	return c, found, err
}

// quietDrivers are for a command that only reads targets, and reports their failures itself.
func quietDrivers() *driver.Drivers {
	klog.SetSlogLogger(slog.New(slog.DiscardHandler))
	return driver.New(driver.Options{})
}
