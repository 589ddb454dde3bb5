package ingest

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/floorcast/floorcast/forecast/series"
)

// A grouping is the series of a reply, by member.
type grouping struct {
	members  map[string]series.Series
	faults   map[string]*Error
	unusable *Error // why some series belong to no member
}

// group names each series that has a sample. Series of a fleet that cannot be named, or that share
// a name, are left out, so that the rest of the fleet carries on.
func group(q Query, all []Labelled) (grouping, error) {
	all = slices.DeleteFunc(all, func(s Labelled) bool { _, _, ok := s.Last(); return !ok })
	if q.By == "" && len(all) > 1 {
		return grouping{}, Errorf(ErrSeveralSeries, "the query returns %d series where one is needed, which differ in %s", len(all), differing(all))
	}
	g := grouping{members: make(map[string]series.Series, len(all)), faults: map[string]*Error{}}
	first := make(map[string]Labelled, len(all))
	for _, s := range all {
		name := ""
		if q.By != "" {
			name = s.Labels[q.By]
		}
		other, taken := first[name]
		switch {
		case q.By != "" && name == "":
			g.unusable = Errorf(ErrNoLabel, "a series with the labels %q has no label %q", slices.Sorted(maps.Keys(s.Labels)), q.By)
		case !taken:
			first[name], g.members[name] = s, s.Series
		case g.faults[name] == nil:
			delete(g.members, name)
			g.unusable = Errorf(ErrSeveralSeries, "%s=%q has several series, which differ in %s", q.By, name, differing([]Labelled{other, s})).
				WithRemedy(fmt.Sprintf("sum the query by %s alone", q.By))
			g.faults[name] = g.unusable
		}
	}
	return g, nil
}

// differing lists the labels that tell the series apart.
func differing(all []Labelled) string {
	names := map[string]bool{}
	for _, s := range all[1:] {
		for _, labels := range []map[string]string{all[0].Labels, s.Labels} {
			for name := range labels {
				if s.Labels[name] != all[0].Labels[name] {
					names[fmt.Sprintf("%q", name)] = true
				}
			}
		}
	}
	return strings.Join(slices.Sorted(maps.Keys(names)), ", ")
}

func (q Query) scale() float64 { return cmp.Or(q.Scale, 1) }

// clean scales the values of b, and makes a gap of each that cannot be load.
func (b *Batch) clean(q Query) {
	scale, anyBad := q.scale(), false
	for member, s := range b.Members {
		for i, v := range s.Values {
			scaled := v * scale
			if scaled < 0 || scaled > math.MaxFloat32 {
				scaled = math.NaN()
				if v != Withheld {
					b.faults[member], anyBad = badValues, true
				}
			}
			s.Values[i] = scaled
		}
	}
	if anyBad {
		b.Warnings = append(b.Warnings, badValues.Error())
	}
}

var badValues = Errorf(ErrBadValue, "the query gives NaN, infinite or negative values, which count as gaps")
