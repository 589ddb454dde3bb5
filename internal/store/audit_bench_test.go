package store_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/ingest"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/demo"
	"github.com/floorcast/floorcast/internal/service"
	"github.com/floorcast/floorcast/internal/store"
	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/target/driver"
)

var (
	auditFleet = flag.Int("audit-fleet", 1000, "workloads in BenchmarkAuditLog")
	auditDays  = flag.Int("audit-days", 33, "days that BenchmarkAuditLog runs for; 30 are kept")
)

const (
	realWorkloads = 40
	realDays      = 3
	day           = 24 * time.Hour
)

var monday = time.Date(2026, 3, 9, 0, 0, 0, 0, time.UTC)

// variants is a source of the demo's loads, whose query is the number of a variant.
type variants struct{}

func variant(n int) demo.Load { return demo.Loads()[n%len(demo.Loads())].Variant(n) }

func (variants) Settle(string, time.Duration) time.Duration { return 0 }

func (variants) Read(_ context.Context, query string, from, to time.Time, step time.Duration) (ingest.Result, error) {
	n, err := strconv.Atoi(query)
	return ingest.Result{Series: []ingest.Labelled{{Series: variant(n).Series(from, to, step)}}}, err
}

// realEntries runs the service for some days, and returns the decisions that it logged of each
// workload, oldest first. Half the workloads have an objective, whose decisions hold the most.
func realEntries(b *testing.B) [][]store.AuditEntry {
	c := &config.Config{Sources: map[string]config.Source{"generated": {Custom: variants{}}}}
	for n := range realWorkloads {
		l := variant(n)
		spec := config.Spec{
			Name: strconv.Itoa(n), Warmup: &l.Warmup, Max: 200,
			Signals: []config.Signal{{Question: config.Question{Query: strconv.Itoa(n)}, Capacity: l.Capacity / float64(2+n%3)}},
		}
		if n%2 == 0 {
			spec.Mode = config.Enforce
		}
		if n >= realWorkloads/2 {
			spec.Objective = 0.995
		}
		c.Specs = append(c.Specs, spec)
	}
	require.NoError(b, c.Prepare())
	s, err := store.OpenScratch(b.TempDir())
	require.NoError(b, err)
	defer s.Close()
	now := monday
	svc, err := service.New(b.Context(), service.Options{Config: c, Store: s, Targets: driver.New(driver.Options{}), Now: func() time.Time { return now }})
	require.NoError(b, err)
	for ; now.Before(monday.Add(realDays * day)); now = now.Add(time.Minute) {
		require.NoError(b, svc.Cycle(b.Context()))
	}
	entries := make([][]store.AuditEntry, realWorkloads)
	for n := range entries {
		entries[n], err = s.Audit(store.AuditQuery{Kinds: []store.AuditKind{service.AuditFloor, service.AuditCondition}, Limit: realDays * 1440}, strconv.Itoa(n))
		require.NoError(b, err)
		slices.Reverse(entries[n])
	}
	return entries
}

// A copier gives each workload of a large fleet the entries of a real one, over and over, from a
// place of its own. Every measured figure is moved a little, so that no copy compresses as one.
type copier struct {
	name   string
	real   []store.AuditEntry
	next   int
	shift  time.Duration
	jitter float64 // for the figures of a tuning, which entries share
}

func (c *copier) due() time.Time { return c.real[c.next].At.Add(c.shift) }

