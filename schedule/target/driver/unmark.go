package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"k8s.io/client-go/util/workqueue"

	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/target"
)

// Unmark takes the instance's marks off all that [Drivers.Search] finds, and leaves each minimum. A place
// that is out of reach is no failure.
func (d *Drivers) Unmark(ctx context.Context, instance string, known []target.Ref) error {
	search := d.Search(ctx, instance, known)
	errs := make([]error, len(search.Found))
	workqueue.ParallelizeUntil(ctx, 16, len(errs), func(i int) { errs[i] = d.unmark(ctx, search.Found[i]) })
	for _, gap := range search.Gaps {
		if !gap.OutOfReach {
			errs = append(errs, gap)
		}
	}
	return cmp.Or(ctx.Err(), errors.Join(errs...))
}

// unmark refuses while the minimum is still a floor, since the marks are the only record of the baseline.
func (d *Drivers) unmark(ctx context.Context, found target.Marked) error {
	t, err := d.Open(found.Ref, "")
	if err != nil {
		return err
	}
	o, err := t.Observe(ctx)
	if err != nil {
		return err
	}
	switch m := o.Marks; {
	case m != nil && m.Instance != found.Marks.Instance:
		return nil
	case m != nil && o.Min == m.Floor && m.Floor > m.Baseline:
		return fmt.Errorf("%s is at %d, above its baseline of %d", found.Ref, o.Min, m.Baseline)
	}
	return t.Apply(ctx, schedule.Write{Min: o.Min, From: o.Min, Version: o.Version, Cause: "floorcast is being uninstalled."})
}
