package history

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/ingest/file"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/fleet"
	"github.com/floorcast/floorcast/internal/store"
)

// Imported counts what became of one series of a file, in steps of its workload.
type Imported struct {
	Name     string
	FileStep time.Duration
	Step     time.Duration
	series.Range
	Added  int
	Kept   int // already stored, and left as they were
	Hours  int // before the retention, and added as hourly means and peaks
	TooOld int // before even those
	Unripe int // not over yet
}

// Import stores each series under the workload that has its name, which is workload/signal where
// there are several signals. It stores nothing unless every name is known. Samples that are already
// stored stay, unless replace is set.
func Import(entries *fleet.Entries, stored store.History, all []file.Named, replace bool, now time.Time) ([]Imported, error) {
	slots := make([]slot, len(all))
	for i, named := range all {
		var ok bool
		if slots[i], ok = findSlot(entries, named.Name); !ok {
			return nil, fmt.Errorf("no workload is named %q; give its name with --workload, as WORKLOAD/SIGNAL if it has several signals", named.Name)
		}
	}
	var done []Imported
	for i, s := range slots {
		result, err := s.fill(stored, all[i].Series, series.Range{From: now.Add(-entries.Config.Retention), To: now}, replace)
		if err != nil {
			return done, fmt.Errorf("%q: %w", s.name, err)
		}
		done = append(done, result)
	}
	return done, nil
}

// findSlot prefers a workload that the config lists to a member that a fleet could have.
func findSlot(entries *fleet.Entries, name string) (slot, bool) {
	for _, inFleets := range []bool{false, true} {
		for _, spec := range entries.All {
			if spec.IsFleet() != inFleets {
				continue
			}
			for signal := range spec.Signals {
				w := spec
				if inFleets {
					w = memberNamed(spec, signal, name)
				}
				if w != nil && slotOf(w, signal).name == name {
					return slotOf(w, signal), true
				}
			}
		}
	}
	return slot{}, false
}

// memberNamed returns the only member of fleet whose signal could have that name, or nil.
func memberNamed(fleet *config.Workload, signal int, name string) *config.Workload {
	const probe = "x0x9x"
	example, err := fleet.Member(probe)
	if err != nil {
		return nil
	}
	fixed := strings.Split(slotOf(example, signal).name, probe)
	length := (len(name) - len(strings.Join(fixed, ""))) / max(1, len(fixed)-1)
	if length <= 0 {
		return nil
	}
	member, _ := fleet.Member(name[len(fixed[0]):][:length]) // nil for a value that can name nothing
	return member
}

// fill stores the part of load that lies in allowed, and the hours of what is older.
func (s slot) fill(stored store.History, load series.Series, allowed series.Range, replace bool) (Imported, error) {
	result := Imported{Name: s.name, FileStep: load.Step, Step: s.step}
	from, to := series.Align(allowed.From, s.step), series.Align(allowed.To, s.step)
	count := func(part series.Series) int {
		return int(int64(part.Measured()) * int64(load.Step/time.Second) / int64(s.step/time.Second))
	}
	oldest := series.Align(allowed.To.Add(-max(store.HoursKept, allowed.To.Sub(allowed.From))), s.step)
	result.TooOld, result.Unripe = count(load.Slice(load.Start, oldest)), count(load.Slice(to, load.End()))
	old, load := load.Slice(oldest, from).Trim(), load.Slice(from, to)
	load = load.Means(load.Cover(s.step), s.step).Slice(from, to).Trim()
	if len(old.Values)+len(load.Values) == 0 {
		return result, fmt.Errorf("no sample lies between %s, from when history is kept, and now; check the file's times, or raise retention", oldest.Format(time.RFC3339))
	}
	var err error
	for _, u := range store.Summaries() {
		if result.Hours, _, err = s.merge(stored, u.Of(s.key), u.Hours(old), replace); err != nil {
			return result, err
		}
	}
	result.Range = series.Range{From: load.Start, To: load.End()}
	result.Added, result.Kept, err = s.merge(stored, s.key, load, replace)
	return result, err
}

// merge stores load under k, and counts the samples that it added and those that it left as they were. It changes load.
func (s slot) merge(stored store.History, k store.Key, load series.Series, replace bool) (added, kept int, err error) {
	if len(load.Values) == 0 {
		return 0, 0, nil
	}
	existing, err := stored.Read(k, load.Start, load.End())
	if err != nil {
		return 0, 0, err
	}
	for i, v := range load.Values {
		switch {
		case math.IsNaN(v):
		case !replace && !math.IsNaN(existing.At(load.Time(i))):
			load.Values[i] = math.NaN()
			kept++
		default:
			load.Values[i] = v * s.scale
			added++
		}
	}
	if added == 0 {
		return 0, kept, nil
	}
	return added, kept, stored.Import(k, load)
}
