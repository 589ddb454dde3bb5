package service

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// metrics are the figures of the service as a whole.
type metrics struct {
	registry        *prometheus.Registry
	cycleSeconds    prometheus.Histogram
	fitSeconds      prometheus.Histogram
	lastCycle       prometheus.Gauge
	controlFailures prometheus.Counter
	pushes, fetches *prometheus.CounterVec
}

func newMetrics(s *Service) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), workloadCollector{s})
	f := promauto.With(prometheus.WrapRegistererWithPrefix("floorcast_", registry))
	gauge := func(name, help string, value func() float64) {
		f.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, value)
	}
	gauge("leader", "1 on the replica that writes to targets.", func() float64 { return truth(s.Leading()) })
	gauge("store_writable", "0 while the store cannot be written.", func() float64 { return truth(s.StoreError() == nil) })
	gauge("config_last_reload_successful", "0 if the latest reload was refused.", func() float64 { return truth(*s.refused.Load() == nil) })
	gauge("workloads", "Workloads that the service knows.", func() float64 { return float64(len(s.workloads())) })
	gauge("workloads_refused", "Entries and fleet members that have no workload.", func() float64 { return float64(len(s.leftOut())) })
	gauge("cycle_interval_seconds", "The longest time between cycles, by the config.", func() float64 { return s.Config().Interval().Seconds() })

	seconds := prometheus.ExponentialBuckets(0.01, 2, 13)
	return &metrics{
		registry:        registry,
		cycleSeconds:    f.NewHistogram(prometheus.HistogramOpts{Name: "cycle_duration_seconds", Help: "Time to read, decide, push and store.", Buckets: seconds}),
		fitSeconds:      f.NewHistogram(prometheus.HistogramOpts{Name: "fit_duration_seconds", Help: "Time to fit one signal.", Buckets: seconds}),
		lastCycle:       f.NewGauge(prometheus.GaugeOpts{Name: "last_cycle_timestamp_seconds", Help: "When the latest finished cycle began."}),
		controlFailures: f.NewCounter(prometheus.CounterOpts{Name: "control_write_failures_total", Help: "Failed writes of held targets and published floors."}),
		pushes:          f.NewCounterVec(prometheus.CounterOpts{Name: "pushes_total", Help: "Writes to targets."}, []string{"kind", "outcome"}),
		fetches:         f.NewCounterVec(prometheus.CounterOpts{Name: "fetches_total", Help: "Reads of a signal's query."}, []string{"source", "outcome"}),
	}
}

// Metrics returns what /metrics serves.
func (s *Service) Metrics() *prometheus.Registry { return s.metrics.registry }

func (m *metrics) cycleDone(began time.Time, took time.Duration) {
	m.lastCycle.Set(float64(began.Unix()))
	m.cycleSeconds.Observe(took.Seconds())
}

func (m *metrics) pushed(kind string, err error) { m.pushes.WithLabelValues(kind, outcome(err)).Inc() }
func (m *metrics) fetched(source string, err error) {
	m.fetches.WithLabelValues(source, outcome(err)).Inc()
}

func outcome(err error) string {
	if err != nil {
		return "failure"
	}
	return "success"
}

func truth(b bool) float64 {
	if b {
		return 1
	}
	return 0
}
