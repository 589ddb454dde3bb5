package backtest

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/schedule"
)

const (
	// The Vertical Pod Autoscaler also sizes CPU by the 90th percentile, and asks for no less than 25m.
	adviceQuantile = 0.9
	leastRequest   = 0.025
	// A request is far from the use when it is off by more than this factor.
	farOff = 1.5
	// Less than a day of samples may miss the daily peak.
	leastEvidence = 24 * time.Hour
)

// A requestAdvice is a better CPU request for a workload's pods. All figures are cores a pod.
type requestAdvice struct {
	Request   float64
	Use       float64 // the 90th percentile
	Suggested float64
}

func (a requestAdvice) String() string {
	return fmt.Sprintf("Each pod requests %.0fm of CPU, and uses up to %.0fm nine tenths of the time. A request of %.0fm would put that use at the autoscaler's target.",
		1000*a.Request, 1000*a.Use, 1000*a.Suggested)
}

// adviseRequest compares the workload's CPURequest with what each pod has used, given its total use in
// cores and its replicas. It reports false unless the two are far apart.
//
// An HPA holds the use at its target share of the request, so the use alone would always ask for a
// smaller request, which the HPA would answer with more pods. The suggestion is therefore the request
// of which the use is that share. It differs from the present one only where the HPA sits at a bound.
func adviseRequest(w *config.Workload, load, replicas series.Series) (requestAdvice, bool) {
	if w.CPURequest <= 0 || len(w.Signals) == 0 {
		return requestAdvice{}, false
	}
	var uses []float64
	for i, total := range load.Values {
		if pods := replicas.At(load.Time(i)); pods >= 1 && !math.IsNaN(total) {
			uses = append(uses, total/pods)
		}
	}
	if time.Duration(len(uses))*load.Step < leastEvidence {
		return requestAdvice{}, false
	}
	slices.Sort(uses)
	aim := w.Signals[0].Capacity * cmp.Or(w.Autoscaler.Target, *cmp.Or(w.Utilization, new(schedule.DefaultUtilization)))
	a := requestAdvice{Request: w.CPURequest, Use: stat.Quantile(adviceQuantile, stat.Empirical, uses, nil)}
	a.Suggested = max(leastRequest, math.Ceil(200*a.Request*a.Use/aim-1e-6)/200) // in steps of 5m
	return a, a.Suggested*farOff < a.Request || a.Use > farOff*aim
}
