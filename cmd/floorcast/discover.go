package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/floorcast/floorcast/ingest/cloudwatch"
	"github.com/floorcast/floorcast/ingest/prometheus"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/discover"
	"github.com/floorcast/floorcast/schedule/target"
	"github.com/floorcast/floorcast/schedule/target/kube"
)

type discoverFlags struct {
	config.Discovery
	url, adapter     string
	metrics, regions []string
	tags             map[string]string
}

func newDiscoverCommand() *cobra.Command {
	var d discoverFlags
	cmd := &cobra.Command{
		Use:   "discover --prometheus URL",
		Short: "Print a config, in shadow mode, for the autoscalers that you have",
		Long: `Print a config, in shadow mode, for the HPAs, KEDA ScaledObjects and Knative Services of the
cluster that KUBECONFIG names, and for the Auto Scaling groups and ECS services that --aws-tag
chooses. One that cannot be derived is printed as a stub, with what it lacks. It only reads.`,
		Example: `  floorcast discover --prometheus http://localhost:9090 > floorcast.yaml
  floorcast discover --prometheus http://localhost:9090 -n shop | floorcast backtest --config -
  floorcast discover --aws-region eu-west-1 --aws-tag team=shop`,
		Args: flagsOnly,
		RunE: func(cmd *cobra.Command, _ []string) error { return runDiscover(cmd, &d) },
	}
	f := cmd.Flags()
	f.StringVar(&d.url, "prometheus", "", "`URL` of the Prometheus that holds the cluster's metrics")
	f.StringArrayVar(&d.Aliases, "alias", nil, "another `URL` of that Prometheus, as KEDA's triggers give it; it is never called (repeatable)")
	f.StringSliceVarP(&d.Namespaces, "namespace", "n", nil, "look only in this `namespace` (repeatable; default all)")
	f.StringVarP(&d.Selector, "selector", "l", "", "look only at autoscalers that match this label `selector`")
	f.StringToStringVar(&d.Labels, "label", nil, "`name=value` that picks this cluster's series, where Prometheus holds several")
	f.StringVar(&d.adapter, "adapter", "", "`namespace/name` of prometheus-adapter's ConfigMap (default: its usual places)")
	f.StringArrayVar(&d.metrics, "metric", nil, "`name=query` that gives the total of an HPA's metric (repeatable)")
	f.StringSliceVar(&d.regions, "aws-region", nil, "`Region` whose CloudWatch is read, for SQS queues and --aws-tag (repeatable)")
	f.StringToStringVar(&d.tags, "aws-tag", nil, "`key=value` that an Auto Scaling group or ECS service must have (repeatable)")
	f.StringVar(&d.Timezone, "timezone", "", "time `zone` of the load's days (default UTC)")
	f.StringVar(&d.Holidays, "holidays", "", "`country` whose public holidays the load follows, such as DE, or an iCalendar file that ends in .ics")
	return cmd
}

// discoverFlagOf names the flag behind each key of the config that the flags make.
var discoverFlagOf = map[string]string{
	"sources.main.prometheus": "--prometheus", "discovery.aliases": "--alias", "discovery.namespaces": "--namespace",
	"discovery.selector": "--selector", "discovery.labels": "--label", "discovery.adapter": "--adapter", "discovery.metrics": "--metric",
	"discovery.timezone": "--timezone", "discovery.holidays": "--holidays",
}

// config returns the config under which a service would discover the same.
func (d *discoverFlags) config() (*config.Config, error) {
	c := &config.Config{Sources: map[string]config.Source{}, Discovery: &d.Discovery}
	switch {
	case d.tags != nil && d.regions == nil:
		return nil, errors.New("--aws-tag needs --aws-region")
	case d.tags != nil:
		d.AWS = &config.AWSDiscovery{Tags: d.tags}
	case d.url == "":
		return nil, errors.New("give --prometheus for a cluster, or --aws-region and --aws-tag for AWS")
	}
	if d.url != "" {
		c.Sources["main"] = config.Source{Prometheus: &prometheus.Config{URL: d.url}}
	}
	for _, region := range d.regions {
		if (target.Group{Name: "any", Region: region}).Validate() != nil || region == "" {
			return nil, fmt.Errorf("--aws-region: %q is not a Region, such as eu-west-1", region)
		}
		c.Sources[region] = config.Source{CloudWatch: &cloudwatch.Config{Region: region}}
	}
	if d.adapter != "" {
		namespace, name, _ := strings.Cut(d.adapter, "/")
		d.Adapter = &target.Object{Namespace: namespace, Name: name}
	}
	d.Metrics = map[string]string{}
	for _, metric := range d.metrics {
		name, query, _ := strings.Cut(metric, "=")
		d.Metrics[name] = query
	}
	holidays, err := config.ReadHolidays("", d.Holidays)
	if err != nil {
		return nil, fmt.Errorf("--holidays: %w", err)
	}
	c.AddHolidays(d.Holidays, holidays)
	return c, c.PrepareFrom(discoverFlagOf)
}

func runDiscover(cmd *cobra.Command, d *discoverFlags) error {
	c, err := d.config()
	if err != nil {
		return usagef("%w", err)
	}
	findings, warnings, err := discover.Survey(cmd.Context(), kube.RESTConfig, c)
	if errors.Is(err, kube.ErrDenied) && d.Namespaces == nil {
		return fmt.Errorf("%w, or give --namespace", err)
	} else if err != nil {
		return err
	}

	stderr, derived := cmd.ErrOrStderr(), 0
	for _, f := range findings {
		if f.Workload != nil {
			derived++
		} else {
			fmt.Fprintf(stderr, "Skipped %s: %s.\n", f.Spec.Name, f.Reason)
		}
	}
	for _, warning := range warnings {
		fmt.Fprintf(stderr, "Warning: %s.\n", warning)
	}
	if len(findings) == 0 {
		return errors.New("found no autoscaler; check the context in KUBECONFIG, --namespace, --selector and --aws-tag")
	}
	fmt.Fprintf(stderr, "Derived %d of %d autoscalers.\n", derived, len(findings))
	if discover.HoldsSecrets(d.url) {
		fmt.Fprintf(stderr, "The URL may hold a secret, so the config names the variable %s in its place; set that to the URL.\n", discover.URLVariable)
	}
	if err := discover.Print(cmd.OutOrStdout(), c, findings); err != nil || derived > 0 {
		return err
	}
	return errors.New("no autoscaler could be derived; finish the stubs, as docs/config.md shows")
}
