package discover

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/redact"
	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/target/kube"
)

type scaledObject struct {
	Spec kube.ScaledObjectSpec `json:"spec"`
}

func (w *draft) describeKEDA(ctx context.Context, o *kube.Object[scaledObject], scaled *kube.Object[scaled]) error {
	spec := o.Body.Spec
	pods, err := w.podsOf(ctx, o.Namespace, spec.Scales(), scaled)
	if err != nil {
		return err
	}
	reaction := spec.Reaction()
	w.boundInSpec(o.Meta, spec.MinReplicaCount, spec.Max(), reaction)

	var aims []cpuAim
	for i, t := range spec.Triggers {
		switch aim, container := reaction.Aims[i], t.Metadata.ContainerName; {
		case aim.Unit == schedule.Cores:
			aims = append(aims, cpuAim{container: container, cores: aim.Value})
		case t.Type == "cpu":
			aims = append(aims, cpuAim{container: container, percent: aim.Value})
		}
	}
	w.addCPU(pods, aims)
	for i, t := range spec.Triggers {
		s, err := config.Signal{Name: cmp.Or(t.Name, t.Type)}, error(nil)
		switch {
		case t.Type == "cpu":
			continue
		case t.Type == "memory":
			err = errMemory
		case spec.Advanced.ScalingModifiers.Formula != "":
			err = fmt.Errorf("a formula under scalingModifiers replaces the threshold of its trigger %q; write a signal for its traffic", s.Name)
		case t.MetricType == "Value":
			err = fmt.Errorf("its trigger %q has the metricType Value, which gives no load for one replica; write a signal for its traffic", s.Name)
		case t.Type == "prometheus":
			err = w.prometheusTrigger(&s, t, o.Namespace)
		case t.Type == "kafka", t.Type == "apache-kafka":
			err = w.kafkaTrigger(ctx, &s, t, reaction.Aims[i].Value)
		case t.Type == "aws-sqs-queue":
			err = w.sqsTrigger(ctx, &s, t, reaction.Aims[i].Value)
		default:
			err = fmt.Errorf("no load can be derived from its %q trigger; write a signal for its traffic", t.Type)
		}
		w.add(s, err)
	}
	if !slices.ContainsFunc(w.Signals, func(s config.Signal) bool { return s.Queue == nil && !s.Unfinished() }) {
		w.Autoscaler.Kind = "" // the default, which for queues alone is workers in proportion to the backlog
	}
	return nil
}

func (w *draft) prometheusTrigger(s *config.Signal, t kube.Trigger, namespace string) error {
	m := t.Metadata
	if s.Threshold = float64(m.Threshold); s.Threshold == 0 || strings.TrimSpace(m.Query) == "" {
		return errors.New("its prometheus trigger has no query or no threshold; set both")
	}
	source, err := w.sourceOf(t)
	if err != nil {
		return err
	}
	if !w.settings().RunsQueriesOf(namespace) {
		if !w.all {
			return fmt.Errorf("floorcast does not run the query of its prometheus trigger; add %s to discovery.queries_from", namespace)
		}
		w.notes = append(w.notes, fmt.Sprintf("The query of signal %q was written in the ScaledObject. Read it before you run it.", s.Name))
	}
	s.Question = config.Question{Source: source, Query: strings.TrimSpace(m.Query)}
	return nil
}

// sourceOf returns the source that gives what KEDA gets from a trigger's server. The trigger's own
// address is only compared, and never called.
func (d *deriver) sourceOf(t kube.Trigger) (string, error) {
	m := t.Metadata
	err := fmt.Errorf("its trigger asks %s, which is not a source; if that is the same Prometheus, add the address to discovery.aliases (--alias)", redact.URL(m.ServerAddress))
	isServer := func(address string) bool { return server(address) == server(m.ServerAddress) }
	for _, name := range slices.Sorted(maps.Keys(d.file.Sources)) {
		source := d.file.Sources[name].Prometheus
		if source == nil || !isServer(source.URL) && (name != d.settings().Source || !slices.ContainsFunc(d.settings().Aliases, isServer)) {
			continue
		}
		// Headers and parameters choose the tenant, and another tenant has other numbers.
		address, _ := url.Parse(source.URL) // the config is valid
		sameHeaders := hasPairs(m.CustomHeaders, func(key string) string {
			for header, value := range source.Headers {
				if strings.EqualFold(header, key) {
					return string(value)
				}
			}
			return ""
		})
		if sameHeaders && hasPairs(m.QueryParameters+",namespace="+m.Namespace, address.Query().Get) {
			return name, nil
		}
		err = errors.New("its trigger picks a tenant with customHeaders, namespace or queryParameters; add a source that sends the same")
	}
	return "", err
}

// server returns what tells one server's address from another's. A Service's has several spellings.
func server(address string) string {
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil {
		return ""
	}
	host := strings.TrimSuffix(strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(u.Hostname()), "."), ".cluster.local"), ".svc")
	port := cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	return host + " " + port + " " + strings.TrimRight(u.Path, "/")
}

// hasPairs reports whether get agrees with each of a list such as a=1,b=2.
func hasPairs(list string, get func(key string) string) bool {
	for pair := range strings.SplitSeq(list, ",") {
		key, value, _ := strings.Cut(pair, "=")
		if value = strings.TrimSpace(value); value != "" && get(strings.TrimSpace(key)) != value {
			return false
		}
	}
	return true
}
