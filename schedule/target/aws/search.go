package aws

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/target"
)

// A regionSearch looks for marks in one Region.
type regionSearch struct {
	target.Search
	account  *Account
	instance string
	name     string       // such as eu-west-1
	spelling string       // the same, or empty for the default Region
	known    []target.Ref // the known targets that lie in it
}

// Search lists the groups and services that carry the instance's marks, in the default Region and
// in those of the known targets. It needs no permission beyond those for observing them.
func Search(ctx context.Context, instance string, known []target.Ref) target.Search {
	a := New(DefaultMaxAge) // of its own, or what it meets would join the describes of every cycle
	bySpelling := map[string][]target.Ref{"": nil}
	for _, ref := range known {
		if ref.InAWS() {
			bySpelling[ref.Region()] = append(bySpelling[ref.Region()], ref)
		}
	}
	var all target.Search
	regions := map[string]*regionSearch{}
	for _, spelling := range slices.Sorted(maps.Keys(bySpelling)) {
		name, err := a.enter(ctx, spelling)
		if err != nil {
			all.Gaps = append(all.Gaps, target.Gap{Place: strings.TrimSpace("AWS " + spelling), Err: err, OutOfReach: bySpelling[spelling] == nil})
			continue
		}
		if regions[name] == nil {
			regions[name] = &regionSearch{account: a, instance: instance, name: name, spelling: spelling}
		}
		regions[name].known = append(regions[name].known, bySpelling[spelling]...)
	}
	for _, name := range slices.Sorted(maps.Keys(regions)) {
		s := regions[name]
		s.report("asg", s.groups(ctx))
		s.report("ecs", s.services(ctx))
		all.Merge(s.Search)
	}
	return all
}

// enter returns the name of a Region, if there are credentials for it.
func (a *Account) enter(ctx context.Context, region string) (string, error) {
	a.mu.Lock()
	cfg, err := a.config(ctx, region)
	a.mu.Unlock()
	if err != nil {
		return "", err
	}
	if _, err := cfg.Credentials.Retrieve(ctx); err != nil {
		return "", fmt.Errorf("no AWS credentials: %w", err)
	}
	return cfg.Region, nil
}

func (s *regionSearch) report(kind string, err error) {
	if err != nil {
		inUse := slices.ContainsFunc(s.known, func(r target.Ref) bool { return r.Kind() == kind })
		s.Gaps = append(s.Gaps, target.Gap{Place: kind + " targets in " + s.name, Err: err, OutOfReach: !inUse && errors.Is(err, ErrDenied)})
	}
}

// spell returns the known target that is the same as ref, or else ref.
func (s *regionSearch) spell(ref target.Ref) (_ target.Ref, known bool) {
	for _, k := range s.known {
		if k.WithoutRegion().ID("") == ref.WithoutRegion().ID("") {
			return k, true
		}
	}
	return ref, false
}

func (s *regionSearch) groups(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 2*callTimeout)
	defer cancel()
	found, err := s.account.groupsIn(s.spelling).describe(ctx, &autoscaling.DescribeAutoScalingGroupsInput{
		Filters: []types.Filter{{Name: sdk.String("tag-key"), Values: []string{target.MarksKey}}},
	})
	for name, g := range found {
		ref, _ := s.spell(target.Ref{ASG: &target.Group{Name: name, Region: s.spelling, Unit: g.unit}})
		s.Add(s.instance, ref, g.tags[target.MarksKey])
	}
	return err
}

func (s *regionSearch) services(ctx context.Context) error {
	all, err := s.account.allServices(ctx, s.spelling)
	denied := 0
	for _, svc := range all {
		ref, known := s.spell(target.Ref{ECS: &svc.ref})
		switch state, err := svc.state(ctx, false); {
		case errors.Is(err, schedule.ErrTargetMissing):
		case errors.Is(err, ErrDenied) && !known: // the policy in the docs names each service
			denied++
		case err != nil:
			return err
		case state.tags[target.MarksKey] != "":
			s.Add(s.instance, ref, state.tags[target.MarksKey])
		}
	}
	if denied > 0 {
		s.Gaps = append(s.Gaps, target.Gap{
			Place: fmt.Sprintf("%d of the %d ecs targets in %s", denied, len(all), s.name),
			Err:   fmt.Errorf("%w: allow ecs:DescribeServices in IAM", ErrDenied), OutOfReach: true,
		})
	}
	return err
}
