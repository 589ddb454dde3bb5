package contracts

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestABadEditKeepsTheLastGoodSettingsThroughARestart(t *testing.T) {
	for reason, edit := range map[string]string{invalidSettings: web + "min: 41", targetUnusable: "target: {hpa: {name: wbe}}"} {
		r := newRig(t, "discovery: {}")
		r.restart()
		r.apply("web", web+"min: 20")
		r.report(true)
		assert.Equal(t, metav1.ConditionTrue, r.status("web").condition(ready).Status)
		assert.Equal(t, "ok", r.status("web").Health)

		r.apply("web", edit)
		for range 2 {
			r.report(true)
			s := r.status("web")
			assert.Equal(t, []int{20, 3}, []int{*s.Floor, *s.Baseline})
			assert.Equal(t, "warning", s.Health)
			assert.Equal(t, metav1.ConditionFalse, s.condition(ready).Status)
			assert.Contains(t, s.condition(ready).Message, "The last good settings stay in force")
			assert.Equal(t, []string{reason}, r.events)
			r.restart()
		}
	}
}

func TestAStatusIsWrittenOnlyWhenItChanges(t *testing.T) {
	r := newRig(t, "discovery: {}")
	r.restart()
	r.apply("web", web+"objective: 99%")
	r.apply("api", api)
	r.apply("typo", web+"max: many")
	r.report(true)
	assert.Equal(t, 3, r.writes)
	assert.Regexp(t, "^99% (learning|kept)$", r.status("web").Objective)
	assert.Equal(t, []string{"failing", "refused"}, []string{r.status("api").Health, r.status("typo").Health})
	assert.ElementsMatch(t, []string{r.status("api").condition(ready).Reason, invalidSettings}, r.events)

	for range 5 {
		r.now = r.now.Add(time.Minute)
		r.report(true)
	}
	r.restart()
	r.report(false)
	r.report(true)
	assert.Equal(t, 3, r.writes)

	r.edit("web", func(b *body) { b.Status = status{} })
	r.report(false)
	assert.Equal(t, 4, r.writes, "one that is wiped comes back")
	assert.Len(t, r.events, 2)
}

func TestTheConfigComesBeforeAContract(t *testing.T) {
	r := newRig(t, `
discovery: {}
workloads: [{name: kept, step: 5m, history: 3d, max: 9, signals: [{source: main, query: web, capacity: 1}], target: {hpa: {namespace: shop, name: web}}}]`)
	r.restart()
	r.apply("web", web)
	r.report(true)
	assert.Contains(t, r.status("web").condition(ready).Message, "the platform's own config")
	assert.Nil(t, r.status("web").Floor)
}

func TestAContractThatASelectorHidesIsLeftToAnotherInstallation(t *testing.T) {
	r := newRig(t, "discovery: {selector: shard=a}")
	r.restart()
	r.apply("other", "target: {hpa: {name: hidden}}")
	r.report(true)
	assert.Zero(t, r.writes)
	assert.Empty(t, r.svc.Refusals())
}
