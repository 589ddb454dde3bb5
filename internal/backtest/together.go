package backtest

import (
	"context"
	"runtime"
	"slices"

	"github.com/floorcast/floorcast/evaluate"
	"github.com/floorcast/floorcast/internal/history"
	"github.com/floorcast/floorcast/internal/ordered"
)

// sharers returns the workloads that draw on a shared ceiling.
func sharers(workloads []history.Workload) []history.Workload {
	return slices.DeleteFunc(slices.Clone(workloads), func(w history.Workload) bool {
		return w.Config == nil || len(new(w.Config.Contract()).Shared()) == 0
	})
}

// shareOut replays workloads together, and returns their shares by name. One that cannot be replayed is
// left out, and fails again in its own backtest. One with nobody to share with gets none.
func shareOut(ctx context.Context, workloads []history.Workload, o Options, progress *fleetProgress) (map[string]*evaluate.Shares, error) {
	var names []string
	var members []*evaluate.Member
	err := ordered.Each(ctx, workloads, runtime.GOMAXPROCS(0), func(ctx context.Context, source history.Workload) (*evaluate.Member, error) {
		own := o.Options
		own.Progress = progress.ofOne()
		defer own.Progress(1)
		source.Replicas = nil
		w, err := Load(ctx, source, o)
		if err != nil {
			return nil, err
		}
		return evaluate.NewMember(ctx, w.Workload, own)
	}, func(w history.Workload, m *evaluate.Member, err error) error {
		if err == nil {
			names, members = append(names, w.Name), append(members, m)
		}
		return nil
	})
	if err != nil || len(members) < 2 {
		return nil, err
	}
	shares, err := evaluate.ShareOut(ctx, members)
	byName := make(map[string]*evaluate.Shares, len(shares))
	for i, s := range shares {
		byName[names[i]] = s
	}
	return byName, err
}
