package cluster

import (
	"log/slog"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/floorcast/floorcast/internal/boltfile"
	"github.com/floorcast/floorcast/internal/control"
	"github.com/floorcast/floorcast/internal/control/controltest"
)

var quiet = slog.New(slog.DiscardHandler)

func TestNewRefusesNamesThatKubernetesWould(t *testing.T) {
	config := &rest.Config{Host: "http://127.0.0.1:0"}
	_, err := New(config, Options{Instance: "floorcast"}, quiet)
	require.ErrorContains(t, err, `namespace ""`)
	_, err = New(config, Options{Namespace: "ops", Instance: "My_Fleet"}, quiet)
	require.ErrorContains(t, err, `instance "My_Fleet" cannot name a Lease`)

	a, err := New(config, Options{Namespace: "ops", Instance: "floorcast"}, quiet)
	require.NoError(t, err)
	b, err := New(config, Options{Namespace: "ops", Instance: "floorcast"}, quiet)
	require.NoError(t, err)
	assert.NotEqual(t, a.options.Identity, b.options.Identity)
}

// Replicas of different releases must agree on these.
func TestEntriesStayInTheirShards(t *testing.T) {
	for want, e := range map[string]control.Entry{ // the CRC-32 of "123456789" is 0xcbf43926
		"overrides": {Section: control.SectionOverrides, Name: "123456789"},
		"targets-6": {Section: control.SectionHeld, Name: "123456789"},
		"targets-0": {Section: control.SectionReleased},
		"floors-2":  {Section: control.SectionFloors, Name: "123456789"},
	} {
		assert.Equal(t, want, shardOf(e))
	}
}

func overridesAt(t *testing.T, name, version, text string) *v1.ConfigMap {
	t.Helper()
	s := shard{meta: metav1.ObjectMeta{Name: name, UID: "1", ResourceVersion: version}, entries: control.Edits{{Section: control.SectionOverrides, Name: "a"}: text}}
	cm, err := s.configMap("fc")
	require.NoError(t, err)
	return cm
}

func TestTheNewestVersionOfAConfigMapCounts(t *testing.T) {
	c := &configMapControl{cluster: &Cluster{options: Options{Instance: "fc"}}, shards: map[string]shard{}}
	replicas := func() (all []int) {
		for _, o := range controltest.Load(t, c).Overrides {
			all = append(all, o.Replicas)
		}
		return all
	}
	c.saw(overridesAt(t, "fc-overrides", "10", `{"replicas":10}`))
	c.saw(overridesAt(t, "fc-overrides", "9", `{"replicas":9}`))
	c.take(absent("fc-overrides", "8"))
	c.saw(overridesAt(t, "fc-overrides-backup", "11", `{"replicas":11}`))
	assert.Equal(t, []int{10}, replicas())

	c.saw(overridesAt(t, "fc-overrides", "12", `{"replicas":"many"}`))
	_, err := c.Load(t.Context())
	require.ErrorIs(t, err, boltfile.ErrDamaged)
	c.take(absent("fc-overrides", "13"))
	assert.Empty(t, replicas())
}
