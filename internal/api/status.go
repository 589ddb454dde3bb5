package api

import (
	"context"
	"encoding/base64"
	"math"
	"sort"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/service"
	v1 "github.com/floorcast/floorcast/proto/floorcast/v1"
	"github.com/floorcast/floorcast/schedule"
)

func (c *calls) ListWorkloads(_ context.Context, r *v1.ListWorkloadsRequest) (*v1.ListWorkloadsResponse, error) {
	// The token is the last name of a page, so workloads that come and go shift no others.
	after, err := base64.RawURLEncoding.DecodeString(r.PageToken)
	if err != nil || r.PageSize < 0 {
		return nil, errPage
	}
	all := c.service.Statuses()
	page := all[sort.Search(len(all), func(i int) bool { return all[i].Name > string(after) }):]
	response := &v1.ListWorkloadsResponse{TotalSize: int32(len(all)), Warnings: c.warnings()}
	if size := int(r.PageSize); size > 0 && size < len(page) {
		page = page[:size]
		response.NextPageToken = base64.RawURLEncoding.EncodeToString([]byte(page[size-1].Name))
	}
	response.Workloads = each(page, workloadMessage)
	return response, nil
}

var errPage = invalidf(`"pageSize" cannot be negative, and "pageToken" must be the "nextPageToken" of an earlier reply`)

func (c *calls) warnings() []string {
	var warnings []string
	if c.service.Listing() {
		warnings = append(warnings, "history is still loading, so workloads from fleets or discovery may be missing")
	}
	if err := c.service.StoreError(); err != nil {
		warnings = append(warnings, "the store cannot be written: "+err.Error())
	}
	if !c.service.Leading() {
		warnings = append(warnings, "this replica does not lead: its floors are the leader's, but its reasons and its audit log are its own")
	}
	if text := c.service.Stranded(); text != "" {
		warnings = append(warnings, text)
	}
	return append(warnings, c.service.Refusals()...)
}

func (c *calls) GetWorkload(_ context.Context, r *v1.GetWorkloadRequest) (*v1.GetWorkloadResponse, error) {
	st, err := find(c.service, r.Workload)
	if err != nil {
		return nil, err
	}
	return &v1.GetWorkloadResponse{Workload: workloadMessage(st)}, nil
}

var (
	modes   = map[config.Mode]v1.Mode{config.Shadow: v1.Mode_MODE_SHADOW, config.Enforce: v1.Mode_MODE_ENFORCE}
	healths = map[service.Health]v1.Health{
		service.Healthy: v1.Health_HEALTH_OK, service.Starting: v1.Health_HEALTH_STARTING,
		service.Warning: v1.Health_HEALTH_WARNING, service.Failing: v1.Health_HEALTH_FAILING,
	}
)

func workloadMessage(st *service.Status) *v1.Workload {
	w := &v1.Workload{
		Name: st.Name, Mode: modes[st.Mode], Health: healths[st.Health()],
		Floor: countIf(st.Decided, st.Floor), Baseline: countIf(st.KnowsBaseline(), st.Baseline), Pulled: int32(st.Pulled),
		DecidedAt: stamp(st.Decision.At), Summary: summary(st), Target: targetMessage(st),
		Signals: each(st.Signals, signalMessage), Overrides: each(st.Overrides, overrideMessage),
		Problems: each(st.Problems, func(p service.Problem) *v1.Problem { return &v1.Problem{Kind: string(p.Kind), Text: p.Text} }),
		Notes:    st.Notes, Settled: st.Settled, Objective: objectiveMessage(&st.Decision),
	}
	if st.Config != nil {
		w.Owner = st.Config.Owner
	}
	return w
}

func objectiveMessage(d *schedule.Decision) *v1.Objective {
	if d.Objective == 0 {
		return nil
	}
	message := &v1.Objective{Share: float64(d.Objective), Margin: d.Margin}
	if t := d.Tuning; t.Tuned() {
		message.TunedThrough, message.Kept, message.Obstacle = stamp(t.Through), known(t.Kept), string(t.Obstacle)
		message.BudgetMinutes, message.SpentMinutes, message.BudgetLeft = known(t.Budget.Allowed), known(t.Budget.Spent), known(t.Budget.Left())
	}
	return message
}

func summary(st *service.Status) string {
	if st.Decided && st.Floor != st.Decision.Floor {
		return "the floor is the leader's, or the last one stored"
	}
	return st.Decision.Summary()
}

func targetMessage(st *service.Status) *v1.Target {
	if st.Target == "" {
		return nil
	}
	t := &st.TargetStatus
	message := &v1.Target{Name: st.Target, Standing: schedule.Unseen.String()}
	if len(st.Signals) > 0 || t.Standing != schedule.Unwritten { // there has been a step
		message.Standing, message.Minimum = t.Standing.String(), countIf(st.KnowsMinimum(), st.Minimum)
		message.Maximum, message.Ready, message.RaiseCommand = countIf(t.Bounded, t.Max), countIf(t.Counted, t.Ready), RaiseCommand(st)
	}
	return message
}

func signalMessage(s service.SignalStatus) *v1.Signal {
	return &v1.Signal{Name: s.Name, Load: known(s.Load), MeasuredAt: stamp(s.Measured), Expected: known(s.Expected), High: known(s.High)}
}

func each[T, M any](values []T, convert func(T) M) []M {
	messages := make([]M, len(values))
	for i, v := range values {
		messages[i] = convert(v)
	}
	return messages
}

func countIf(known bool, n int) *int32 {
	if !known {
		return nil
	}
	return new(int32(n))
}

func known(v float64) *float64 {
	if math.IsNaN(v) || math.IsInf(v, 0) {
		return nil
	}
	return &v
}

// stamp leaves out the zero time.
func stamp(t time.Time) *timestamppb.Timestamp {
	if t.IsZero() {
		return nil
	}
	return timestamppb.New(t)
}

// instant gives the zero time for an absent one.
func instant(t *timestamppb.Timestamp) time.Time {
	if t == nil {
		return time.Time{}
	}
	return t.AsTime()
}
