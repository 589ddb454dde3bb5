package service

import (
	"math"
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/schedule"
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("floorcast_"+name, help, append([]string{"workload"}, labels...), nil)
}

var (
	floorDesc     = describe("floor_replicas", "The floor, whether or not it is enforced.")
	pullDesc      = describe("pull_replicas", "The floor for an autoscaler to fetch: raised past its tolerance, and the baseline in shadow mode.")
	baselineDesc  = describe("baseline_replicas", "The minimum that the target's owner set.")
	readyDesc     = describe("ready_replicas", "Replicas that serve, where the target counts them.")
	enforcedDesc  = describe("enforced", "1 in enforce mode, 0 in shadow mode.")
	problemDesc   = describe("problem", "1 for each kind of problem that the workload has now.", "kind")
	failuresDesc  = describe("push_failures_total", "Failed writes to the workload's target.")
	shortfallDesc = describe("ceiling_shortfall_replicas", "Replicas by which the coming need passes a ceiling; present while one lies ahead.")
	objectiveDesc = describe("objective_ratio", "The share of minutes in which the ready replicas must meet demand.")
	budgetDesc    = describe("objective_budget_left_ratio", "The share of the last ten days' budget of minutes short that is left; negative once it is overspent.")
	marginDesc    = describe("objective_margin", "The multiple of the headroom that floors add to the expected peak.")
	loadDesc      = describe("load", "The newest sample.", "signal")
	forecastDesc  = describe("forecast_load", "The peak over the lead: expected is the median, high the contract's quantile.", "signal", "level")
	errorDesc     = describe("forecast_error_ratio", "Recent error 10 minutes ahead, as a share of seasonal naive's.", "signal")
	straysDesc    = prometheus.NewDesc("floorcast_stranded_targets", "Targets with this instance's marks that are in neither its config nor its store.", nil, nil)
	ageDesc       = describe("data_age_seconds", "Time since the end of the newest sample.", "signal")
)

// workloadCollector reads the statuses at each scrape, so a workload's series go when it does.
type workloadCollector struct{ service *Service }

func (workloadCollector) Describe(chan<- *prometheus.Desc) {}

func (c workloadCollector) Collect(out chan<- prometheus.Metric) {
	now := c.service.clock()
	out <- prometheus.MustNewConstMetric(straysDesc, prometheus.GaugeValue, float64(len(c.service.strayTargets())))
	for _, st := range c.service.Statuses() {
		gauge := func(desc *prometheus.Desc, v float64, labels ...string) {
			if !math.IsNaN(v) && !math.IsInf(v, 0) {
				out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, v, append([]string{st.Name}, labels...)...)
			}
		}
		gauge(pullDesc, float64(st.Pulled))
		gauge(enforcedDesc, truth(st.Mode == config.Enforce))
		if !st.Decided {
			continue
		}
		gauge(floorDesc, float64(st.Floor))
		if st.KnowsBaseline() {
			gauge(baselineDesc, float64(st.Baseline))
		}
		collectObjective(&st.Decision, gauge)
		if st.TargetStatus.Counted {
			gauge(readyDesc, float64(st.TargetStatus.Ready))
		}
		if st.Mode == config.Enforce {
			out <- prometheus.MustNewConstMetric(failuresDesc, prometheus.CounterValue, float64(st.PushFailures), st.Name)
		}
		for _, p := range slices.CompactFunc(slices.Clone(st.Problems), func(a, b Problem) bool { return a.Kind == b.Kind }) {
			gauge(problemDesc, 1, string(p.Kind))
		}
		if len(st.Ceilings) > 0 {
			shortfall := 0
			for _, warning := range st.Ceilings {
				shortfall = max(shortfall, warning.Shortfall)
			}
			gauge(shortfallDesc, float64(shortfall))
		}
		for _, sig := range st.Signals {
			gauge(loadDesc, sig.Load, sig.Name)
			gauge(forecastDesc, sig.Expected, sig.Name, "expected")
			gauge(forecastDesc, sig.High, sig.Name, "high")
			if sig.Skill.Known {
				gauge(errorDesc, sig.Skill.Error/sig.Skill.NaiveError, sig.Name)
			}
			if !sig.Measured.IsZero() {
				gauge(ageDesc, now.Sub(sig.Measured).Seconds(), sig.Name)
			}
		}
	}
}

func collectObjective(d *schedule.Decision, gauge func(*prometheus.Desc, float64, ...string)) {
	if d.Objective == 0 {
		return
	}
	gauge(objectiveDesc, float64(d.Objective))
	gauge(marginDesc, d.Margin)
	if d.Tuning.Tuned() {
		gauge(budgetDesc, d.Tuning.Budget.Left())
	}
}
