package config_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/internal/config"
)

const anchored = `sources: {main: {prometheus: {url: http://localhost:9090/?a=b}}}
workloads:
  - &base
    name: a
    owner: shop
    max: 9
    history: &weeks 21d
    signals: [{query: up, capacity: 80}]
  - &small {<<: *base, name: b, max: 4, owner: cart}
`

func TestAMergeGivesWhatTheMappingLeavesOut(t *testing.T) {
	c, err := parse(anchored + `  - name: c
    <<: *base
  - {<<: [*small, *base], name: d, owner: null}
retention: *weeks`)
	require.NoError(t, err)
	var got []string
	for _, w := range c.Workloads {
		got = append(got, fmt.Sprintf("%s %s %d %s", w.Name, w.Owner, w.Max, w.Signals[0].Query))
	}
	assert.Equal(t, []string{"a shop 9 up", "b cart 4 up", "c shop 9 up", "d  4 up"}, got)
	assert.Equal(t, 21*24*time.Hour, c.Retention)
	assert.NotSame(t, &c.Workloads[0].Signals[0], &c.Workloads[1].Signals[0])
}

func TestFaultsAroundMerges(t *testing.T) {
	for more, want := range map[string]string{
		"  - {<<: *base, name: c, name: d}":                     `:10: workloads[2]: the key "name" is also at line 10`,
		"  - {<<: *weeks}":                                      ":7: workloads[2]: << needs keys and values",
		"  - {<<: *bass}":                                       ":10: unknown anchor",
		"  - <<: *base\n    name: c\n    min: 10":               ":12: workloads[2].min: ",
		"  - <<: *base\n    name: c\n    nam: c":                ":12: workloads[2].nam: unknown key",
		"  - <<: *base\n    name: c\n    autoscaler: {kind: x}": `:12: workloads[2].autoscaler.kind: is "x"`,
		"  - {<<: *base, name: c, target: {hpa: {name: c}}}":    ":10: workloads[2].target.hpa: namespace is missing",
	} {
		_, err := parse(anchored + more)
		assert.ErrorContains(t, err, want, more)
	}
}

func TestAValueThatSticksToItsKeyIsNotShown(t *testing.T) {
	for _, source := range []string{"{token:hunter2}", "{headers: {X-Key:hunter2}}"} {
		_, err := parse("sources:\n  main:\n    prometheus: " + source)
		require.ErrorContains(t, err, "a colon needs a space")
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestSyntaxErrorsNameTheirOwnLine(t *testing.T) {
	for _, fault := range []string{"     max: 9", "\tmax: 9", "    owner: a: b", "    owner: 'open", "    target: {hpa: {name: a}"} {
		_, err := parse(base + fault + "\n    min: 1\n    spare: 1\n")
		assert.ErrorContains(t, err, "floorcast.yaml:9: ", fault)
	}
}

// The limits rest on this. Version 4.0.0 of the YAML library fails it: it holds all tokens of such a list.
func TestParsingCostsLittleMoreThanTheTree(t *testing.T) {
	const values = 100_000
	text := "[" + strings.Repeat("a,", values) + "]"
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := parse(text)
	runtime.ReadMemStats(&after)
	require.ErrorContains(t, err, "needs keys and values")
	assert.Less(t, (after.TotalAlloc-before.TotalAlloc)/values, uint64(400))
}

func TestLimits(t *testing.T) {
	var laughs, keys strings.Builder
	laughs.WriteString("a0: &a0 [x]\n")
	for i := range 3000 {
		fmt.Fprintf(&laughs, "a%d: &a%[1]d [*a%d, *a%[2]d, *a%[2]d]\n", i+1, i)
		fmt.Fprintf(&keys, "a%d: 1\n", i)
	}
	list := func(item string, n int) string { return "[" + strings.Repeat(item+",", n) + "]" }
	for name, c := range map[string]struct{ text, want string }{
		"nothing":         {"---\n# soon\n", "empty"},
		"brackets":        {strings.Repeat("[", 100_000), "max depth of 10000"},
		"dashes":          {strings.Repeat("- ", 100_000), "max depth of 10000"},
		"bytes":           {strings.Repeat("#", config.MaxBytes+1), "over the limit of 16 MiB"},
		"a flat list":     {list("a", 1_999_000), "punctuation marks"},
		"keys":            {keys.String(), "more than 2000 keys"},
		"nested aliases":  {laughs.String(), "aliases written out"},
		"an endless list": {"workloads: &a [*a]", "aliases written out"},
		"a long alias":    {"instance: &a " + strings.Repeat("x", 100_000) + "\nworkloads: " + list("{name: *a}", 2000), "aliases written out"},
		"workloads":       {"workloads: " + list("~", 30_001), "workloads: has 30001 entries, over the limit of 30000"},
		"an empty entry":  {"workloads:\n  -\n", ":2: workloads[0]: is empty"},
		"signals":         {"workloads: [signals: " + list("~", 2001) + "]", "workloads[0].signals: has 2001 entries"},
	} {
		_, err := parse(c.text)
		assert.ErrorContains(t, err, c.want, name)
	}
}
