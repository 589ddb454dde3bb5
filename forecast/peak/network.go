package peak

import (
	_ "embed"
	"encoding/binary"
	"sync"

	"github.com/viterin/vek/vek32"
)

// The size of the network.
const (
	Inputs  = 41
	Hidden  = 32
	Outputs = len(Quantiles)
)

// Quantiles are those of the peak that the network gives. A forecast uses the median and
// [Quantile]; the others are there because learning them too makes those two better.
var Quantiles = [...]float32{0.5, 0.8, 0.9, 0.95, Quantile, 0.995}

const highOutput = 4

// A Network has one hidden layer of rectified linear units. The last weight of each row is its bias.
type Network struct {
	In  [Hidden][Inputs + 1]float32
	Out [Outputs][Hidden + 1]float32
}

// Apply returns the quantiles of the peak, on the scale of [Case.Scaled]. It leaves the hidden layer in hidden.
func (n *Network) Apply(inputs []float32, hidden *[Hidden]float32) (out [Outputs]float32) {
	for j := range hidden {
		hidden[j] = max(0, affine(n.In[j][:], inputs))
	}
	for k := range out {
		out[k] = affine(n.Out[k][:], hidden[:])
	}
	return out
}

func affine(weights, x []float32) float32 {
	return weights[len(x)] + vek32.Dot(weights[:len(x)], x)
}

// weights is a Network in little-endian order.
//
//go:generate go run ../../internal/trainpeak weights.bin
//go:embed weights.bin
var weights []byte

var trained = sync.OnceValue(func() *Network {
	var n Network
	if read, err := binary.Decode(weights, binary.LittleEndian, &n); err != nil || read != len(weights) {
		panic("peak: weights.bin does not fit the network; run go generate")
	}
	return &n
})
