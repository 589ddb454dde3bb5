package plan

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"sort"
	"strconv"
	"strings"
)

// DefaultCommitShare is the price of a committed hour over the usual one, if none is given.
const DefaultCommitShare = 0.6

// weights are the chances that stand for the cases. By Swanson's rule, these keep about the mean and
// the spread of a distribution of which only the 10th, 50th and 90th percentiles are known.
var weights = [cases]float64{0.3, 0.4, 0.3}

// A CommitPrice is the price of a committed replica-hour, as money or as a share of the usual price.
// The zero value is [DefaultCommitShare].
type CommitPrice struct{ money, share float64 }

// ParseCommitPrice reads a price such as 0.024, or a share such as 60%.
func ParseCommitPrice(text string) (CommitPrice, error) {
	digits, isShare := strings.CutSuffix(strings.TrimSpace(text), "%")
	v, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
	switch {
	case err != nil || !(v > 0) || math.IsInf(v, 0):
		return CommitPrice{}, errors.New("give the price of a committed replica-hour, above 0, or its share of the usual price, such as 60%")
	case !isShare:
		return CommitPrice{money: v}, nil
	case v > 100:
		return CommitPrice{}, errors.New("that is above the usual price, so no commitment would pay; a discount of 40% is 60%")
	}
	return CommitPrice{share: v / 100}, nil
}

// Share returns p over the usual price, given that of each workload, which is 0 for none.
func (p CommitPrice) Share(prices []float64) (float64, error) {
	if p.money == 0 {
		return cmp.Or(p.share, DefaultCommitShare), nil
	}
	prices = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(prices))), func(v float64) bool { return v == 0 })
	switch {
	case len(prices) == 0:
		return 0, fmt.Errorf("%w: a commitment price of %g needs the usual price beside it; give that, or a share such as 60%%", ErrInvalid, p.money)
	case p.money > prices[0]:
		return 0, fmt.Errorf("%w: the commitment price of %g is above the usual price of %g, so no commitment would pay", ErrInvalid, p.money, prices[0])
	case len(prices) > 1:
		return 0, fmt.Errorf("%w: the workloads' prices run from %g to %g, so one commitment price cannot stand for them all; give a share such as 60%%",
			ErrInvalid, prices[0], prices[len(prices)-1])
	}
	return p.money / prices[0], nil
}

// A Commitment is what to pay for in every hour, used or not, in return for a discount. Where some
// workloads have a price it covers those, in replicas of their mean price. Where none has, savings
// are in replica-hours.
type Commitment struct {
	Replicas   int     `json:"replicas"`
	PriceShare float64 `json:"price_share"`
	HourlyCost float64 `json:"hourly_cost"` // at the discount; 0 without a price
	Used       float64 `json:"used"`        // the share of it that replicas fill
	Saving     float64 `json:"saving"`
	LowSaving  float64 `json:"low_saving"` // negative if the low case loses
	LowUnused  float64 `json:"low_unused"` // what is paid for nothing in the low case
}

// A bill is the replicas that could be committed to in each hour.
type bill []float64

// billOf weighs each replica by its price over the mean price, which is 0 for none.
func billOf(h hours, meanPrice float64) bill {
	b := make(bill, len(h))
	for i, u := range h {
		if b[i] = u.ReplicaHours; meanPrice > 0 {
			b[i] = u.Cost / meanPrice
		}
	}
	return b
}

func (h hours) meanPrice() float64 {
	u := h.sum()
	return u.Cost / cmp.Or(u.pricedHours, 1)
}

// covered returns the replica-hours that a commitment pays for.
func (b bill) covered(committed int) (sum float64) {
	for _, replicas := range b {
		sum += min(replicas, float64(committed))
	}
	return sum
}

// saving returns what a commitment saves, in replica-hours at the usual price.
func (b bill) saving(committed int, share float64) float64 {
	return b.covered(committed) - share*float64(committed*len(b))
}

// best returns the commitment up to most that saves most. Each further replica is used in fewer hours
// than the last, so that is the first one whose successor would not pay.
func best(most int, saving func(committed int) float64) int {
	return sort.Search(most, func(n int) bool { return saving(n+1) <= saving(n)+1e-6 })
}

// commit returns the commitment that saves most on average over the cases.
func (g *group) commit(share float64) Commitment {
	price := g.cases[Expected].meanPrice()
	var bills [cases]bill
	for c, h := range g.cases {
		bills[c] = billOf(h, price)
	}
	n := best(bills[Bad].most(), func(n int) (mean float64) {
		for c, b := range bills {
			mean += weights[c] * b.saving(n, share)
		}
		return mean
	})
	unit, paid := cmp.Or(price, 1), float64(n*len(bills[Low]))
	return Commitment{
		Replicas: n, PriceShare: share, HourlyCost: float64(n) * price * share, Used: bills[Expected].covered(n) / cmp.Or(paid, 1),
		Saving: unit * bills[Expected].saving(n, share), LowSaving: unit * bills[Low].saving(n, share),
		LowUnused: unit * share * (paid - bills[Low].covered(n)),
	}
}

func (b bill) most() int { return int(math.Ceil(slices.Max(b))) }

// check judges the plan g by the hours that really came.
func (g *group) check(actual hours, share float64) *Check {
	b := billOf(actual, g.cases[Expected].meanPrice())
	c := &Check{
		Workloads: g.workloads, Planned: g.figures(0, len(actual)), Actual: actual.sum(), Committed: g.commit(share).Replicas,
		Best: best(b.most(), func(n int) float64 { return b.saving(n, share) }),
	}
	if least := b.covered(b.most()) - b.saving(c.Best, share); least > 0 {
		c.Excess = (b.saving(c.Best, share) - b.saving(c.Committed, share)) / least
	}
	return c
}
