// Command trainpeak trains the network of forecast/peak on generated load, and writes its weights
// to the file that its argument names. It reads no real trace, so every score on one is of weights
// that have not seen it. A run takes about a minute of one core, and is the same each time.
package main

import (
	"encoding/binary"
	"fmt"
	"log"
	"os"
	"slices"
	"time"

	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/forecast/peak"
	"github.com/floorcast/floorcast/forecast/series"
)

const (
	workloads = 400
	heldOut   = 40 // of the workloads, to score the network on
	batches   = 30_000
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: trainpeak FILE")
	}
	all := make([][]example, workloads)
	for seed := range all {
		var err error
		if all[seed], err = examples(uint64(seed)); err != nil {
			log.Fatal(err)
		}
	}
	network := train(all[heldOut:], batches)
	fmt.Printf("on held-out workloads, the loss of the bad case is %.3f of the forecast's own\n", score(network, all[:heldOut]))
	data, err := binary.Append(nil, binary.LittleEndian, network)
	if err == nil {
		err = os.WriteFile(os.Args[1], data, 0o644)
	}
	if err != nil {
		log.Fatal(err)
	}
}

// An example is one case, the peak that followed, and the forecast's own bad case, all scaled.
type example struct {
	inputs     []float32
	peak, high float32
}

// examples follows the last three days of a generated workload, which has 6 to 21 in all.
func examples(seed uint64) ([]example, error) {
	load := generate(seed, 6+int(seed%16))
	lead := max(2*load.Step, []time.Duration{10, 10, 10, 10, 6, 15, 30}[seed%7]*time.Minute)
	steps := int((lead + load.Step - 1) / load.Step)
	tracker, err := forecast.NewTracker(forecast.Options{Step: load.Step}, func(from, to time.Time) (series.Series, error) {
		return load.Slice(from, to), nil
	})
	if err != nil {
		return nil, err
	}
	var (
		all   []example
		model peak.Model
		past  *peak.Past
	)
	first := load.End().Add(-72 * time.Hour)
	for now := first; !now.Add(lead).After(load.End()); now = now.Add(load.Step) {
		if now.Sub(first)%(2*time.Hour) == 0 {
			past = peak.Recall(load, now, 2*time.Hour, lead, nil)
		}
		c := peak.Case{At: now, Recent: load.Slice(now.Add(-3*time.Hour), now)}
		if err := forecastCase(&c, tracker, steps); err != nil {
			return nil, err
		}
		if inputs, ok := model.Inputs(&c, past); ok {
			actual := slices.Max(load.Slice(now, now.Add(lead)).Values)
			all = append(all, example{slices.Clone(inputs), c.Scaled(actual, past), c.Scaled(c.Highest.High, past)})
		}
	}
	return all, nil
}

func forecastCase(c *peak.Case, tracker *forecast.Tracker, steps int) error {
	if err := tracker.Observe(c.Recent); err != nil {
		return err
	}
	var f forecast.Forecast
	r := forecast.Request{From: c.At, Steps: steps, Quantiles: []float64{0.5, peak.Quantile}}
	for _, band := range []*peak.Band{&c.Ordinary, &c.Highest} {
		r.Ordinary = band == &c.Ordinary
		if err := tracker.Forecast(&f, r); err != nil {
			return err
		}
		*band = peak.Band{Median: slices.Max(f.Values[0]), High: slices.Max(f.Values[1])}
	}
	c.First = peak.Band{Median: f.Values[0][0], High: f.Values[1][0]}
	return nil
}
