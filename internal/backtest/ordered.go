package backtest

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/floorcast/floorcast/internal/history"
)

// inOrder does the work of each workload on so many cores, and gives take the outcomes in the order of
// workloads. Only an error of take, or the end of ctx, stops the rest.
func inOrder[Result any](ctx context.Context, workloads []history.Workload, cores int,
	work func(context.Context, history.Workload) (Result, error), take func(name string, r Result, err error) error,
) error {
	group, ctx := errgroup.WithContext(ctx)
	// A slow workload lets only so many later ones finish and wait, which bounds the memory.
	ordered, running := make(chan chan func() error, 2*cores), make(chan struct{}, cores)
	group.Go(func() error {
		defer close(ordered)
		for _, w := range workloads {
			done := make(chan func() error, 1)
			select {
			case ordered <- done:
			case <-ctx.Done():
				return ctx.Err()
			}
			running <- struct{}{}
			group.Go(func() error {
				result, err := work(ctx, w)
				<-running
				done <- func() error { return take(w.Name, result, err) }
				return nil
			})
		}
		return nil
	})
	group.Go(func() error {
		for done := range ordered {
			next := <-done
			if err := ctx.Err(); err != nil {
				return err
			}
			if err := next(); err != nil {
				return err
			}
		}
		return nil
	})
	return group.Wait()
}
