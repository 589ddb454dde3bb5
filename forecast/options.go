package forecast

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"math"
	"slices"
	"time"

	"github.com/floorcast/floorcast/forecast/calendar"
	"github.com/floorcast/floorcast/forecast/recur"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/forecast/surge"
	"github.com/floorcast/floorcast/internal/prose"
)

const day = 24 * time.Hour

// Defaults and limits.
const (
	DefaultWindow = 28 * day       // of [Options.Window]
	DefaultReach  = time.Hour      // of [Options.Reach]
	MinHistory    = day            // what the first forecast needs
	MaxHorizon    = 8 * day        // how long after the last measured sample a forecast may start, and how long it may be
	MinStep       = time.Second    // the finest step
	MaxStep       = 12 * time.Hour // the coarsest step that shows a daily season
	RefitPeriod   = 8 * time.Hour  // of [Options.Refit]

	// TrainingPeriod is the longest time, by default, since a tracker trained its weights. A restart reads the window before then.
	TrainingPeriod = refitsPerTraining * RefitPeriod

	maxWindowSteps = 5_000_000 // twice the default window at the finest step
)

// A Model names a way to forecast.
type Model string

// The models. docs/method.md describes each.
const (
	Auto          Model = "auto"
	HoltWinters   Model = "holt-winters"
	WeeklyAverage Model = "weekly-average"
	SeasonalNaive Model = "seasonal-naive"
	Harmonic      Model = "harmonic"
)

// Models lists every model, the default first.
func Models() []Model { return []Model{Auto, HoltWinters, WeeklyAverage, SeasonalNaive, Harmonic} }

// ParseModel returns the model of that name. The empty name is [Auto].
func ParseModel(name string) (Model, error) {
	m := cmp.Or(Model(name), Auto)
	if !slices.Contains(Models(), m) {
		return "", fmt.Errorf("unknown model %q: use one of %v", name, Models())
	}
	return m, nil
}

// Options describe one signal. Only Step is required.
type Options struct {
	Name      string             // offsets the refit boundary, so that many trackers spread their work
	Model     Model              // "" is Auto
	Step      time.Duration      // from MinStep to MaxStep; it need not divide a day
	Window    time.Duration      // history that a fit uses; 0 is DefaultWindow
	Reach     time.Duration      // forecasts that end within Reach of Through need no History call; 0 is DefaultReach
	Refit     time.Duration      // between the boundaries at which a tracker refits; 0 is RefitPeriod. A longer one is quicker and less accurate
	Training  time.Duration      // between the refits that also train, which is rounded down to whole refits; 0 is three of them
	Calendar  *calendar.Calendar // nil is UTC with no holidays
	Exclude   []series.Range     // not learned at all
	Events    []series.Range     // followed live, but not learned as ordinary load
	Repeating []recur.Span       // events that repeat

	DropSurges surge.Dropped // remembered, but not provided for
}

// Validate reports the first option that a tracker cannot work with.
func (o Options) Validate() error {
	o = o.withDefaults()
	if _, err := ParseModel(string(o.Model)); err != nil {
		return err
	}
	switch {
	case o.Step < MinStep || o.Step > MaxStep:
		return fmt.Errorf("a step of %s cannot be forecast: use one from %s to %s", prose.Duration(o.Step), prose.Duration(MinStep), prose.Duration(MaxStep))
	case o.Window < MinHistory:
		return fmt.Errorf("a history of %s is too short to forecast from: use at least %s", prose.Duration(o.Window), prose.Duration(MinHistory))
	case o.Window/o.Step > maxWindowSteps:
		return fmt.Errorf("a history of %s at a step of %s is over the limit of %d samples: use a longer step or less history",
			prose.Duration(o.Window), prose.Duration(o.Step), maxWindowSteps)
	case o.Reach < 0 || o.Reach > MaxHorizon:
		return fmt.Errorf("cannot look %s ahead: the limit is %s", prose.Duration(o.Reach), prose.Duration(MaxHorizon))
	case o.Refit < 0 || o.Refit > MaxHorizon:
		return fmt.Errorf("cannot refit every %s: the limit is %s", prose.Duration(o.Refit), prose.Duration(MaxHorizon))
	case o.Training < o.Refit:
		return fmt.Errorf("cannot train every %s, which is more often than the refits every %s", prose.Duration(o.Training), prose.Duration(o.Refit))
	}
	return nil
}

func (o Options) withDefaults() Options {
	o.Model = cmp.Or(o.Model, Auto)
	o.Window = cmp.Or(o.Window, DefaultWindow)
	o.Reach = cmp.Or(o.Reach, DefaultReach)
	o.Refit = cmp.Or(o.Refit, RefitPeriod)
	o.Training = cmp.Or(o.Training, refitsPerTraining*o.Refit)
	return o
}

// EventsIn returns the dated events, and the occurrences of the repeating ones in [from, to).
func (o Options) EventsIn(from, to time.Time) []series.Range {
	events := slices.Clip(o.Events)
	for _, span := range o.Repeating {
		for r := range span.Between(from, to) {
			events = append(events, r)
		}
	}
	return events
}

// inEvent reports whether any part of step i lies in an event.
func (o *Options) inEvent(g grid, i int) bool {
	return len(o.Events)+len(o.Repeating) > 0 && g.touches(o.EventsIn(g.time(i), g.time(i+1)), i)
}

// withoutEvents returns values, which start at step from, with a gap for each event. It does not change them.
func (o *Options) withoutEvents(g grid, from int, values []float64) []float64 {
	events := o.EventsIn(g.time(from), g.time(from+len(values)))
	if len(events) == 0 {
		return values
	}
	all := series.Series{Start: g.time(from), Step: g.step, Values: slices.Clone(values)}
	erase(all, events)
	return all.Values
}

// erase makes a gap of each step of s that touches one of the ranges.
func erase(s series.Series, ranges []series.Range) {
	for _, r := range ranges {
		fill(s.Slice(r.From.Add(1-s.Step), r.To).Values, math.NaN())
	}
}

// Equal reports whether a tracker made with o serves for other too.
func (o Options) Equal(other Options) bool {
	return o.withDefaults().fingerprint() == other.withDefaults().fingerprint()
}

// fingerprint differs between options under which a tracker would hold different state.
func (o Options) fingerprint() uint64 {
	text := fmt.Appendf(nil, "%q %s %d %d %d %d %d %s %v %d", o.Name, o.Model, o.Step, o.Window, o.Reach, o.Refit, o.Training, o.Calendar, o.DropSurges, len(o.Exclude))
	for _, r := range slices.Concat(o.Exclude, o.Events) {
		text = fmt.Appendf(text, " %d %d", r.From.UnixNano(), r.To.UnixNano())
	}
	return hashOf(fmt.Append(text, o.Repeating))
}

func hashOf(text []byte) uint64 {
	h := fnv.New64a()
	h.Write(text)
	return h.Sum64()
}
