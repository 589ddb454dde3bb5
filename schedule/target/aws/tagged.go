package aws

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/target"
)

// Tagged is a group or a service, as it was when it was found.
type Tagged struct {
	Ref  target.Ref
	Tags map[string]string
	schedule.Observation
}

// FindTagged returns the groups and services of a Region that have all the tags. It needs no
// permission beyond those for observing them, and only those for one kind if it finds some of that.
func FindTagged(ctx context.Context, region string, tags map[string]string) ([]Tagged, error) {
	a := New(DefaultMaxAge) // of its own, or what it meets would join the describes of every cycle
	groups, noGroups := a.taggedGroups(ctx, region, tags)
	services, noServices := a.scaledServices(ctx, region)
	found := slices.DeleteFunc(append(groups, services...), func(t Tagged) bool {
		return slices.ContainsFunc(slices.Collect(maps.Keys(tags)), func(key string) bool {
			value, set := t.Tags[key]
			return !set || value != tags[key]
		})
	})
	if unread := cmp.Or(noGroups, noServices); len(found) > 0 && errors.Is(unread, ErrDenied) {
		return found, nil
	}
	return found, errors.Join(noGroups, noServices)
}

func (a *Account) taggedGroups(ctx context.Context, region string, tags map[string]string) (found []Tagged, err error) {
	gs, input := a.groupsIn(region), &autoscaling.DescribeAutoScalingGroupsInput{}
	for key, value := range tags {
		input.Filters = append(input.Filters, types.Filter{Name: sdk.String("tag:" + key), Values: []string{value}})
	}
	states, err := gs.describe(ctx, input)
	if err != nil {
		return nil, err
	}
	for name, s := range states {
		t := Tagged{Ref: target.Ref{ASG: &target.Group{Name: name, Region: region, Unit: s.unit}}, Tags: s.tags, Observation: s.Observation}
		if err := applyRules(ctx, gs.rules, name, &t.Observation, s.clusterAutoscaler); err != nil {
			return nil, err
		}
		found = append(found, t)
	}
	return found, nil
}

func (a *Account) scaledServices(ctx context.Context, region string) (found []Tagged, err error) {
	all, err := a.allServices(ctx, region)
	if err != nil {
		return nil, err
	}
	for _, svc := range all {
		o, err := svc.read(ctx, false)
		state, unread := svc.state(ctx, false)
		switch {
		case errors.Is(err, schedule.ErrTargetMissing), errors.Is(unread, ErrDenied): // the policy in the docs names each service
		case err != nil || unread != nil:
			return nil, errors.Join(err, unread)
		default:
			found = append(found, Tagged{Ref: target.Ref{ECS: &svc.ref}, Tags: state.tags, Observation: o})
		}
	}
	return found, nil
}

// allServices returns every service that Application Auto Scaling knows, since ECS cannot list by tag.
func (a *Account) allServices(ctx context.Context, region string) ([]*service, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*callTimeout)
	defer cancel()
	scalables, err := a.servicesIn(region).describeScalables(ctx, nil)
	var all []*service
	for _, id := range slices.Sorted(maps.Keys(scalables)) {
		cluster, name, _ := strings.Cut(strings.TrimPrefix(id, "service/"), "/")
		all = append(all, a.service(target.Service{Cluster: cluster, Service: name, Region: region}))
	}
	return all, err
}
