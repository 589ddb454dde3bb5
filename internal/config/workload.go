package config

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/floorcast/floorcast/evaluate"
	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/forecast/calendar"
	"github.com/floorcast/floorcast/forecast/recur"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/forecast/surge"
	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/target"
)

// A Mode says whether floors are written to the target.
type Mode string

// The modes of a workload.
const (
	Shadow  Mode = "shadow"
	Enforce Mode = "enforce"
)

// maxNameLength bounds a workload's name, in bytes.
const maxNameLength = 320

// A Spec is one scaling contract as its owner wrote it or, with ForEach, the template of a fleet of
// them. It is plain data, and [Config.Admit] does not change it.
type Spec struct {
	Name string `json:"name"`
	// ForEach is a label. Each of its values makes a workload, and replaces $label in the name and the target.
	ForEach string `json:"for_each,omitempty"`
	// Labels are for selectors to match.
	Labels map[string]string `json:"labels,omitempty"`
	Owner  string            `json:"owner,omitempty"`
	Goal   string            `json:"goal,omitempty"`
	Review string            `json:"review,omitempty"`

	Signals  []Signal       `json:"signals,omitempty"`
	Model    forecast.Model `json:"model,omitempty"`
	Step     time.Duration  `json:"step,omitempty"`
	History  time.Duration  `json:"history,omitempty"`
	Timezone string         `json:"timezone,omitempty"`
	Holidays string         `json:"holidays,omitempty"`
	DaysOff  []string       `json:"days_off,omitempty"`
	Exclude  []Span         `json:"exclude,omitempty"`
	// DropSurges names remembered surges that no floor should provide for, or is [all].
	DropSurges []string `json:"drop_surges,omitempty"`

	Objective   schedule.Objective `json:"objective,omitempty"`
	Utilization *float64           `json:"utilization,omitempty"`
	Quantile    *float64           `json:"quantile,omitempty"`
	Warmup      *time.Duration     `json:"warmup,omitempty"`
	// MeasureWarmup says that Warmup is only an estimate, which holds until scale-ups have been measured.
	MeasureWarmup bool          `json:"measure_warmup,omitempty"`
	Lead          time.Duration `json:"lead,omitempty"`
	Min           *int          `json:"min,omitempty"`
	Max           int           `json:"max,omitempty"`
	Baseline      *int          `json:"baseline,omitempty"`
	Spare         int           `json:"spare,omitempty"`
	Zones         int           `json:"zones,omitempty"`
	Ceilings      []Ceiling     `json:"ceilings,omitempty"`
	Windows       []Window      `json:"windows,omitempty"`
	Events        []Event       `json:"events,omitempty"`
	Guards        []Guard       `json:"guards,omitempty"`
	Fall          Fall          `json:"fall,omitzero"`

	Mode   Mode        `json:"mode,omitempty" jsonschema:"enum=shadow,enum=enforce"`
	Target *target.Ref `json:"target,omitempty"`

	// Autoscaler serves the objective and the backtest, and Price and Replicas the backtest.
	Autoscaler evaluate.Autoscaler `json:"autoscaler,omitzero"`
	Price      float64             `json:"price,omitempty"`
	Replicas   *Question           `json:"replicas,omitempty"`
	// CPURequest is the cores that a pod requests. It says that the first signal is cores used, and
	// with Replicas it lets the backtest advise on the request.
	CPURequest float64 `json:"cpu_request,omitempty"`
	// Resources are what one replica takes, for a plan. The cores default to CPURequest.
	Resources evaluate.Resources `json:"resources,omitzero"`

	// Zeroed lists the keys that were written as 0 or empty, which lower layers must leave so.
	Zeroed []string `json:"-"`
	// Derived is what discovery worked out. It is the lowest layer, so an overlay may correct it.
	Derived *Spec `json:"-"`
	// Annotated is what the annotations on the target set, where a ScalingContract lies over them.
	Annotated *Spec `json:"-"`
	// Origin names where the spec was written, if not in the config.
	Origin string `json:"-"`
}

// A Workload is a spec that is valid under a config, and ready to use. It never changes.
type Workload struct {
	Spec // with its layers merged, and the defaults filled in that do not belong to the contract

	member   string // the value of ForEach, in a member of a fleet
	derived  *derived
	template *Workload // of a member of a fleet
}

