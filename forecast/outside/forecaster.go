// Package outside serves forecasts that another program made, with floorcast's own model behind
// them. It does no I/O and reads no clock.
package outside

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/forecast/vintage"
	"github.com/floorcast/floorcast/internal/prose"
)

// A Source is where a signal's forecasts come from.
type Source struct {
	Name string // for people, such as "the file lstm.csv"
	// Table returns the forecasts that are known now. It is called for every forecast, perhaps from
	// several goroutines, and should return the same table while nothing has changed.
	Table    func() (*vintage.Table, error)
	MaxAge   time.Duration // after which a row is stale; 0 for never
	Unjudged bool          // its rows count even while they do worse than the own model
}

// Fixed returns a [Source.Table] that always gives t.
func Fixed(t *vintage.Table) func() (*vintage.Table, error) {
	return func() (*vintage.Table, error) { return t, nil }
}

// A Forecaster takes each step's forecast from a source, and from its own model where the source has
// no fresh row, cannot be read, or has lately done worse. The own model also answers for ordinary
// load, and lends its spread to the quantiles that the source lacks.
type Forecaster struct {
	forecast.Forecaster // the own model

	source  Source
	history forecast.History
	record  record
	checked *vintage.Table // the last that was held against the grid
	offGrid error
	asked   forecast.Request // the last, for Basis
	own     forecast.Forecast
}

// New returns a forecaster in front of own, which must have observed nothing, and reads history.
func New(source Source, own forecast.Forecaster, history forecast.History) *Forecaster {
	return &Forecaster{Forecaster: own, source: source, history: history}
}

// Clone returns a forecaster in the same state, with the same source.
func (f *Forecaster) Clone() (forecast.Forecaster, error) {
	own, err := f.Forecaster.Clone()
	clone := New(f.source, own, f.history)
	clone.record = f.record.clone()
	return clone, err
}

// UnmarshalBinary always fails. A saved model cannot tell what it forecast in the last day, which a new one replays.
func (f *Forecaster) UnmarshalBinary([]byte) error {
	return errors.New("a model behind an outside forecast is built from history, and not restored")
}

// A Standing says how far the source is used for some steps, and why no further.
type Standing struct {
	Source string
	Used   int       // steps that come from it
	Issued time.Time // the oldest issue among those
	Errors Errors
	// Why says, as a clause, what keeps the other steps from it. It is empty if there are none.
	Why string
}

// String says in one clause which forecast is in use.
func (s Standing) String() string {
	switch {
	case s.Why == "":
		return fmt.Sprintf("the forecast comes from %s, as issued at %s; %s", s.Source, prose.Moment(s.Issued), s.Errors)
	case s.Used == 0:
		return fmt.Sprintf("floorcast's own model has taken over from %s, %s", s.Source, s.Why)
	}
	return fmt.Sprintf("floorcast's own model stands in for part of %s, %s", s.Source, s.Why)
}

// Standing says where the answer to r comes from.
func (f *Forecaster) Standing(r forecast.Request) Standing {
	return f.visit(r, func(int, *vintage.Table, vintage.Row) {})
}

// visit calls use for each step of r that the source answers.
func (f *Forecaster) visit(r forecast.Request, use func(step int, t *vintage.Table, row vintage.Row)) Standing {
	s := Standing{Source: f.source.Name}
	t, err := f.table()
	if err != nil {
		s.Why = "which cannot be used: " + err.Error()
		return s
	}
	if s.Errors = f.record.errors(f.source, t); s.Errors.worse() {
		s.Why = "which has lately done worse: " + s.Errors.String()
		return s
	}
	origin := cmp.Or(r.Now, r.From)
	for n := range r.Steps {
		at := r.From.Add(time.Duration(n) * f.Step())
		switch row, found := t.Newest(at, origin); {
		case found && f.source.fresh(row, origin):
			use(n, t, row)
			if s.Used++; s.Used == 1 || row.Issued.Before(s.Issued) {
				s.Issued = row.Issued
			}
		case s.Why != "":
		case !found && s.Used > 0:
			s.Why = "which has no forecast for " + prose.Moment(at)
		case found:
			s.Why = fmt.Sprintf("which is stale: its forecast for %s was issued at %s, longer ago than its max_age", prose.Moment(at), prose.Moment(row.Issued))
		default:
			s.Why = "which is stale: it has no forecast for " + prose.Moment(at)
		}
	}
	return s
}

func (s Source) fresh(r vintage.Row, origin time.Time) bool {
	return s.MaxAge == 0 || origin.Sub(r.Issued) <= s.MaxAge
}

func (f *Forecaster) table() (*vintage.Table, error) {
	t, err := f.source.Table()
	if err != nil {
		return nil, err
	}
	if t != f.checked {
		f.checked, f.offGrid = t, t.CheckGrid(f.Through(), f.Step())
	}
	return t, f.offGrid
}

// Forecast answers r in dst. Beyond the outermost quantile e that the source has,
//
//	quantile q = the source's e + (the own model's q − the own model's e)
func (f *Forecaster) Forecast(dst *forecast.Forecast, r forecast.Request) error {
	if err := f.Forecaster.Forecast(dst, r); err != nil || r.Ordinary {
		return err
	}
	f.asked = forecast.Request{From: r.From, Now: r.Now, Steps: r.Steps}
	var edges []float64
	var err error
	f.visit(r, func(n int, t *vintage.Table, row vintage.Row) {
		last := len(row.Values) - 1
		if edges == nil {
			edges = []float64{t.Quantiles()[0], t.Quantiles()[last]}
			own := r
			own.Quantiles = edges
			err = f.Forecaster.Forecast(&f.own, own)
		}
		for i := 0; i < len(r.Quantiles) && err == nil; i++ {
			switch q, v := r.Quantiles[i], &dst.Values[i][n]; {
			case q < edges[0]:
				*v = math.Max(0, row.Values[0]+(*v-f.own.Values[0][n]))
			case q > edges[1]:
				*v = row.Values[last] + (*v - f.own.Values[1][n])
			default:
				*v = t.Quantile(row, q)
			}
		}
	})
	return err
}

// Basis is the own model's, with the standing of the source in the latest forecast.
func (f *Forecaster) Basis() forecast.Basis {
	b := f.Forecaster.Basis()
	if f.asked.Steps > 0 {
		b.Outside = f.Standing(f.asked).String()
	}
	return b
}
