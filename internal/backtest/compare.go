package backtest

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/floorcast/floorcast/forecast/vintage"
	"github.com/floorcast/floorcast/ingest/file"
	"github.com/floorcast/floorcast/internal/history"
)

// Compared holds the forecasts of a file, by the names that [history.Workload.SeriesName] gives.
type Compared map[string]*vintage.Table

// Match gives each series of a file to the signal that has its name, or its value of a fleet's label.
// A lone series also belongs to a lone signal. It refuses a file that has nothing for any signal.
func Match(forecasts file.Forecasts, workloads []history.Workload) (Compared, error) {
	lone := len(forecasts.Series) == 1 && len(workloads) == 1 && len(workloads[0].Signals) == 1
	matched := Compared{}
	for _, w := range workloads {
		for i := range w.Signals {
			t := forecasts.Series[w.SeriesName(i)]
			if c := w.Config; t == nil && c != nil && c.MemberName() != "" && len(w.Signals) == 1 {
				t = forecasts.Series[c.MemberName()]
			}
			if lone {
				t = slices.Collect(maps.Values(forecasts.Series))[0]
			}
			if t != nil && w.Config != nil && w.Config.Feed(i).Query.Scale != 0 {
				t = t.Scaled(w.Config.Feed(i).Query.Scale)
			}
			if t != nil {
				matched[w.SeriesName(i)] = t
			}
		}
	}
	switch {
	case len(matched) > 0:
		return matched, nil
	case forecasts.Series[""] != nil:
		return nil, errors.New("it names no series, and the load has several; add a column named series, or pick one with --workload")
	}
	return nil, fmt.Errorf("no series has the name of a workload, such as %q; it has %s", workloads[0].SeriesName(0), forecasts.Names())
}
