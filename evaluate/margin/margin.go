// Package margin chooses the margin that keeps an objective at least cost, from how each of a
// ladder of margins did on the last days. docs/objective.md gives the method and its scores.
package margin

import (
	"math"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/floorcast/floorcast/schedule"
)

const day = 24 * time.Hour

const (
	// Window is how much history a margin and a budget rest on.
	Window = 10 * day
	// BlockSpan is the time between two choices. Load that turns wild spends a week's budget in a few hours.
	BlockSpan = 4 * time.Hour
	// Blocks is how many a choice looks at: those of the window, and those of the choices that lead up to it.
	Blocks = windowBlocks + earlierChoices
	// Rungs is the number of margins that are tried.
	Rungs = 14

	blocksADay, windowBlocks = int(day / BlockSpan), int(Window / BlockSpan)
	// earlierChoices are enough to cross the ladder in steps of mostStep.
	earlierChoices = (Rungs - 1) / mostStep
)

// These were chosen on the last week of real traces, and checked on earlier weeks of them.
const (
	// leastMinutes of history are needed to depart from the default margin.
	leastMinutes = 2 * 24 * 60
	// A budget of under thinBudget minutes is that of a few incidents, and the next ten days may hold
	// worse ones than the last. The replay may spend less of it, in proportion.
	thinBudget = 40
	// While shortage goes on, the last burnBlocks by themselves must keep the objective, as far as a rise of
	// burnRungs can do that. Load that has turned wilder is thus met within hours.
	// Up to leastBurn minutes in a block are chance.
	burnBlocks, burnRungs, leastBurn = 4, 6, 2
	// The worst day counts as no worse than the next worst, or than freakDays of budget, or than leastFreak minutes.
	freakDays, leastFreak = 1.5, 10
	// Where even the top rung leaves shortage, up to chase times that is left. The last of it costs most.
	chase = 1.2
	// The margin that just fits the past overspends on the future, so one up to reserveRungs higher is
	// taken where that is cheap. To spare the whole budget is worth budgetWorth of the cost, and a rung
	// that spares none of it, rungWorth.
	reserveRungs, budgetWorth, rungWorth = 4, 0.03, 0.002
	// A choice moves at most this many rungs from the last.
	mostStep = 2
	// Real shortage counts once it is believedExcess times what the replay foretold, and up to mostExcess times.
	believedExcess, mostExcess = 1.25, 4
)

// A Rung is a place on the ladder of margins. It may lie between two that are tried.
type Rung float64

// The ladder's margins run from 0 to about 12, each a third more than the last once ladderFoot is added.
const ladderFoot, ladderRatio = 0.3, 1.33

// Margin returns the margin at r, to three decimals.
func (r Rung) Margin() float64 {
	return math.Round(1000*ladderFoot*(math.Pow(ladderRatio, float64(r))-1)) / 1000
}

// Default is the rung of [schedule.DefaultMargin].
var Default = Rung(math.Log(1+schedule.DefaultMargin/ladderFoot) / math.Log(ladderRatio))

// A Curve is one quantity at each rung.
type Curve [Rungs]float64

// At interpolates.
func (c *Curve) At(r Rung) float64 {
	i := min(int(r), Rungs-2)
	return c[i] + (c[i+1]-c[i])*(float64(r)-float64(i))
}

// A Block is the replay of one [BlockSpan]. All but Paid are in minutes.
type Block struct {
	Minutes float64 `json:"minutes"` // with samples and a forecast
	Capped  float64 `json:"capped"`  // short with demand above a cap, whatever the margin
	Short   Curve   `json:"short"`   // short otherwise
	Paid    Curve   `json:"paid"`    // replica-minutes

	// Real is the time that the real replicas were short, if they were Counted under enforced floors.
	// Foretold is the time that simulated ones are short under those floors, if they can be Compared.
	Real     float64 `json:"real,omitempty"`
	Foretold float64 `json:"foretold,omitempty"`
	Counted  bool    `json:"counted,omitempty"`
	Compared bool    `json:"compared,omitempty"`
}

// Choose returns the tuning for the time after the blocks, which follow one another. It leaves out
// the tuning's time and target.
//
// It keeps nothing from one choice to the next, so that a restart and a backtest agree with a service
// that has run for months. To move by bounded steps all the same, it goes over the last few choices again.
func Choose(objective schedule.Objective, blocks []Block) schedule.Tuning {
	return NewChooser(objective).After(blocks)
}

// A Chooser makes one choice after another, and works out what each window wants only once.
type Chooser struct {
	objective schedule.Objective
	wanted    map[int]Rung // by the end of the window
}

// NewChooser returns a chooser that has seen no block.
func NewChooser(objective schedule.Objective) *Chooser {
	return &Chooser{objective: objective, wanted: map[int]Rung{}}
}

// After is [Choose]. In every call, the blocks must be the first so many of the same row.
func (c *Chooser) After(blocks []Block) schedule.Tuning {
	var (
		rung Rung
		w    window
	)
	for back := earlierChoices; back >= 0; back-- {
		end := max(0, len(blocks)-back)
		if _, known := c.wanted[end]; !known || back == 0 {
			w = newWindow(c.objective, blocks[max(0, end-windowBlocks):end])
			c.wanted[end] = w.wanted()
		}
		if back == earlierChoices {
			rung = c.wanted[end]
		} else {
			rung = min(max(c.wanted[end], rung-mostStep), rung+mostStep)
		}
	}
	if w.minutes < leastMinutes {
		return schedule.Tuning{Margin: rung.Margin()}
	}
	t := schedule.Tuning{
		Margin: rung.Margin(), Replayed: time.Duration(w.minutes * float64(time.Minute)),
		Kept: w.kept(rung), Budget: w.budget(rung),
	}
	if best := w.kept(c.wanted[len(blocks)]); best < float64(c.objective) {
		if t.Kept, t.Obstacle = best, schedule.ObstacleSurges; !w.makesUpForCap() {
			t.Obstacle = schedule.ObstacleCap
		}
	}
	return t
}

