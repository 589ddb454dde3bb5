package main

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/floorcast/floorcast/forecast/peak"
)

// Settings of AdamW. Decay and size were chosen on real traces, where larger networks did no better.
const (
	batchSize    = 128
	learningRate = 0.006 // at the start; it falls to 0 in a straight line
	weightDecay  = 0.1
	meanRate     = 0.1  // of the gradient's moving average
	squareRate   = 0.01 // of that of its square
)

// train minimizes the pinball loss of each quantile. Every workload weighs the same, whatever its step.
func train(workloads [][]example, batches int) *peak.Network {
	r := rand.New(rand.NewPCG(1, 1))
	workloads = slices.DeleteFunc(slices.Clone(workloads), func(w []example) bool { return len(w) == 0 })
	var network, gradient, mean, square peak.Network
	weights, gradients, means, squares := rows(&network), rows(&gradient), rows(&mean), rows(&square)
	for _, row := range weights[:peak.Hidden] {
		for i := range peak.Inputs {
			row[i] = float32(r.NormFloat64() / math.Sqrt(peak.Inputs))
		}
	}
	for batch := range batches {
		gradient = peak.Network{}
		for range batchSize {
			w := workloads[r.IntN(len(workloads))]
			addGradient(&gradient, &network, w[r.IntN(len(w))])
		}
		rate := float32(learningRate * min(float64(batch+1)/100, 1) * (1 - float64(batch)/float64(batches)))
		unbias := 1 - math.Pow(1-squareRate, float64(batch+1))
		for j, row := range weights {
			for i, g := range gradients[j] {
				means[j][i] += meanRate * (g - means[j][i])
				squares[j][i] += squareRate * (g*g - squares[j][i])
				row[i] -= rate * (means[j][i]/float32(math.Sqrt(float64(squares[j][i])/unbias)+1e-6) + weightDecay*row[i])
			}
		}
	}
	return &network
}

// rows returns the weights of each unit of n, those of the hidden layer first.
func rows(n *peak.Network) (rows [][]float32) {
	for j := range n.In {
		rows = append(rows, n.In[j][:])
	}
	for k := range n.Out {
		rows = append(rows, n.Out[k][:])
	}
	return rows
}

func addGradient(gradient, n *peak.Network, e example) {
	var hidden, back [peak.Hidden]float32
	for k, out := range n.Apply(e.inputs, &hidden) {
		q := peak.Quantiles[k]
		slope := 1 - q
		if e.peak > out {
			slope = -q
		}
		slope /= float32(math.Sqrt(float64(q * (1 - q)))) // or the far quantiles would hardly count
		addScaled(gradient.Out[k][:], slope, hidden[:])
		for j := range back {
			back[j] += slope * n.Out[k][j]
		}
	}
	for j, h := range hidden {
		if h > 0 {
			addScaled(gradient.In[j][:], back[j], e.inputs)
		}
	}
}

// addScaled adds slope × x to a row of weights, and slope to its bias.
func addScaled(row []float32, slope float32, x []float32) {
	for i, v := range x {
		row[i] += slope * v
	}
	row[len(x)] += slope
}

// score returns the pinball loss of the network's bad case, as a share of that of the forecast's own.
func score(n *peak.Network, workloads [][]example) float64 {
	loss := func(actual, bound float32) float64 {
		return float64(max(peak.Quantile*(actual-bound), (1-peak.Quantile)*(bound-actual)))
	}
	var hidden [peak.Hidden]float32
	var learned, own float64
	high := slices.Index(peak.Quantiles[:], peak.Quantile)
	for _, w := range workloads {
		for _, e := range w {
			learned += loss(e.peak, n.Apply(e.inputs, &hidden)[high]) / float64(len(w))
			own += loss(e.peak, e.high) / float64(len(w))
		}
	}
	return learned / own
}