// derived is what follows from a workload's settings. The members of a fleet share it.
type derived struct {
	file     *Config
	written  Spec
	overlays []int    // those that match
	variants sync.Map // of a fleet: the *variant for each other set of overlays that its members match

	contract  schedule.Contract
	calendar  *calendar.Calendar
	exclude   []series.Range
	events    []series.Range
	repeating []recur.Span
	dropped   surge.Dropped
	feeds     []Feed

	assumptions []string // each completes the words "it assumes"
	leftOut     []string
}

// Written returns the spec from which the workload, or its fleet, was made.
func (w *Workload) Written() Spec { return w.derived.written }

// Warnings returns what is allowed in the workload's settings, but risky or only assumed.
func (w *Workload) Warnings() []string {
	warnings := w.remarks()
	if w.Mode == Enforce && w.Max == 0 && len(w.Ceilings) == 0 {
		warnings = append(warnings, "it is enforced with no max, so nothing caps what a wrong forecast can cost; set max")
	}
	return warnings
}

// Contract returns the workload's contract. Its slices are shared, and must not be changed.
func (w *Workload) Contract() schedule.Contract { return w.derived.contract }

// TrackerOptions returns the options of the tracker of signal i.
func (w *Workload) TrackerOptions(i int) forecast.Options {
	d := w.derived
	return forecast.Options{
		Name: d.feeds[i].ID + "/" + w.member, Model: w.Model, Step: w.Step, Window: w.History,
		Reach: d.contract.TrackerReach(), Calendar: d.calendar, Exclude: d.exclude, Events: d.events,
		Repeating: d.repeating, DropSurges: d.dropped,
	}
}

// TargetID identifies the workload's target, and is empty where it has none.
func (w *Workload) TargetID() string {
	if w.Target == nil {
		return ""
	}
	return w.Target.ID(w.Name)
}

// prepareWorkload returns the workload of a spec whose layers are merged.
func (c *Config) prepareWorkload(at field, spec Spec) *Workload {
	w, before := &Workload{Spec: spec}, len(*at.faults)
	w.Mode, w.Step, w.History = cmp.Or(w.Mode, Shadow), cmp.Or(w.Step, DefaultStep), cmp.Or(w.History, DefaultHistory)
	w.Signals, w.Guards = slices.Clone(w.Signals), slices.Clone(w.Guards) // they get defaults too
	w.derived = &derived{calendar: c.calendarOf(at, w.Timezone, w.Holidays, w.DaysOff)}

	at.key("name").require(validName(w.Name), "needs from 1 to %d printable characters", maxNameLength)
	at.key("mode").require(w.Mode == Shadow || w.Mode == Enforce, "is %q; use shadow or enforce", w.Mode)
	at.key("step").require(w.Step%time.Second == 0, "is %v; use whole seconds", w.Step)
	at.key("history").require(w.History <= c.Retention, "is longer than retention; raise that too")
	at.key("price").require(w.Price >= 0, "cannot be negative")
	at.key("resources").require(min(w.Resources.Cores, w.Resources.MemoryGiB, w.Resources.GPUs) >= 0, "cannot be negative")
	at.key("autoscaler").check(w.Autoscaler.Validate())
	_, err := forecast.ParseModel(string(w.Model))
	at.key("model").check(err)
	if w.Replicas != nil {
		replicas := *w.Replicas
		replicas.prepare(at.key("replicas"), c)
		w.Replicas = &replicas
	}
	w.prepareTarget(at)
	w.prepareSignals(at, c)
	w.prepareContract(at, c)
	if len(*at.faults) == before && at.check(w.derived.contract.Validate()) {
		if at.check(w.TrackerOptions(0).Validate()) {
			w.checkForecasts(at, c)
		}
	}
	return w
}

func (w *Workload) prepareTarget(at field) {
	ref := w.Target
	if w.ForEach != "" {
		one, other := w.fill("one"), w.fill("other")
		at.key("name").require(one(w.Name) != other(w.Name), "must hold $%s, so that each workload of the fleet has its own", w.ForEach)
		if ref != nil {
			ref = new(ref.Expand(one))
			at.key("target").require(ref.ID("one") != w.Target.Expand(other).ID("other"), "must hold $%s, so that each workload of the fleet has its own", w.ForEach)
		}
	}
	if ref != nil {
		at.key("target").check(ref.Validate())
		at.key("max").require(w.Max != 0, "is required with a target; it is the most replicas that a wrong forecast can cost")
	} else if w.Mode == Enforce {
		w.Target = &target.Ref{Pull: &target.Pull{}} // with nowhere to push it, the floor is there to be fetched
	}
}

func validName(name string) bool {
	return name != "" && len(name) <= maxNameLength && utf8.ValidString(name) &&
		!strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) })
}
