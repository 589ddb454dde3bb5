package driver

import (
	"context"
	"fmt"

	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/target"
)

// Unmark takes the marks off a target that a search has found, and leaves its minimum. It refuses
// while that is still a floor, since the marks are the only record of the baseline.
func (d *Drivers) Unmark(ctx context.Context, found target.Marked) error {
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