// A window is the sum of the blocks that one choice rests on.
type window struct {
	blocks          []Block
	allowed         float64 // the share of minutes that may be short
	minutes, capped float64
	short, paid     Curve
}

func newWindow(objective schedule.Objective, blocks []Block) window {
	w := window{blocks: blocks, allowed: 1 - float64(objective)}
	for i := range blocks {
		w.minutes += blocks[i].Minutes
		floats.Add(w.paid[:], blocks[i].Paid[:])
	}
	excess := w.excess()
	for r := range w.short {
		w.short[r] = excess * w.typical(func(b *Block) float64 { return b.Short[r] })
	}
	w.capped = w.typical(func(b *Block) float64 { return b.Capped })
	return w
}

func (w *window) wanted() Rung {
	if w.minutes < leastMinutes {
		return Default
	}
	spendable := w.spendable()
	if w.makesUpForCap() {
		spendable -= w.capped
	}
	r := cheapest(&w.short, max(spendable, chase*w.short[Rungs-1]))
	return w.withReserve(w.stopBurning(r))
}

// stopBurning raises a rung that would be burning through the budget just now.
func (w *window) stopBurning(r Rung) Rung {
	higher := min(r+burnRungs, Rungs-1)
	if last := &w.blocks[len(w.blocks)-1]; last.Short.At(r)-last.Short.At(higher) <= max(leastBurn, w.allowed*last.Minutes) {
		return r
	}
	var short Curve
	var allowed float64
	for _, b := range w.blocks[max(0, len(w.blocks)-burnBlocks):] {
		floats.Add(short[:], b.Short[:])
		allowed += w.allowed * b.Minutes
	}
	return min(max(r, cheapest(&short, max(allowed+short.At(higher), short[Rungs-1]))), higher)
}

// withReserve raises a rung as far as the shortage that it spares is worth its cost. That is far
// where the autoscaler already runs more replicas than the floors ask for.
func (w *window) withReserve(least Rung) (best Rung) {
	const stride = 0.1
	lowest := math.Inf(1)
	for r := least; r <= min(least+reserveRungs, Rungs-1); r += stride {
		spent := w.short.At(r) / (w.allowed * w.minutes)
		if loss := math.Log1p(w.paid.At(r)) + budgetWorth*spent - rungWorth*float64(r); loss < lowest {
			best, lowest = r, loss
		}
	}
	return best
}

func (w *window) spendable() float64 {
	budget := w.allowed * w.minutes
	return budget * min(1, budget/thinBudget)
}

// makesUpForCap reports whether there is little enough time above a cap to be saved elsewhere.
// To try that with more would let a cap run the floors up.
func (w *window) makesUpForCap() bool { return w.capped <= w.spendable()/2 }

func (w *window) kept(r Rung) float64 { return max(0, 1-(w.short.At(r)+w.capped)/w.minutes) }

func (w *window) budget(r Rung) schedule.Budget {
	budget := schedule.Budget{Allowed: w.allowed * w.minutes}
	for i := range w.blocks {
		if b := &w.blocks[i]; b.Counted {
			budget.Spent, budget.Counted = budget.Spent+b.Real, budget.Counted+b.Minutes/w.minutes
		} else {
			budget.Spent += b.Short.At(r) + b.Capped
		}
	}
	return budget
}

func (w *window) freak() float64 { return max(leastFreak, freakDays*w.allowed*day.Minutes()) }

// typical sums a quantity over the blocks, but counts their worst day as no more than the worst of
// the rest, or than [window.freak] if that is more.
func (w *window) typical(of func(*Block) float64) (sum float64) {
	values := make([]float64, len(w.blocks), windowBlocks)
	for i := range w.blocks {
		values[i] = of(&w.blocks[i])
		sum += values[i]
	}
	if sum <= w.freak() {
		return sum
	}
	worst, at := worstDay(values)
	clear(values[at:min(at+blocksADay, len(values))])
	next, _ := worstDay(values)
	return sum - max(0, worst-max(next, w.freak()))
}

// worstDay returns the highest sum of a day's values, and where that day starts.
func worstDay(values []float64) (worst float64, at int) {
	var sum float64
	for i, v := range values {
		if sum += v; i >= blocksADay {
			sum -= values[i-blocksADay]
		}
		if sum > worst {
			worst, at = sum, max(0, i+1-blocksADay)
		}
	}
	return worst, at
}

// excess returns how many times more shortage there really is than the replay foretells, as when
// replicas take longer to start than the warm-up says. What is added to both keeps a few minutes from counting.
func (w *window) excess() float64 {
	seen := w.typical(func(b *Block) float64 {
		if !b.Compared {
			return 0
		}
		return max(0, b.Real-b.Capped)
	})
	foretold := w.typical(func(b *Block) float64 { return max(0, b.Foretold-b.Capped) })
	if ratio := (seen + w.freak()) / (foretold + w.freak()); ratio >= believedExcess {
		return min(ratio, mostExcess)
	}
	return 1
}

// cheapest returns the lowest rung that is short for no more than budget.
func cheapest(short *Curve, budget float64) Rung {
	if short[0] <= budget {
		return 0
	}
	r := 1
	for r < Rungs-1 && short[r] > budget {
		r++
	}
	return Rung(float64(r) - (budget-short[r])/(short[r-1]-short[r]))
}
