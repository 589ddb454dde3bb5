package forecast

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/floorcast/floorcast/forecast/surge"
	"github.com/floorcast/floorcast/internal/prose"
)

// A Basis says what forecasts rest on.
type Basis struct {
	Outside string `json:"outside,omitempty"` // how far another program's forecast is used in place of the rest

	Model    Model     `json:"model"`
	FittedAt time.Time `json:"fitted_at"`
	Days     float64   `json:"days"`    // of measured history
	Seasons  []string  `json:"seasons"` // such as "day", "week" and "15m"
	Shift    *Shift    `json:"shift,omitempty"`
	Near     []Part    `json:"near,omitempty"` // the profiles 10 minutes ahead, heaviest first
	Far      []Part    `json:"far,omitempty"`  // and a day ahead

	Holidays []Holiday       `json:"holidays,omitempty"` // of today and tomorrow
	Surges   []surge.Summary `json:"surges,omitempty"`   // by their next runs
}

// A Shift is a lasting change of level, to which the history before it was scaled.
type Shift struct {
	At     time.Time `json:"at"`
	Factor float64   `json:"factor"`
}

// A Part is a family of profiles and its share of a forecast. "Like days" are working days for a
// working day and days off for a day off; "unlike days" are the others.
type Part struct {
	Name   string  `json:"name"`
	Weight float64 `json:"weight"`
}

// Lines describes b: its history and seasons, the heaviest profiles near and far, holidays and surges.
func (b Basis) Lines() []string {
	lines := b.modelLines()
	for _, s := range b.Surges {
		lines = append(lines, "surge: "+s.String())
	}
	return lines
}

func (b Basis) modelLines() []string {
	if b.Model == "" {
		return []string{"no fit yet"}
	}
	lines := []string{fmt.Sprintf("%s on %.1f days of history; seasons: %s", b.Model, b.Days, strings.Join(b.Seasons, ", "))}
	if b.Outside != "" {
		lines = slices.Insert(lines, 0, b.Outside)
	}
	if s := b.Shift; s != nil {
		lines = append(lines, fmt.Sprintf("the level changed %.2f-fold at %s, and earlier history is scaled to match", s.Factor, s.At.Format(time.RFC3339)))
	}
	if len(b.Near) > 0 {
		lines = append(lines, "minutes ahead: "+heaviest(b.Near), "a day ahead: "+heaviest(b.Far))
	}
	for _, h := range b.Holidays {
		lines = append(lines, "holiday: "+h.String())
	}
	return lines
}

// String is Lines on one line, without the surges.
func (b Basis) String() string { return strings.Join(b.modelLines(), "; ") }

func heaviest(parts []Part) string {
	var names []string
	for _, p := range parts[:min(3, len(parts))] {
		names = append(names, fmt.Sprintf("%.0f%% %s", 100*p.Weight, p.Name))
	}
	return strings.Join(names, ", ")
}

// Basis returns what forecasts rest on, or the zero Basis while there is no fit.
func (t *Tracker) Basis() Basis {
	f := t.fit
	if f == nil {
		return Basis{}
	}
	b := Basis{Model: t.opts.Model, FittedAt: t.grid.time(int(f.At)), Days: f.Days, Seasons: []string{"day"}}
	b.Holidays = t.holidaysNear()
	b.Surges = t.surges.Summaries(t.Through())
	if f.Days >= 7 {
		b.Seasons = append(b.Seasons, "week")
	}
	for _, c := range f.cycles {
		if name := prose.Duration(time.Duration(len(c.Shape)) * t.grid.step); c.Found && !slices.Contains(b.Seasons, name) {
			b.Seasons = append(b.Seasons, name)
		}
	}
	if f.Shift.Factor > 0 {
		b.Shift = &Shift{At: t.grid.time(int(f.Shift.At)), Factor: f.Shift.Factor}
	}
	if b.Model == Auto {
		b.Near, b.Far = f.parts(&f.knots[f.Record.Knot]), f.parts(&f.knots[len(f.knots)-2])
	}
	return b
}

// parts returns the share of each family of profiles in the forecast at k.
func (f *fit) parts(k *knot) []Part {
	var d features
	f.featuresOf(&d, &f.State)
	var m mix
	m.set(k, &f.State, &d)
	var parts []Part
	for n, share := range m.share {
		name := f.profileName(n)
		i := slices.IndexFunc(parts, func(p Part) bool { return p.Name == name })
		if i < 0 {
			i, parts = len(parts), append(parts, Part{Name: name})
		}
		parts[i].Weight += float64(share)
	}
	slices.SortStableFunc(parts, func(a, b Part) int { return cmp.Compare(b.Weight, a.Weight) })
	return slices.DeleteFunc(parts, func(p Part) bool { return p.Weight < 0.005 })
}

func (f *fit) profileName(n int) string {
	switch n {
	case pOwn:
		return "a flat level"
	case pYesterday:
		return "yesterday"
	case pOther:
		return "unlike days"
	case pLastWeek, pWeeks, pWeeksSmooth, pWeeksSharp:
		if f.Days >= 7 {
			return "earlier weeks"
		}
		return "like days"
	case pLastAlike, pAlike, pAlikeSmooth, pAlikeSharp:
		return "like days"
	case pCycle, pOddCycle:
		c := &f.cycles[n-tabled]
		if c.Found {
			return "a cycle of " + prose.Duration(time.Duration(len(c.Shape))*f.grid.step)
		}
		return f.profileName(int(c.Base))
	}
	return "recent days"
}
