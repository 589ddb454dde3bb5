package config

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// TeamOrigin is the [Spec.Origin] of a ScalingContract.
const TeamOrigin = "the ScalingContract"

// maxTeamSamples bounds the history of a signal in a ScalingContract. It is 28 days at 15 s, with room to spare.
const maxTeamSamples = 200_000

// Over returns a team's spec as the workload of the given name, above what discovery found of its target.
func (s Spec) Over(found Spec, name string, labels map[string]string) Spec {
	own := s.Labels
	s.Name, s.Origin, s.Labels, s.Annotated, s.Derived = name, TeamOrigin, map[string]string{}, &found, found.Derived
	for _, layer := range []map[string]string{found.Labels, labels, own} {
		maps.Copy(s.Labels, layer)
	}
	// Signals with neither a name nor a query correct the derived ones, in order.
	s.Signals = slices.Clone(s.Signals)
	derived := s.Derived.Signals
	for i, signal := range s.Signals {
		if signal.Name == "" && signal.Query == "" && len(derived) > 0 {
			s.Signals[i].Name, derived = derived[0].Name, derived[1:]
		}
	}
	return s
}

// applyRules holds a discovered spec to what the platform lets teams do. merged is spec with its layers.
func (c *Config) applyRules(at field, spec, merged *Spec) {
	d := c.Discovery
	if d.HighestMax > 0 {
		merged.Max = min(merged.Max, d.HighestMax)
	}
	namespace := spec.Target.Namespace()
	if mode := cmp.Or(spec.Mode, cmp.Or(spec.Annotated, spec).Mode); mode == Enforce && namespace != "" && d.EnforceIn != nil {
		at.key("mode").require(among(namespace, d.EnforceIn),
			"namespace %s may not enforce; use shadow, or ask the platform to add it to discovery.enforce_in", namespace)
	}
	if spec.Origin != TeamOrigin {
		return
	}
	at.key("max").require(d.HighestMax == 0 || spec.Max <= d.HighestMax,
		"is %d, but the platform allows at most %d; lower it, or ask for a higher discovery.highest_max", spec.Max, d.HighestMax)
	if spec.Step > 0 || spec.History > 0 {
		at.key("history").require(cmp.Or(merged.History, DefaultHistory)/cmp.Or(merged.Step, DefaultStep) <= maxTeamSamples,
			"is over %d samples at this step, which is the limit for a contract; use a longer step or less history", maxTeamSamples)
	}
	c.applyQueryRules(at, spec, merged)
}

// applyQueryRules checks each query that a team has written or redirected, and gives it its source.
func (c *Config) applyQueryRules(at field, spec, merged *Spec) {
	check := func(at field, q *Question) {
		namespace := spec.Target.Namespace()
		if !at.require(c.Discovery.RunsQueriesOf(namespace),
			"the service runs no queries from namespace %s; leave it out, or ask the platform to add the namespace to discovery.queries_from", namespace) {
			return
		}
		// PromQL can only read. Flux, for one, can call a URL and read secrets.
		q.Source = cmp.Or(q.Source, c.Discovery.Source)
		source, known := c.Sources[q.Source]
		at.require(!known || source.Prometheus != nil, "goes to the source %q, but a contract may ask only a Prometheus", q.Source)
	}
	merged.Signals, merged.Guards = slices.Clone(merged.Signals), slices.Clone(merged.Guards)
	for i, s := range spec.Signals {
		at, whole := at.key("signals").index(i), &merged.Signals[signalNamed(merged.Signals, cmp.Or(s.Name, defaultSignalName(i)))]
		if s.Question != (Question{}) || s.Queue != nil && s.Queue.Backlog != "" {
			check(at.key("query"), &whole.Question)
		}
		if s.Forecast != nil {
			whole.Forecast = new(*whole.Forecast)
			check(at.key("forecast.query"), &whole.Forecast.Question)
		}
	}
	for i := range spec.Guards { // its own come first
		check(at.key("guards").index(i).key("query"), &merged.Guards[i].Question)
	}
	if spec.Replicas != nil {
		merged.Replicas = new(*merged.Replicas)
		check(at.key("replicas.query"), merged.Replicas)
	}
}

// TeamFaults returns the faults in an error of [Config.Admit] on one line, as a ScalingContract's owner knows them.
func TeamFaults(spec Spec, err error) string {
	return InTeamWords(strings.NewReplacer(workloadPlace(spec.Name), "spec.", "\n", ". ").Replace(err.Error()))
}
