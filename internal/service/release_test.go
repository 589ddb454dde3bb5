package service_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/internal/service"
)

func TestAReleaseNamesAnAutoscalerThatReliesOnFloors(t *testing.T) {
	const retuned = "    autoscaler: {target: 0.9, before: {target: 0.5}}\n"
	for workloads, named := range map[string]bool{
		shop + retuned: true,
		shop + "    autoscaler: {target: 0.5, before: {target: 0.5}}\n": false,
		shop + "    autoscaler: {target: 0.9}\n":                        false,
		strings.Replace(shop, "enforce", "shadow", 1) + retuned:         false,
	} {
		r := started(t, clock(9, 0), workloads)
		report, err := r.Release(t.Context(), service.Request{Now: true})
		require.NoError(t, err)
		assert.Equal(t, named, strings.Contains(fmt.Sprint(report.Notes), "the autoscaler of shop keeps the higher target"), workloads)
	}
}

func TestANameWithoutItsNamespaceGetsTheWholeOne(t *testing.T) {
	r := started(t, clock(9, 0), strings.Replace(shop, "- name: shop", "- name: test/shop", 1))
	_, err := r.Release(t.Context(), service.Request{Workload: "shop"})
	require.ErrorIs(t, err, service.ErrNotFound)
	assert.ErrorContains(t, err, "give the whole name: test/shop")
}
