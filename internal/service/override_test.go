package service_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/internal/service"
	"github.com/floorcast/floorcast/schedule"
)

func TestAnOverrideCoversWhatItSelectsFromItsStart(t *testing.T) {
	gold := func(name string) string { return strings.ReplaceAll(shop, "shop", name) + "    labels: {tier: gold}\n" }
	r := started(t, clock(2, 0), shop+gold("bank"))
	minimums := func() []int {
		return []int{r.targets.hpa("shop").get().min, r.targets.hpa("bank").get().min, r.targets.hpa("late").get().min}
	}
	pin := schedule.Override{
		Match: &schedule.Selector{Namespaces: []string{"te*"}, Labels: map[string]string{"tier": "gold"}},
		Kind:  schedule.Pin, Replicas: 20, Reason: "sale", Starts: clock(2, 30), Expires: clock(3, 0),
	}
	_, err := r.AddOverride(t.Context(), pin)
	require.NoError(t, err)
	_, err = r.AddOverride(t.Context(), schedule.Override{Kind: schedule.Pause, Reason: "upgrade", Starts: clock(6, 0), Expires: clock(7, 0)})
	require.NoError(t, err)
	assert.Len(t, r.Overrides("bank"), 2)
	assert.Len(t, r.Overrides("shop"), 1)

	require.NoError(t, r.reload(shop+gold("bank")+gold("late")))
	r.restart()
	r.pass(25 * time.Minute)
	assert.Equal(t, []int{baseline, baseline, baseline}, minimums())
	r.pass(5 * time.Minute)
	assert.Equal(t, []int{baseline, 20, 20}, minimums(), "a pause that is yet to start stops no write")
	r.pass(2 * time.Hour)
	assert.Equal(t, []int{baseline, baseline, baseline}, minimums())

	pin.Starts, pin.Expires = clock(9, 0), clock(9, 0)
	_, err = r.AddOverride(t.Context(), pin)
	assert.ErrorContains(t, err, "not after the start")
	pin.Starts = time.Time{}
	for match, want := range map[*schedule.Selector]error{
		{}: service.ErrInvalid, {Names: []string{"["}}: service.ErrInvalid, {Namespaces: []string{"tset"}}: service.ErrNotFound,
	} {
		pin.Match = match
		_, err = r.AddOverride(t.Context(), pin)
		assert.ErrorIs(t, err, want, match)
	}
}
