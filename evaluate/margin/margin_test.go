package margin

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/floorcast/floorcast/schedule"
)

// The objective allows so many minutes in a block.
const (
	objective schedule.Objective = 0.995
	allowed   float64            = 1.2
)

// block is short for so many minutes at rung 0, and half as long at each next, which costs 5% more.
func block(short float64) Block {
	b := Block{Minutes: BlockSpan.Minutes()}
	for r := range Rungs {
		b.Short[r], b.Paid[r] = short/math.Exp2(float64(r)), 1000*math.Pow(1.05, float64(r))
	}
	return b
}

// usual is a history that spends the budget at rung 4.
func usual(change func(*Block)) []Block {
	b := block(16 * allowed)
	change(&b)
	return slices.Repeat([]Block{b}, Blocks)
}

func unchanged(*Block) {}

// near checks a margin to within a tenth of a rung.
func near(t *testing.T, want Rung, got schedule.Tuning) {
	t.Helper()
	assert.GreaterOrEqual(t, got.Margin, want.Margin())
	assert.LessOrEqual(t, got.Margin, (want + 0.11).Margin())
}

func TestTheLowestMarginThatKeepsTheObjectiveIsChosen(t *testing.T) {
	got := Choose(objective, usual(unchanged))
	near(t, 4, got)
	assert.Equal(t, Window, got.Replayed)
	assert.Empty(t, got.Obstacle)
	assert.InDelta(t, 72, got.Budget.Allowed, 1e-9)
	assert.InDelta(t, 1-got.Budget.Spent/Window.Minutes(), got.Kept, 1e-9)
	near(t, 3, Choose(0.99, usual(unchanged)))
	assert.InDelta(t, 0.9996, Choose(0.999, usual(unchanged)).Kept, 0.00005, "a thin budget is spent with more care")
}

func TestShortHistoryGivesTheDefault(t *testing.T) {
	for _, blocks := range [][]Block{nil, usual(unchanged)[:11], make([]Block, Blocks)} {
		assert.Equal(t, schedule.Tuning{Margin: schedule.DefaultMargin}, Choose(objective, blocks))
	}
}

func TestSafetyThatCostsNothingIsTaken(t *testing.T) {
	got := Choose(objective, usual(func(b *Block) { b.Paid[5], b.Paid[6] = b.Paid[4], b.Paid[4] }))
	assert.GreaterOrEqual(t, got.Margin, Rung(6).Margin())
}

func TestSafetyIsBoughtWhereItIsCheap(t *testing.T) {
	got := Choose(objective, usual(func(b *Block) { b.Paid[5] = 1.01 * b.Paid[4] }))
	assert.InDelta(t, Rung(5).Margin(), got.Margin, 0.01, "half of the budget, for 1% of the cost")
}

func TestOneFreakDayHardlyCountsButTwoDo(t *testing.T) {
	blocks := usual(unchanged)
	freak := slices.Repeat([]Block{block(240)}, blocksADay)
	copy(blocks[40:], freak)
	got := Choose(objective, blocks)
	assert.Less(t, got.Margin, Rung(4.3).Margin())
	assert.Negative(t, got.Budget.Left(), "it is spent all the same")
	assert.Empty(t, got.Obstacle)

	copy(blocks[20:], freak)
	assert.Greater(t, Choose(objective, blocks).Margin, Rung(5.5).Margin())
}

func TestShortageThatGoesOnIsMetAtOnceUnlessNoMarginHelps(t *testing.T) {
	blocks := usual(unchanged)
	blocks[Blocks-2], blocks[Blocks-1] = block(240), block(240)
	assert.Greater(t, Choose(objective, blocks).Margin, Rung(5.5).Margin())

	blocks = usual(unchanged)
	for r := range Rungs {
		blocks[Blocks-1].Short[r] += 50
	}
	assert.Less(t, Choose(objective, blocks).Margin, Rung(4.5).Margin())
}

func TestWhatCannotBeKeptIsNamedAndNotChased(t *testing.T) {
	capped := Choose(objective, usual(func(b *Block) { b.Capped = 12 }))
	near(t, 4, capped)
	assert.Equal(t, schedule.ObstacleCap, capped.Obstacle)
	assert.InDelta(t, 0.945, capped.Kept, 0.001)

	surging := Choose(objective, usual(func(b *Block) {
		for r := range Rungs {
			b.Short[r] += 2 * allowed
		}
	}))
	near(t, 5.35, surging)
	assert.Equal(t, schedule.ObstacleSurges, surging.Obstacle)
	assert.InDelta(t, 0.988, surging.Kept, 0.001)

	little := Choose(objective, usual(func(b *Block) { b.Capped = 0.25 }))
	assert.Empty(t, little.Obstacle)
	assert.GreaterOrEqual(t, little.Kept, float64(objective))
}

func TestRealShortageRaisesTheMarginOnlyBeyondWhatWasForetold(t *testing.T) {
	watched := func(seen float64) schedule.Tuning {
		return Choose(objective, usual(func(b *Block) { b.Real, b.Foretold, b.Counted, b.Compared = seen, 1, true, true }))
	}
	near(t, 4, watched(0))
	near(t, 4, watched(1.15))
	assert.InDelta(t, 60*1.15, watched(1.15).Budget.Spent, 1e-9)
	assert.Greater(t, watched(2.5).Margin, Rung(5).Margin())
	near(t, 6, watched(240))
}

func TestEveryStepIsBounded(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	var blocks []Block
	last, wildness := schedule.DefaultMargin, 10.0
	for range 1500 {
		if r.IntN(15) == 0 {
			wildness = math.Exp2(16*r.Float64() - 2)
		}
		blocks = append(blocks, block(wildness*r.ExpFloat64()))
		margin := Choose(objective, blocks[max(0, len(blocks)-Blocks):]).Margin
		step := math.Abs(math.Log((margin+ladderFoot)/(last+ladderFoot)) / math.Log(ladderRatio))
		if !assert.LessOrEqual(t, step, mostStep+0.02, "block %d", len(blocks)) {
			return
		}
		last = margin
	}
}
