package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/floorcast/floorcast/ingest/prometheus"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/discover"
	"github.com/floorcast/floorcast/schedule/target/kube"
)

func newDiscoverCommand() *cobra.Command {
	var url string
	settings := config.Discovery{Source: "main"}
	cmd := &cobra.Command{
		Use:   "discover --prometheus URL",
		Short: "Print a config, in shadow mode, for the cluster's HPAs",
		Long: `Print a config, in shadow mode, for the cluster's HPAs that scale on CPU, and say why
any other cannot be derived. It only reads, from the cluster that KUBECONFIG names.`,
		Example: `  floorcast discover --prometheus http://localhost:9090 > floorcast.yaml
  floorcast discover --prometheus http://localhost:9090 -n shop | floorcast backtest --config -`,
		Args: flagsOnly,
		RunE: func(cmd *cobra.Command, _ []string) error { return runDiscover(cmd, url, settings) },
	}
	f := cmd.Flags()
	f.StringVar(&url, "prometheus", "", "`URL` of the Prometheus that holds the containers' CPU use")
	f.StringSliceVarP(&settings.Namespaces, "namespace", "n", nil, "look only in this `namespace` (repeatable; default all)")
	f.StringVarP(&settings.Selector, "selector", "l", "", "look only at HPAs that match this label `selector`")
	f.StringToStringVar(&settings.Labels, "label", nil, "`name=value` that picks this cluster's series, where Prometheus holds several")
	f.StringVar(&settings.Timezone, "timezone", "", "time `zone` of the load's days (default UTC)")
	f.StringVar(&settings.Holidays, "holidays", "", "`country` whose public holidays the load follows, such as DE, or an iCalendar file that ends in .ics")
	cobra.CheckErr(cmd.MarkFlagRequired("prometheus"))
	return cmd
}

func runDiscover(cmd *cobra.Command, url string, settings config.Discovery) error {
	source := config.Source{Prometheus: &prometheus.Config{URL: url}}
	file := config.Config{Sources: map[string]config.Source{settings.Source: source}, Discovery: &settings}
	holidays, err := config.ReadHolidays("", settings.Holidays)
	if err != nil {
		return usagef("--holidays: %w", err)
	}
	file.AddHolidays(settings.Holidays, holidays)
	if err := errors.Join(file.Prepare(), discover.Validate(settings)); err != nil {
		return usagef("%s", strings.NewReplacer("sources."+settings.Source+".", "--", "discovery.", "--").Replace(err.Error()))
	}
	reader, err := source.Open(settings.Source)
	if err != nil {
		return err
	}
	cluster, err := kube.RESTConfig()
	if err != nil {
		return err
	}
	findings, err := discover.Survey(cmd.Context(), cluster, settings)
	if errors.Is(err, kube.ErrDenied) && settings.Namespaces == nil {
		return fmt.Errorf("%w, or give --namespace", err)
	} else if err != nil {
		return err
	}

	stderr, derived := cmd.ErrOrStderr(), 0
	for i := range findings {
		f := &findings[i]
		if f.Reason == "" {
			if _, err := file.Admit(f.Workload); err != nil {
				f.Reason = err.Error()
			}
		}
		if f.Reason == "" {
			derived++
		} else {
			fmt.Fprintf(stderr, "Skipped %s: %s.\n", f.HPA, f.Reason)
		}
	}
	switch {
	case len(findings) == 0:
		return errors.New("found no HPA; check the context in KUBECONFIG, --namespace and --selector")
	case derived == 0:
		return errors.New("no HPA could be derived; docs/config.md shows how to write a workload")
	}
	fmt.Fprintf(stderr, "Derived %d of %d HPAs.\n", derived, len(findings))
	if missing, err := discover.Unmeasured(cmd.Context(), reader, settings, findings); err != nil {
		fmt.Fprintf(stderr, "Warning: the queries could not be tried: %v\n", err)
	} else if missing != nil {
		fmt.Fprintf(stderr, "Warning: Prometheus has no container_cpu_usage_seconds_total for namespace %s; have it scrape the kubelets' /metrics/cadvisor.\n", strings.Join(missing, ", "))
	}
	if discover.HoldsSecrets(url) {
		fmt.Fprintf(stderr, "The URL may hold a secret, so the config names the variable %s in its place; set that to the URL.\n", discover.URLVariable)
	}
	return discover.Print(cmd.OutOrStdout(), settings.Source, url, findings)
}
