package history

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/ingest/file"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/feed"
	"github.com/floorcast/floorcast/internal/fleet"
	"github.com/floorcast/floorcast/internal/store"
)

// A slot is the place of one signal in the store.
type slot struct {
	name  string // in a file
	feed  config.Feed
	key   store.Key
	step  time.Duration
	scale float64 // from the query's unit, which files have, to the store's
}

func slotOf(w *config.Workload, signal int) slot {
	spec := w.Feed(signal)
	return slot{name: w.SeriesName(signal), feed: spec, key: store.Key{Feed: spec.ID, Member: w.MemberName()}, step: w.Step, scale: cmp.Or(spec.Query.Scale, 1)}
}

// Export writes all that is stored of the named workloads, or of all, in the plain CSV form.
// A gap is a row with no value. With a summary, it writes that in place of the samples.
func Export(out io.Writer, entries *fleet.Entries, stored store.History, names []string, summary store.Summary, note func(string)) error {
	placeOf := func(w *config.Workload, signal int) slot {
		s := slotOf(w, signal)
		if summary != "" {
			s.key, s.step = summary.Of(s.key), time.Hour
		}
		return s
	}
	var failure error
	infos := map[string]store.FeedInfo{}
	describe := func(id string) store.FeedInfo {
		if _, ok := infos[id]; !ok && failure == nil {
			infos[id], failure = stored.Feed(id)
		}
		return infos[id]
	}
	workloads, err := choose(entries, names, note, func(fleet *config.Workload) []string {
		var values []string
		for i := range fleet.Signals {
			values = slices.AppendSeq(values, maps.Keys(describe(placeOf(fleet, i).key.Feed).Members))
		}
		return values
	})
	if err := cmp.Or(failure, err); err != nil {
		return err
	}
	var slots []slot
	for _, w := range workloads {
		for i := range w.Signals {
			s := placeOf(w, i)
			if _, ok := describe(s.key.Feed).Members[s.key.Member]; ok {
				slots = append(slots, s)
			} else if failure == nil {
				note(fmt.Sprintf("nothing is stored for %q", s.name))
			}
		}
	}
	if failure == nil && len(slots) == 0 && summary != "" {
		failure = errors.New("no hours are stored; they are made only from samples that are older than the retention")
	} else if failure == nil && len(slots) == 0 {
		failure = errors.New("no history is stored; check --data-dir, and that the source's name, the query and the step are the service's")
	}
	if failure != nil {
		return failure
	}
	rows := csv.NewWriter(out)
	if err := rows.Write([]string{"series", "timestamp", "value"}); err != nil {
		return err
	}
	for _, s := range slots {
		if err := s.export(rows, stored, entries.Config.Sources[s.feed.Source], infos[s.key.Feed].Members[s.key.Member]); err != nil {
			return fmt.Errorf("%q: %w", s.name, err)
		}
	}
	rows.Flush()
	return rows.Error()
}

func (s slot) export(rows *csv.Writer, stored store.History, source config.Source, known store.MemberInfo) error {
	var load series.Series
	var err error
	if s.key.Feed == s.feed.ID {
		load, err = feed.ReadStored(stored, source, s.feed, s.key.Member, known.First, known.Last.Add(s.step))
	} else {
		load, err = stored.Read(s.key, known.First, known.Last.Add(s.step))
	}
	if err != nil {
		return err
	}
	load, name := load.Trim(), file.Escape(s.name)
	for i, v := range load.Values {
		value := ""
		if !math.IsNaN(v) {
			value = strconv.FormatFloat(v/s.scale, 'f', -1, 64)
		}
		if err := rows.Write([]string{name, load.Time(i).UTC().Format(time.RFC3339), value}); err != nil {
			return err
		}
	}
	return nil
}
