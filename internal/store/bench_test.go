package store

import (
	"flag"
	"fmt"
	"io/fs"
	"math"
	"math/rand/v2"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/schedule"
)

var (
	fleetSize  = flag.Int("fleet", 1000, "series in BenchmarkFleet")
	fleetNoise = flag.Float64("noise", 0.1, "relative noise of the load in BenchmarkFleet")
)

const (
	fleetMinutes = 28 * 1440
	trackerSize  = 60_000
)

// A fleet generates load, a daily wave with log-normal noise, faster than the store takes it.
type fleet struct {
	names        []string
	daily, noise []float64
	random       *rand.Rand
}

func newFleet(size int) *fleet {
	f := &fleet{random: rand.New(rand.NewPCG(7, 7))}
	for i := range size {
		f.names = append(f.names, fmt.Sprintf("team-%d/service-%d", i%100, i))
	}
	for i := range 2 * 1440 {
		f.daily = append(f.daily, 1+0.6*math.Sin(2*math.Pi*float64(i)/1440))
	}
	for range 1 << 16 {
		f.noise = append(f.noise, math.Exp(*fleetNoise*f.random.NormFloat64()))
	}
	return f
}

// samples returns a feed of all members. Load is noisy; otherwise it is a count of replicas.
func (f *fleet) samples(feed string, from, to, step int, load bool) Samples {
	s := Samples{Feed: feed, Step: time.Duration(step) * time.Minute, Members: make(map[string]series.Series, len(f.names))}
	s.Range = series.Range{From: minute(from), To: minute(to)}
	for n, name := range f.names {
		values, noise := make([]float64, (to-from)/step), f.random.Uint32()
		for i := range values {
			if daily := f.daily[(from+i*step)%1440+n%1440]; load {
				values[i] = float64(10+n) * daily * f.noise[uint16(noise+uint32(i))]
			} else {
				values[i] = math.Ceil(float64(2+n%30) * daily)
			}
		}
		s.Members[name] = series.Series{Start: s.From, Step: s.Step, Values: values}
	}
	return s
}

// records are the states and audit entries of a cycle in which 3% of the floors change.
func (f *fleet) records(at time.Time) Commit {
	c := Commit{States: map[string]WorkloadState{}}
	for range len(f.names) * 3 / 100 {
		name, d := f.names[f.random.IntN(len(f.names))], goldenDecision
		d.At, d.Floor = at, f.random.IntN(50)
		d.Reasons = []schedule.Reason{d.Reasons[0], {Kind: "forecast", Name: "load", Replicas: d.Floor, Expected: 900 * f.random.Float64(), High: 999 * f.random.Float64(), Capacity: 80}}
		c.States[name] = WorkloadState{State: schedule.State{Started: true, Floor: d.Floor, LastRise: at}, Decision: d}
		c.Audit = append(c.Audit, AuditEntry{At: at, Workload: name, Kind: "floor", From: 5, To: d.Floor, Decision: &d})
	}
	return c
}

// CPU returns the processor time that do takes, in milliseconds.
func CPU(b *testing.B, do func() error) float64 {
	used := func() time.Duration {
		var u syscall.Rusage
		require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &u))
		return time.Duration(u.Utime.Nano() + u.Stime.Nano())
	}
	before := used()
	require.NoError(b, do())
	return (used() - before).Seconds() * 1000
}

// diskBytes counts each file in whole blocks of the file system.
func diskBytes(b *testing.B, dir string) (total float64) {
	require.NoError(b, filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			total += math.Ceil(float64(info.Size())/4096) * 4096
		}
		return err
	}))
	return total
}

