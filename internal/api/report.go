package api

import (
	"context"
	"encoding/json"
	"slices"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/semaphore"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/floorcast/floorcast/evaluate/savings"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/internal/history"
	"github.com/floorcast/floorcast/internal/record"
	"github.com/floorcast/floorcast/internal/reporting"
	"github.com/floorcast/floorcast/internal/service"
	v1 "github.com/floorcast/floorcast/proto/floorcast/v1"
)

const (
	// The kept report is renewed after reportRest times as long as it took, within these bounds.
	reportRest, soonestReport, latestReport = 1000, time.Minute, 6 * time.Hour
	// The first waits this long at most for every workload to have its first decision.
	startPatience = 15 * time.Minute
	// A report that took longer than this is not made anew for a caller, who gets the kept one.
	quickReport = 2 * time.Second
)

// reports makes a service's reports, and keeps that of the default span for the metrics.
type reports struct {
	service *service.Service
	asked   *semaphore.Weighted // for callers, one at a time
	kept    atomic.Pointer[keptReport]
}

type keptReport struct {
	savings.Report
	took time.Duration
}

func newReports(svc *service.Service) *reports {
	return &reports{service: svc, asked: semaphore.NewWeighted(1)}
}

func (r *reports) make(ctx context.Context, span series.Range, progress func(float64)) (savings.Report, error) {
	floors, err := r.service.Stored().Feed(record.Floor)
	if err != nil {
		return savings.Report{}, err
	}
	var workloads []history.Workload
	for _, st := range r.service.Statuses() {
		since := span.From
		if first := floors.Members[st.Name].First; first.After(since) {
			since = first
		}
		if st.Config == nil {
			continue
		}
		// The sample that holds the first minute may be stamped a step before it.
		if w, err := r.service.HistorySince(st.Name, since.Add(-st.Config.Step)); err == nil { // else it has just left the config
			if w.Config.MemberName() != "" {
				w.Replicas = nil // each member would ask the source for the whole fleet
			}
			workloads = append(workloads, w)
		}
	}
	return reporting.Report(ctx, workloads, reporting.Options{Range: span, Stored: r.service.Stored(), Targets: r.service.Targets(), Progress: progress})
}

// renew makes the report of the default span, and keeps it. It rests for rest times as long as it works.
func (r *reports) renew(ctx context.Context, rest time.Duration) (*keptReport, error) {
	span, err := reporting.Span(time.Time{}, time.Time{}, r.service.Now())
	if err != nil {
		return nil, err
	}
	kept, since := &keptReport{}, time.Now()
	kept.Report, err = r.make(ctx, span, func(float64) {
		worked := time.Since(since)
		kept.took += worked
		sleep(ctx, rest*min(worked, time.Second))
		since = time.Now()
	})
	if err == nil {
		r.kept.Store(kept)
	}
	return kept, err
}

// keepFresh renews the kept report until ctx ends. It lets a start finish first.
func (r *reports) keepFresh(ctx context.Context, failed func(error)) {
	starting := func(st *service.Status) bool { return st.Health() == service.Starting }
	for began := time.Now(); sleep(ctx, time.Second); {
		if !r.service.Ready() || time.Since(began) < startPatience && slices.ContainsFunc(r.service.Statuses(), starting) {
			continue
		}
		wait := soonestReport
		if kept, err := r.renew(ctx, 3); err == nil {
			wait = min(max(wait, reportRest*kept.took), latestReport)
		} else if ctx.Err() == nil {
			failed(err)
		}
		sleep(ctx, wait)
	}
}

// sleep reports false if ctx ended first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// get returns the report of a span, where zero times are the defaults.
func (r *reports) get(ctx context.Context, from, to time.Time) (savings.Report, error) {
	span, err := reporting.Span(from, to, r.service.Now())
	if err != nil {
		return savings.Report{}, err
	}
	usual := from.IsZero() && to.IsZero()
	if kept := r.kept.Load(); usual && kept != nil && kept.took > quickReport {
		return kept.Report, nil
	}
	if err := r.asked.Acquire(ctx, 1); err != nil {
		return savings.Report{}, err
	}
	defer r.asked.Release(1)
	if !usual {
		return r.make(ctx, span, nil)
	}
	kept, err := r.renew(ctx, 0)
	if err != nil {
		return savings.Report{}, err
	}
	return kept.Report, nil
}

func (c *calls) GetReport(ctx context.Context, r *v1.GetReportRequest) (*v1.GetReportResponse, error) {
	report, err := c.reports.get(ctx, instant(r.From), instant(r.To))
	if err != nil {
		return nil, err
	}
	if r.TotalsOnly {
		report.Workloads, report.Omitted = nil, nil
	}
	// The message has the fields of the report's JSON, under the same names.
	text, err := json.Marshal(report)
	if err != nil {
		return nil, err
	}
	response := &v1.GetReportResponse{}
	return response, protojson.Unmarshal(text, response)
}

// ReportOf returns the report that a response carries.
func ReportOf(response *v1.GetReportResponse) (savings.Report, error) {
	report := savings.Sum(time.Time{}, time.Time{}, nil, nil)
	text, err := protojson.MarshalOptions{UseProtoNames: true}.Marshal(response)
	if err == nil {
		err = json.Unmarshal(text, &report)
	}
	return report, err
}

func reportDesc(name, help string) *prometheus.Desc {
	return prometheus.NewDesc("floorcast_report_"+name, help+" Over the last 30 days; in shadow mode, had the floors been enforced.", []string{"workload", "owner", "mode"}, nil)
}

var (
	savedHoursDesc = reportDesc("saved_replica_hours", "Replica-hours that floors saved, against the autoscaler alone.")
	savedCostDesc  = reportDesc("saved_cost", "The same at the workload's price, where it has one.")
	shortDesc      = reportDesc("short_minutes", "Minutes short under floors.")
	preventedDesc  = reportDesc("prevented_minutes", "Minutes short that floors prevented.")
	reportTimeDesc = prometheus.NewDesc("floorcast_report_timestamp_seconds", "When the time that the report covers ends.", nil, nil)
)

func (*reports) Describe(chan<- *prometheus.Desc) {}

func (r *reports) Collect(out chan<- prometheus.Metric) {
	kept := r.kept.Load()
	if kept == nil {
		return
	}
	out <- prometheus.MustNewConstMetric(reportTimeDesc, prometheus.GaugeValue, float64(kept.To.Unix()))
	for _, row := range kept.Workloads {
		if _, err := r.service.Status(row.Name); err != nil {
			continue // its series go when it does
		}
		gauge := func(desc *prometheus.Desc, v float64) {
			out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, v, row.Name, row.Owner, string(row.Mode))
		}
		gauge(savedHoursDesc, row.ReplicaHoursSaved)
		gauge(shortDesc, row.MinutesShort)
		gauge(preventedDesc, row.MinutesPrevented)
		if row.Priced > 0 {
			gauge(savedCostDesc, row.CostSaved)
		}
	}
}
