package check

import (
	"context"
	"errors"
	"time"

	"github.com/floorcast/floorcast/forecast/outside"
	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/feed"
)

func forecastSubject(s config.Signal) string { return "forecast of " + s.Name }

// gaugeSpan is how much of a forecast's query it takes to judge it.
func gaugeSpan(o config.Outside) time.Duration { return outside.JudgedSpan + time.Hour + o.Ahead }

// askGauges runs the queries from which signal i takes its forecasts.
func (k *checker) askGauges(ctx context.Context, w *config.Workload, i int, a *answers, findings *Findings) {
	o, subject := w.Outside(i), forecastSubject(w.Signals[i])
	for _, gauge := range o.Feeds() {
		if _, run := k.lint(gauge, subject, findings); !run {
			continue
		}
		if h := k.feeds.history(ctx, gauge, gaugeSpan(o)); h.err != nil {
			findings.add(Problem, subject, "%v", feed.GaugeFault(h.err))
		} else {
			a.gauges[gauge.ID] = h
		}
	}
}

var errReported = errors.New("its failure has been reported")

// outside returns where the forecasts of signal i come from. If they cannot be read, it says why and returns nil.
func (x *inspection) outside(i int, load series.Series) *outside.Source {
	o, subject := x.w.Outside(i), forecastSubject(x.w.Signals[i])
	source, notes, err := x.feeds.files.Outside(o, load, func(gauge config.Feed) (series.Series, error) {
		if h := x.answers.gauges[gauge.ID]; h != nil {
			return h.Gauge(o, 0)
		}
		return series.Series{}, errReported
	})
	if err != nil && !errors.Is(err, errReported) {
		x.add(x.severity(), subject, "%v", err)
	}
	for _, note := range notes {
		x.add(Warning, subject, "%s", note)
	}
	return source
}