// BenchmarkFleet takes a fleet through its life: a backfill, almost six hours of cycles, a restart
// at the worst moment, and reads. Times are processor times. Run it with -benchtime 1x.
func BenchmarkFleet(b *testing.B) {
	f, s := newFleet(*fleetSize), open(b, b.TempDir())
	perSample := func(bytes float64) float64 { return bytes / float64(len(f.names)*fleetMinutes) }
	const cycles = windowSteps - 1
	var backfill, cycle, worst float64
	for from := 0; from < fleetMinutes; from += 120 {
		c := Commit{Samples: []Samples{f.samples("load", from, from+120, 1, true)}}
		backfill += CPU(b, func() error { return s.Commit(c) })
	}
	b.ReportMetric(backfill/1000, "backfill-s")
	b.ReportMetric(perSample(diskBytes(b, s.dir)), "B/sample-load")

	// What the service would have recorded of itself in those days.
	for from := 0; from < fleetMinutes; from += windowSteps {
		require.NoError(b, s.Commit(Commit{Samples: f.own(from, from+windowSteps)}))
	}
	tracker := make([]byte, trackerSize)
	_, _ = rand.NewChaCha8([32]byte{}).Read(tracker)
	b.ReportMetric(CPU(b, func() (err error) {
		for i := 0; i < len(f.names) && err == nil; i++ {
			err = s.PutTrackers(map[Key][]byte{{"load", f.names[i]}: tracker})
		}
		return err
	})/float64(len(f.names)), "put-tracker-ms")
	b.ReportMetric(perSample(diskBytes(b, s.dir)), "B/sample-all")

	for at := fleetMinutes; at < fleetMinutes+cycles; at++ {
		c := f.records(minute(at))
		c.Samples = append(f.own(at, at+1), f.samples("load", at, at+1, 1, true))
		ms := CPU(b, func() error { return s.Commit(c) })
		cycle, worst = cycle+ms, max(worst, ms)
	}
	b.ReportMetric(cycle/cycles, "cycle-ms")
	b.ReportMetric(perSample(diskBytes(b, s.dir)), "B/sample-running")
	b.ReportMetric(CPU(b, func() error { s = reopen(b, s); return nil }), "open-ms")
	var memory runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&memory)
	b.ReportMetric(float64(memory.HeapAlloc)/1e6, "heap-MB")
	f.benchmarkReads(b, s, fleetMinutes+cycles)

	last := Commit{Samples: append(f.own(fleetMinutes+cycles, fleetMinutes+windowSteps), f.samples("load", fleetMinutes+cycles, fleetMinutes+windowSteps, 1, true))}
	b.ReportMetric(max(worst, CPU(b, func() error { return s.Commit(last) })), "worst-cycle-ms")
	b.ReportMetric(0, "ns/op")
}

// own returns the feeds that the service records of itself.
func (f *fleet) own(from, to int) []Samples {
	own := []Samples{f.samples("floor", from, to, 1, false), f.samples("replicas", from, to, 1, false)}
	if from, to = from/10*10, to/10*10; from < to {
		own = append(own, f.samples("expected", from, to, 10, true), f.samples("high", from, to, 10, true))
	}
	return own
}

func (f *fleet) benchmarkReads(b *testing.B, s *Store, now int) {
	readAll := func(minutes int) float64 {
		return CPU(b, func() error {
			for _, name := range f.names {
				load, err := s.Read(Key{"load", name}, minute(now-minutes), minute(now))
				if err != nil || len(load.Values) != minutes {
					return fmt.Errorf("read %d of %d minutes: %w", len(load.Values), minutes, err)
				}
			}
			return nil
		})
	}
	b.ReportMetric(readAll(12*60), "read-12h-of-all-ms")
	b.ReportMetric(readAll(fleetMinutes)/float64(len(f.names)), "read-28d-ms")
}

// BenchmarkCohorts backfills a fleet as a cold start does where the source can give some of its
// members at a time. Run it with -benchtime 1x.
func BenchmarkCohorts(b *testing.B) {
	const members, steps = 256, 3900
	f, s := newFleet(*fleetSize), open(b, b.TempDir())
	var backfill float64
	for f.names = range slices.Chunk(f.names, members) {
		for from := 0; from < fleetMinutes; from += steps {
			c := Commit{Samples: []Samples{f.samples("load", from, min(from+steps, fleetMinutes), 1, true)}}
			backfill += CPU(b, func() error { return s.Commit(c) })
		}
	}
	b.ReportMetric(backfill/1000, "backfill-s")
	b.ReportMetric(diskBytes(b, s.dir)/float64(*fleetSize*fleetMinutes), "B/sample-load")
	b.ReportMetric(0, "ns/op")
}

// BenchmarkManyFeeds is a fleet in which every workload has a query of its own, and is backfilled
// on its own. Run it with -benchtime 1x.
func BenchmarkManyFeeds(b *testing.B) {
	one, s := newFleet(1), open(b, b.TempDir())
	feed := func(n int) string { return fmt.Sprintf("%016x", uint64(n)*0x9e3779b97f4a7c15) }
	var backfill, cycle float64
	for group := 0; group < *fleetSize; group += 8 {
		for from := 0; from < fleetMinutes; from += 7 * 1440 {
			for _, n := range one.random.Perm(min(8, *fleetSize-group)) {
				c := Commit{Samples: []Samples{one.samples(feed(group+n), from, from+7*1440, 1, true)}}
				backfill += CPU(b, func() error { return s.Commit(c) })
			}
		}
	}
	b.ReportMetric(backfill/1000, "backfill-s")
	b.ReportMetric(diskBytes(b, s.dir)/float64(*fleetSize*fleetMinutes), "B/sample-load")
	for at := fleetMinutes; at < fleetMinutes+60; at++ {
		var c Commit
		for n := range *fleetSize {
			c.Samples = append(c.Samples, one.samples(feed(n), at, at+1, 1, true))
		}
		cycle += CPU(b, func() error { return s.Commit(c) })
	}
	b.ReportMetric(cycle/60, "cycle-ms")
	b.ReportMetric(0, "ns/op")
}
