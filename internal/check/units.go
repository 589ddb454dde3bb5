package check

import (
	"fmt"
	"math"
	"slices"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/schedule/demand"
)

const (
	// unitError is the factor between the load and the replicas past which a wrong unit is likelier than a busy day.
	unitError = 15
	// absurd is a typical need that, with nothing to compare it with, is likelier a wrong unit.
	absurd = 5000
	// severalReplicas is the count from which a load that hardly fills one is suspect.
	severalReplicas = 4
)

// units compares each signal's load with the replicas that run and with the cap. It returns false
// if they cannot be in the same unit.
func (x *inspection) units(loads []series.Series) bool {
	running, sound := 0.0, true
	if x.out.Running != nil {
		running = float64(*x.out.Running)
	}
	busiest, peakOfBusiest := -1, 0.0
	for i, s := range loads {
		if len(s.Values) == 0 {
			continue
		}
		signal, s := &x.contract.Signals[i], demand.WithoutOutliers(s)
		typical, peak := levels(s)
		_, now, _ := s.Last()
		typical, peak, now = signal.Fills(typical), signal.Fills(peak), signal.Fills(now)
		sound = x.fitsUnder(i, typical, now, running) && sound
		if peak > peakOfBusiest {
			busiest, peakOfBusiest = i, peak
		}
	}

	// Too low a load shows only where no signal accounts for replicas that an autoscaler asked for.
	if busiest >= 0 && running >= severalReplicas && running > float64(x.status.Floor) && peakOfBusiest*unitError < running {
		x.add(Warning, signalSubject(x.w.Signals[busiest]), "%.0f replicas run, yet the week's peak would fill only %.2g; %s",
			running, peakOfBusiest, x.unitFix(busiest, peakOfBusiest/running))
	}
	return sound
}

// fitsUnder reports a load that is far too high. Its arguments are in replicas.
func (x *inspection) fitsUnder(i int, typical, now, running float64) bool {
	subject, most := signalSubject(x.w.Signals[i]), float64(x.contract.Max)
	switch {
	case running > 0 && min(now, typical) > unitError*running:
		x.add(Problem, subject, "the load would fill %.0f replicas, but %.0f run; %s", now, running, x.unitFix(i, now/running))
	case most > 0 && typical > 3*most:
		x.add(Problem, subject, "the usual load would fill %.0f replicas, but max is %.0f; %s", typical, most, x.unitFix(i, 3*typical/most))
	case most == 0 && running == 0 && typical > absurd:
		x.add(Warning, subject, "the usual load would fill %.0f replicas; check that the query and capacity share a unit", typical)
	default:
		return true
	}
	return false
}

// unitFix names the likeliest cause of a load that is ratio times what the replicas suggest.
func (x *inspection) unitFix(i int, ratio float64) string {
	const general = "check that the query and capacity share a unit"
	near := func(factor float64) bool { return math.Abs(math.Log(ratio/factor)) < math.Log(4) }
	switch s := x.w.Signals[i]; {
	case s.Queue != nil:
		return "check per_message, and set `per` to the time over which the query counts, such as 1m"
	case near(60) && s.Per == 0:
		return general + ": for a count a minute against a capacity a second, set `per: 1m` and `capacity_per: 1s`"
	case near(1.0/60) && s.Per == 0:
		return general + ": for a rate a second against a capacity a minute, set `per: 1s` and `capacity_per: 1m`"
	case near(1000):
		return fmt.Sprintf("%s: for millicores against cores, set `capacity: %g`", general, s.Capacity*1000)
	case near(1.0 / 1000):
		return fmt.Sprintf("%s: for cores against millicores, set `capacity: %g`", general, s.Capacity/1000)
	}
	return general
}

// levels returns the median and the 99th percentile of the last week of s, which ends with a sample.
func levels(s series.Series) (typical, peak float64) {
	values := slices.DeleteFunc(slices.Clone(s.Tail(week).Values), math.IsNaN)
	slices.Sort(values)
	return values[len(values)/2], values[len(values)*99/100]
}
