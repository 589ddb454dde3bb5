package cluster

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"

	"github.com/floorcast/floorcast/internal/control"
	"github.com/floorcast/floorcast/internal/control/controltest"
	"github.com/floorcast/floorcast/schedule/target"
)

// The first release wrote these for two webhooks under a pin for all: shop is capped at 10, and cart is released.
func TestTheFirstReleasesConfigMapsAreCarriedThroughARename(t *testing.T) {
	text, err := os.ReadFile("testdata/v1-configmaps.json")
	require.NoError(t, err)
	var list v1.ConfigMapList
	require.NoError(t, json.Unmarshal(text, &list))
	c := &configMapControl{cluster: &Cluster{options: Options{Instance: "floorcast"}}, shards: map[string]shard{}}
	for i := range list.Items {
		c.saw(&list.Items[i])
	}
	state := controltest.Load(t, c)
	assert.Equal(t, map[string]int{"shop": 10, "cart": 2}, state.Floors)

	hook := func(path string) target.Ref {
		return target.Ref{Webhook: &target.Webhook{URL: "http://127.0.0.1:18471/" + path}}
	}
	state = state.With(state.Carry(control.NewIndex([]control.Workload{
		{Name: "store", Ref: hook("shop"), Enforced: true}, {Name: "basket", Ref: hook("cart"), Enforced: true},
	})))
	var covered []string
	for _, o := range state.Overrides {
		covered = append(covered, string(o.Kind)+" "+o.Workload)
	}
	assert.ElementsMatch(t, []string{"pin ", "cap store"}, covered)
	assert.Contains(t, state.Released, "basket")
	assert.Len(t, state.Held, 2)
	assert.Equal(t, 10, state.Held[hook("shop").ID("store")].Ownership.Marks.Floor)
}
