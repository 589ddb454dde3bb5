// Package ordered does work on several cores, and hands over its outcomes in order.
package ordered

import (
	"context"

	"golang.org/x/sync/errgroup"
)

// Each does the work of each item on so many cores, and gives take the outcomes in the order of the items,
// one at a time. Only an error of take, or the end of ctx, stops the rest.
func Each[Item, Result any](ctx context.Context, items []Item, cores int,
	work func(context.Context, Item) (Result, error), take func(item Item, r Result, err error) error,
) error {
	type outcome struct {
		result Result
		err    error
	}
	ctx, stop := context.WithCancel(ctx)
	var workers errgroup.Group
	workers.SetLimit(cores)
	// A slow item lets only so many later ones finish and wait, which bounds the memory.
	started := make(chan chan outcome, 2*cores)
	go func() {
		defer close(started)
		for i := 0; i < len(items) && ctx.Err() == nil; i++ {
			done := make(chan outcome, 1)
			started <- done
			workers.Go(func() error {
				result, err := work(ctx, items[i])
				done <- outcome{result, err}
				return nil
			})
		}
	}()
	defer stop()
	var err error
	next := 0
	for done := range started { // to its end, so that no work outlives the call
		if o := <-done; err == nil && ctx.Err() == nil {
			if err = take(items[next], o.result, o.err); err != nil {
				stop()
			}
		}
		next++
	}
	if err != nil {
		return err
	}
	return ctx.Err()
}
