package contracts

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/internal/config"
)

const (
	web = "target: {hpa: {name: web}}\n"
	api = "target: {hpa: {name: api}}\n"
)

func TestAContractLiesOverAnnotationsOverlaysAndWhatIsDerived(t *testing.T) {
	r := newRig(t, `
discovery: {}
overlays: [{match: {labels: {app: web, tier: gold}}, objective: 99.5%, warmup: 9m, mode: shadow}]`)
	r.annotated["web"] = config.Enforce
	r.apply("checkout", web+"warmup: 2m\nsignals: [{capacity: 80}]")
	r.edit("checkout", func(b *body) { b.Metadata.Labels = map[string]string{"tier": "gold"} })
	workloads, refusals := r.resolved()
	require.Empty(t, refusals)
	require.Len(t, workloads, 1)
	w := workloads["shop/checkout"]
	assert.Equal(t, "hpa shop/web", w.Target.String())
	assert.Equal(t, []config.Signal{{Name: "cpu", Question: config.Question{Source: "main", Query: "web"}, Capacity: 80}}, w.Signals)
	assert.Equal(t, 2*time.Minute, *w.Warmup)
	assert.Equal(t, config.Enforce, w.Mode)
	for key, want := range map[string]string{"warmup": config.TeamOrigin, "mode": "an annotation", "objective": "overlays[0]", "max": "discovery"} {
		assert.Equal(t, []string{want}, w.Origins()[key], key)
	}
}

func TestThePlatformsRules(t *testing.T) {
	const open = "queries_from: ['sh*']"
	for _, test := range []struct{ rules, spec, refusal string }{
		{"", "mode: enforce\nmax: 5000", ""},
		{"highest_max: 30", "max: 30", ""},
		{"highest_max: 30", "max: 31", "spec.max: is 31, but the platform allows at most 30"},
		{"highest_max: 30", "min: 31", "spec.min: is 31, above the max of 30"},
		{"highest_max: 30", "baseline: 31", "spec.baseline: is 31, above the max of 30"},
		{"enforce_in: [bank, 'sh*']", "mode: enforce", ""},
		{"enforce_in: [bank]", "mode: shadow", ""},
		{"enforce_in: [bank]", "mode: enforce", "spec.mode: namespace shop may not enforce"},
		{"enforce_in: []", "mode: enforce", "spec.mode: namespace shop may not enforce"},
		{"", "signals: [{query: up, capacity: 1}]", "spec.signals[0].query: the service runs no queries from namespace shop"},
		{"", "signals: [{name: cpu, query: up}]", "runs no queries"},
		{"", "signals: [{name: cpu, source: flux}]", "runs no queries"},
		{"", "signals: [{name: cpu, queue: {perMessage: 1s, maxWait: 1m, backlog: up}}]", "runs no queries"},
		{"", "signals: [{forecast: {query: up, ahead: 1h}}]", "spec.signals[0].forecast.query: the service runs no queries"},
		{open, "signals: [{forecast: {query: up, p98: up, ahead: 1h}}]", ""},
		{open, "signals: [{forecast: {source: flux, query: up, ahead: 1h}}]", "only a Prometheus"},
		{open, "signals: [{forecast: {file: f.csv}}]", "spec.signals[0].forecast.file: a contract has no such key"},
		{"", "guards: [{name: g, query: up}]", "spec.guards[0].query: the service runs no queries"},
		{"", "replicas: {query: up}", "spec.replicas.query: the service runs no queries"},
		{"queries_from: [bank]", "replicas: {query: up}", "runs no queries"},
		{open, "signals: [{query: up, capacity: 1}]\nguards: [{name: g, query: up}]\nreplicas: {query: up}", ""},
		{open, "signals: [{query: up, capacity: 1}, {capacity: 80}]", ""},
		{open, "signals: [{source: flux, query: up, capacity: 1}]", `goes to the source "flux", but a contract may ask only a Prometheus`},
		{open, "guards: [{name: g, source: flux, query: up}]", "only a Prometheus"},
		{open, "signals: [{source: 'http://127.0.0.1', query: up, capacity: 1}]", "is not under sources"},
		{"", "holidays: days.ics", "is a file that the config does not name"},
		{"", "step: 1s", "spec.history: is over 200000 samples"},
		{"", "daysOff: [soon]", "spec.daysOff: "},
	} {
		r := newRig(t, "discovery: {"+test.rules+"}")
		r.apply("web", web+test.spec)
		r.apply("api", api)
		workloads, refusals := r.resolved()
		assert.Contains(t, refusals, test.refusal, "%+v", test)
		assert.Equal(t, test.refusal == "", workloads["shop/web"] != nil, "%+v: %s", test, refusals)
		assert.NotNil(t, workloads["shop/api"], "%+v", test)
	}
}

func TestTheRulesBindAnnotationsToo(t *testing.T) {
	r := newRig(t, "discovery: {enforce_in: [bank], highest_max: 30}")
	r.annotated = map[string]config.Mode{"web": config.Enforce, "api": config.Shadow}
	workloads, refusals := r.resolved()
	assert.Contains(t, refusals, `"shop/web": mode: namespace shop may not enforce`)
	assert.Equal(t, 30, workloads["shop/api"].Max)
	assert.Equal(t, []string{"discovery.highest_max"}, workloads["shop/api"].Origins()["max"])

	r.apply("web", web)
	_, refusals = r.resolved()
	assert.Contains(t, refusals, "spec.mode: namespace shop may not enforce", "nor does a contract pass one on")
}

func TestATargetStaysWithItsContract(t *testing.T) {
	r := newRig(t, "discovery: {}")
	r.apply("older", api)
	r.apply("holder", web)
	r.apply("newer", web)
	_, refusals := r.resolved()
	assert.Contains(t, refusals, "ScalingContract shop/newer: spec.target: hpa shop/web is already the target of the contract holder")

	r.apply("older", web)
	workloads, _ := r.resolved()
	require.Len(t, workloads, 2)
	assert.Equal(t, "hpa shop/web", workloads["shop/holder"].Target.String())
	assert.Equal(t, "hpa shop/api", workloads["shop/older"].Target.String())
}

func TestARefusedContractLeavesAnnotationsAlone(t *testing.T) {
	r := newRig(t, "discovery: {}")
	r.annotated["web"] = config.Enforce
	r.apply("web", api)
	workloads, refusals := r.resolved()
	assert.Contains(t, refusals, "rename the contract")
	assert.Equal(t, "hpa shop/web", workloads["shop/web"].Target.String())

	r.apply("web", web+"timezone: Mars")
	workloads, refusals = r.resolved()
	assert.Contains(t, refusals, "spec.timezone")
	assert.Equal(t, config.Enforce, workloads["shop/web"].Mode)
}

func TestASpecInTheStatusIsHeldToTheRules(t *testing.T) {
	r := newRig(t, "discovery: {highest_max: 30}")
	r.apply("web", web+"max: 31")
	for _, planted := range []string{`{"target":{"hpa":{"name":"web"}},"max":99}`, `{"target":{"hpa":{"namespace":"bank","name":"web"}}}`, "{"} {
		r.contracts = nil
		r.edit("web", func(b *body) { b.Status.AcceptedSpec = planted })
		workloads, _ := r.resolved()
		assert.Empty(t, workloads, planted)
	}
}