func (c *copier) take(random *rand.Rand) store.AuditEntry {
	e := c.real[c.next]
	d, rest := *e.Decision, e.Cause[len(e.Decision.Summary()):]
	d.Reasons = slices.Clone(d.Reasons)
	times, scale := []*time.Time{&e.At, &d.At, &d.Tuning.Through}, 1+random.Float64()/100
	for i := range d.Reasons {
		r := &d.Reasons[i]
		if times = append(times, &r.Time); r.Kind == schedule.ReasonForecast {
			r.Value, r.Usual = r.Value*c.jitter, r.Usual*c.jitter
		}
		r.Expected, r.High = r.Expected*scale, r.High*scale
	}
	for _, t := range times {
		if !t.IsZero() {
			*t = t.Add(c.shift)
		}
	}
	if d.Tuning.Tuned() {
		d.Margin, d.Tuning.Margin, d.Tuning.Kept = d.Margin*c.jitter, d.Tuning.Margin*c.jitter, d.Tuning.Kept/c.jitter
	}
	e.Workload, e.Decision, e.Cause = c.name, &d, d.Summary()+rest
	if c.next++; c.next == len(c.real) {
		c.next, c.shift, c.jitter = 0, c.shift+realDays*day, 1+random.Float64()/1e4
	}
	return e
}

// BenchmarkAuditLog fills the audit log of a fleet, a cycle at a time and with expiry running, and
// then searches it. Times are processor times. Run it with -benchtime 1x.
func BenchmarkAuditLog(b *testing.B) {
	decided, random, dir := realEntries(b), rand.New(rand.NewPCG(9, 9)), b.TempDir()
	due := map[time.Time][]*copier{}
	for n := range *auditFleet {
		c := &copier{name: fmt.Sprintf("team-%d/service-%d", n%100, n), real: decided[n%realWorkloads], jitter: 1 + random.Float64()/1e4}
		c.next = random.IntN(len(c.real))
		c.shift = monday.Add(time.Duration(random.IntN(30)) * time.Minute).Sub(c.real[c.next].At)
		due[c.due()] = append(due[c.due()], c)
	}
	s, err := store.OpenScratch(dir)
	require.NoError(b, err)
	defer s.Close()

	var written, commits, worst float64
	end := monday.Add(time.Duration(*auditDays) * day)
	for now := monday; now.Before(end); now = now.Add(time.Minute) {
		var c store.Commit
		for _, copier := range due[now] {
			c.Audit = append(c.Audit, copier.take(random))
			next := copier.due()
			due[next] = append(due[next], copier)
		}
		delete(due, now)
		if now.Equal(end.Add(-29 * day)) {
			c.Audit = append(c.Audit, store.AuditEntry{At: now, Workload: "team-7/service-7", Kind: service.AuditRelease})
		}
		written += float64(len(c.Audit))
		commits += store.CPU(b, func() error { return s.Commit(c) })
		worst = max(worst, store.CPU(b, func() error { return s.Maintain(now, store.Retention{}, time.Minute) }))
	}
	file, err := os.Stat(filepath.Join(dir, "history.db"))
	require.NoError(b, err)
	perDay := written / float64(*auditDays)
	perEntry := float64(file.Size()) / (perDay * float64(min(30, *auditDays)))
	b.ReportMetric(float64(file.Size())/1e6, "file-MB")
	b.ReportMetric(perDay/float64(*auditFleet), "entries/workload-day")
	b.ReportMetric(perEntry, "B/entry")
	b.ReportMetric(commits/end.Sub(monday).Minutes(), "commit-ms")
	b.ReportMetric(worst, "worst-merge-ms")

	for name, search := range map[string]struct {
		store.AuditQuery
		workloads []string
	}{
		"newest":    {},
		"last-week": {AuditQuery: store.AuditQuery{Before: end.Add(-7*day - time.Hour)}},
		"workload":  {workloads: []string{"team-7/service-7", ""}},
		"rare-kind": {AuditQuery: store.AuditQuery{Kinds: []store.AuditKind{service.AuditRelease}}},
		"unknown":   {workloads: []string{"nobody"}},
	} {
		search.Limit = 100
		b.ReportMetric(store.CPU(b, func() error {
			_, err := s.Audit(search.AuditQuery, search.workloads...)
			return err
		}), name+"-ms")
	}
	b.ReportMetric(0, "ns/op")
}
