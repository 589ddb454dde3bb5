package api

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/floorcast/floorcast/evaluate"
	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/internal/backtest"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/service"
	v1 "github.com/floorcast/floorcast/proto/floorcast/v1"
)

// ErrBusy means that too many backtests are waiting.
var ErrBusy = errors.New("too many backtests are waiting; try again soon, or run `floorcast backtest` for a whole fleet")

const (
	maxBacktests     = 8 // one runs, and the others wait
	keptBacktests    = 8
	backtestLifetime = 15 * time.Minute
)

// Backtests runs a service's backtests one at a time, so that they cannot starve its cycle, and
// keeps the latest results for a while. It is safe for concurrent use.
type Backtests struct {
	service           *service.Service
	admitted, running *semaphore.Weighted

	mu   sync.Mutex
	kept []keptBacktest // oldest first
}

type backtestKey struct {
	workload *config.Workload // a reload makes a new one
	from, to time.Time
}

type keptBacktest struct {
	key    backtestKey
	at     time.Time
	result *evaluate.Result
}

// NewBacktests returns the backtests of a service.
func NewBacktests(svc *service.Service) *Backtests {
	return &Backtests{service: svc, admitted: semaphore.NewWeighted(maxBacktests), running: semaphore.NewWeighted(1)}
}

// Run backtests a workload over [from, to), where a zero time is the default. The result is
// shared, and must not be changed.
func (b *Backtests) Run(ctx context.Context, workload string, from, to time.Time) (*evaluate.Result, error) {
	source, err := b.service.History(workload)
	if err != nil {
		return nil, err
	}
	key := backtestKey{source.Config, from.UTC(), to.UTC()}
	if result := b.recall(key); result != nil {
		return result, nil
	}
	if !b.admitted.TryAcquire(1) {
		return nil, ErrBusy
	}
	defer b.admitted.Release(1)
	if err := b.running.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer b.running.Release(1)
	if result := b.recall(key); result != nil { // whoever was ahead asked for the same
		return result, nil
	}
	result, err := backtest.Run(ctx, source, backtest.Options{
		Options: evaluate.Options{From: from, To: to, Compare: []forecast.Model{forecast.SeasonalNaive}},
		Targets: b.service.Targets(), Input: "the service's stored history",
	})
	if err != nil {
		return nil, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.kept = append(slices.Delete(b.kept, 0, max(0, len(b.kept)+1-keptBacktests)), keptBacktest{key, b.service.Now(), result})
	return result, nil
}

func (b *Backtests) recall(key backtestKey) *evaluate.Result {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, k := range b.kept {
		if k.key == key && b.service.Now().Sub(k.at).Abs() < backtestLifetime {
			return k.result
		}
	}
	return nil
}

func (c *calls) Backtest(ctx context.Context, r *v1.BacktestRequest) (*v1.BacktestResponse, error) {
	if _, err := find(c.service, r.Workload); err != nil {
		return nil, err
	}
	result, err := c.backtests.Run(ctx, r.Workload, instant(r.From), instant(r.To))
	if err != nil {
		return nil, err
	}
	figures, err := json.Marshal(result)
	if err != nil {
		return nil, err
	}
	response := &v1.BacktestResponse{
		Workload: result.Name, From: stamp(result.From), To: stamp(result.To), Result: &structpb.Struct{},
		Finding: string(result.Verdict.Finding), Headline: result.Verdict.Headline, Reasons: result.Verdict.Grounds(),
	}
	return response, response.Result.UnmarshalJSON(figures)
}
