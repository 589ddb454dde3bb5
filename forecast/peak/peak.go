// Package peak forecasts the highest load over a lead. The highest of each step's quantiles
// understates that, and by how much depends on the kind of load. A small neural network corrects it
// from the last hours and from the same time on earlier days.
//
// Every input and output is a distance from the forecast's median, in units of the forecast's own
// spread, so one set of weights serves any load. internal/trainpeak makes them from generated load
// alone. The package does no I/O and reads no clock.
package peak

import (
	"math"
	"time"

	"github.com/viterin/vek/vek32"

	"github.com/floorcast/floorcast/forecast/series"
)

// Quantile is the bad case of every [Band].
const Quantile = 0.98

// The model is trained for steps and leads up to these.
const (
	LongestStep = 10 * time.Minute
	LongestLead = time.Hour
)

// A Band is a median and a bad case.
type Band struct{ Median, High float64 }

// A Case is what is known of one lead when it begins.
type Case struct {
	At       time.Time
	First    Band          // the forecast of the first step
	Highest  Band          // the highest of each step's forecast
	Ordinary Band          // the same for the forecast that is deaf to the last hours
	Recent   series.Series // the final samples of the last three hours
}

// A Model forecasts peaks. It keeps only buffers, and is not safe for concurrent use.
type Model struct {
	recent []float64
	inputs []float32
}

// Forecast returns the band of the peak. It returns c.Highest if the model has nothing to go by.
func (m *Model) Forecast(c *Case, past *Past) Band {
	inputs, ok := m.Inputs(c, past)
	if !ok {
		return c.Highest
	}
	var hidden [Hidden]float32
	out := trained().Apply(inputs, &hidden)
	load := func(z float32) float64 {
		return max(0, c.Highest.Median+c.spread(past)*math.Sinh(float64(min(max(z, -farthest), farthest)))/2)
	}
	median := load(out[0])
	return Band{median, max(median, load(out[highOutput]))}
}

const (
	// farthest bounds an output, to 10 spreads from the median.
	farthest = 3.7
	// leastSpread is the share of the mean load that is added to a spread, which may be next to nothing.
	leastSpread = 0.002
)

func (c *Case) spread(past *Past) float64 {
	return c.Highest.High - c.Highest.Median + leastSpread*past.Mean
}

// Scaled returns a peak on the scale of the network's outputs: linear near the median, and
// logarithmic far from it.
func (c *Case) Scaled(peak float64, past *Past) float32 {
	return float32(math.Asinh(2 * (peak - c.Highest.Median) / c.spread(past)))
}

// recentSpans are the times over which the newest load is summed up.
var recentSpans = [...]time.Duration{15 * time.Minute, time.Hour, 150 * time.Minute}

// Inputs returns what the network reads of a case, in memory that the next call reuses. There are
// none for load that is certain, without recent samples, or outside the time that past covers.
func (m *Model) Inputs(c *Case, past *Past) (inputs []float32, ok bool) {
	row := series.Series{Start: past.origin, Step: past.cell}.Index(c.At)
	if row < 0 || row >= len(past.rows) || !(c.Highest.High-c.Highest.Median > 1e-4*past.Mean) || past.Mean == 0 {
		return nil, false
	}
	m.recent = past.pool(m.recent, c.Recent, past.origin.Add(time.Duration(row)*past.cell), past.cells(recentSpans[2]))
	now, end := len(m.recent), len(m.recent)
	for end > 0 && math.IsNaN(m.recent[end-1]) {
		end--
	}
	if end < 3 {
		return nil, false
	}

	e := encoder{inputs: m.inputs[:0], median: c.Highest.Median, scale: 2 / c.spread(past)}
	e.inputs = append(e.inputs, float32(math.Log(float64(past.lead))/2-1))
	e.loads(c.First.Median, c.First.High, c.Ordinary.Median, c.Ordinary.High)
	level := series.Mean(part(m.recent, end-past.level, end))
	e.loads(m.recent[end-1], m.recent[end-2], m.recent[end-3], level)
	for _, span := range recentSpans {
		load := part(m.recent, end-max(3, past.cells(span)), end)
		usual, largest := changes(load, (past.lead+1)/2)
		e.loads(highest(load), series.Mean(load))
		e.distance(3 * usual)
		e.distance(largest)
	}
	for _, ago := range [...]time.Duration{time.Hour, 2 * time.Hour} {
		then := now - past.cells(ago)
		e.loads(past.peakAt(m.recent, then), level+past.riseAt(m.recent, then))
	}
	before := &past.rows[row]
	for _, peak := range before.peaks {
		e.loads(float64(peak))
	}
	for _, rises := range [...][]float32{before.rises[:], before.hourly[:]} {
		for _, rise := range rises {
			e.loads(level + float64(rise))
		}
	}
	squash(e.inputs[1:])
	m.inputs = e.inputs
	return e.inputs, true
}

// changes returns the mean change from one cell to the next, and the largest rise over lag cells.
func changes(load []float64, lag int) (usual, largest float64) {
	var n float64
	for i := 1; i < len(load); i++ {
		if change := math.Abs(load[i] - load[i-1]); !math.IsNaN(change) {
			usual, n = usual+change, n+1
		}
		if rise := load[i] - load[max(0, i-lag)]; rise > largest {
			largest = rise
		}
	}
	return usual / n, largest
}

// An encoder scales inputs. One that is not known reads as the median.
type encoder struct {
	inputs        []float32
	median, scale float64
}

func (e *encoder) loads(loads ...float64) {
	for _, load := range loads {
		e.distance(load - e.median)
	}
}

func (e *encoder) distance(d float64) {
	if math.IsNaN(d) {
		d = 0
	}
	e.inputs = append(e.inputs, float32(d*e.scale))
}

// squash replaces each x by asinh(x) / 2, within ±3. It takes all the logarithms in one call, which is
// several times as fast as [math.Asinh].
func squash(inputs []float32) {
	const limit = 201.713 // sinh 6
	var buffer [Inputs]float32
	logs := buffer[:len(inputs)]
	for i, x := range inputs {
		size := min(math.Abs(float64(x)), limit)
		logs[i] = float32(size + math.Sqrt(size*size+1))
	}
	vek32.Log_Inplace(logs)
	for i, x := range inputs {
		inputs[i] = float32(math.Copysign(float64(logs[i]/2), float64(x)))
	}
}
