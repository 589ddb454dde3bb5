package api

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/floorcast/floorcast/internal/service"
	v1 "github.com/floorcast/floorcast/proto/floorcast/v1"
	"github.com/floorcast/floorcast/schedule"
)

// Limits of an override.
const (
	maxReasonLength = 500
	maxMatchLength  = 2000
	maxByLength     = 100
	maxOverrideDays = 90
)

var overrideKinds = map[v1.OverrideKind]schedule.OverrideKind{
	v1.OverrideKind_OVERRIDE_KIND_PIN: schedule.Pin, v1.OverrideKind_OVERRIDE_KIND_CAP: schedule.Cap,
	v1.OverrideKind_OVERRIDE_KIND_FREEZE: schedule.Freeze, v1.OverrideKind_OVERRIDE_KIND_PAUSE: schedule.Pause,
}

// CheckOverride returns a [service.ErrInvalid] if a person's override has a reason that is not one
// short line, or would outlast anyone's memory of it.
func CheckOverride(o schedule.Override, now time.Time) error {
	if o.Expires.After(now.AddDate(0, 0, maxOverrideDays)) {
		return invalidf("an override lasts at most %d days; put a longer one in the config, as an event or a min", maxOverrideDays)
	}
	if o.Match != nil {
		if err := checkLine("match", o.Match.String(), maxMatchLength); err != nil {
			return err
		}
	}
	return checkLine("reason", o.Reason, maxReasonLength)
}

func checkLine(field, text string, limit int) error {
	if !utf8.ValidString(text) || utf8.RuneCountInString(text) > limit || strings.ContainsFunc(text, unicode.IsControl) {
		return invalidf("%q must be one line of at most %d characters", field, limit)
	}
	return nil
}

func checkScope(workload string, all bool) error {
	if all == (workload != "") {
		return invalidf(`give either "workload" or "all": true`)
	}
	return nil
}

// author names who gave a command. The person is only the caller's word, so the credential is always there.
func author(ctx context.Context, person string) (string, error) {
	name := CallerFrom(ctx).Name
	if person != "" && person != name {
		name = fmt.Sprintf("%s via %s", person, name)
	}
	return name, checkLine("by", person, maxByLength)
}

func (c *calls) ListOverrides(_ context.Context, r *v1.ListOverridesRequest) (*v1.ListOverridesResponse, error) {
	if r.Workload != "" {
		if _, err := find(c.service, r.Workload); err != nil {
			return nil, err
		}
	}
	return &v1.ListOverridesResponse{Overrides: each(c.service.Overrides(r.Workload), overrideMessage)}, nil
}

func (c *calls) CreateOverride(ctx context.Context, r *v1.CreateOverrideRequest) (*v1.CreateOverrideResponse, error) {
	by, err := author(ctx, r.By)
	now := c.service.Now().Truncate(time.Second)
	o := schedule.Override{
		Workload: r.Workload, Kind: overrideKinds[r.Kind], Replicas: int(r.Replicas),
		Reason: strings.TrimSpace(r.Reason), By: by, Match: SelectorOf(r.Match), Starts: instant(r.StartsAt), Expires: instant(r.GetExpiresAt()),
	}
	if d := r.GetDuration(); d != nil && !o.Starts.IsZero() {
		o.Expires = o.Starts.Add(d.AsDuration())
	} else if d != nil {
		o.Expires = now.Add(d.AsDuration())
	}
	switch {
	case o.Kind == "":
		return nil, invalidf(`"kind" must be OVERRIDE_KIND_PIN, OVERRIDE_KIND_CAP, OVERRIDE_KIND_FREEZE or OVERRIDE_KIND_PAUSE`)
	case r.Expiry == nil:
		return nil, invalidf(`every override must end; give "duration", such as "3600s", or "expiresAt"`)
	case r.Match == nil && r.All == (r.Workload != ""), r.Match != nil && (r.All || r.Workload != ""):
		return nil, invalidf(`give either "workload" or "all": true, or else "match"`)
	}
	if err := cmp.Or(err, CheckOverride(o, now)); err != nil {
		return nil, err
	}
	if o, err = c.service.AddOverride(ctx, o); err != nil {
		return nil, err
	}
	return &v1.CreateOverrideResponse{Override: overrideMessage(o), Workloads: Workloads(c.service.Covered(o))}, nil
}

func (c *calls) DeleteOverride(ctx context.Context, r *v1.DeleteOverrideRequest) (*v1.DeleteOverrideResponse, error) {
	by, err := author(ctx, r.By)
	if err != nil {
		return nil, err
	}
	o, err := c.service.RemoveOverride(ctx, r.Id, by)
	if err != nil {
		return nil, err
	}
	return &v1.DeleteOverrideResponse{Override: overrideMessage(o), Workloads: Workloads(c.service.Covered(o))}, nil
}

// SelectorOf returns nil for nil.
func SelectorOf(m *v1.Selector) *schedule.Selector {
	if m == nil {
		return nil
	}
	return &schedule.Selector{Names: m.Names, Namespaces: m.Namespaces, Labels: m.Labels}
}

func (c *calls) Release(ctx context.Context, r *v1.ReleaseRequest) (*v1.ReleaseResponse, error) {
	by, err := author(ctx, r.By)
	if err := cmp.Or(err, checkScope(r.Workload, r.All)); err != nil {
		return nil, err
	}
	report, err := c.service.Release(ctx, service.Request{Workload: r.Workload, By: by, Now: r.Now, Repeat: r.Repeat})
	if err != nil {
		return nil, err
	}
	return &v1.ReleaseResponse{Workloads: Workloads(report.Statuses), Failures: report.Failures, Notes: report.Notes}, nil
}

func (c *calls) Resume(ctx context.Context, r *v1.ResumeRequest) (*v1.ResumeResponse, error) {
	by, err := author(ctx, r.By)
	if err := cmp.Or(err, checkScope(r.Workload, r.All)); err != nil {
		return nil, err
	}
	report, err := c.service.Resume(ctx, service.Request{Workload: r.Workload, By: by, Repeat: r.Repeat})
	if err != nil {
		return nil, err
	}
	return &v1.ResumeResponse{Workloads: Workloads(report.Statuses), Failures: report.Failures, Notes: report.Notes}, nil
}

// Workloads returns statuses as the API gives them.
func Workloads(statuses []*service.Status) []*v1.Workload { return each(statuses, workloadMessage) }

func overrideMessage(o schedule.Override) *v1.Override {
	message := &v1.Override{
		Id: o.ID, Workload: o.Workload, Replicas: int32(o.Replicas), Reason: o.Reason, By: o.By,
		CreatedAt: stamp(o.Created), StartsAt: stamp(o.Starts), ExpiresAt: stamp(o.Expires),
	}
	if m := o.Match; m != nil {
		message.Match = &v1.Selector{Names: m.Names, Namespaces: m.Namespaces, Labels: m.Labels}
	}
	for number, kind := range overrideKinds {
		if kind == o.Kind {
			message.Kind = number
		}
	}
	return message
}
