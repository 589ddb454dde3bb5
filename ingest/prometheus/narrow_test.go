package prometheus

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/ingest"
)

func TestNotBeforeAgreesWithTheOrderOfStrings(t *testing.T) {
	random, letters := rand.New(rand.NewPCG(1, 2)), []rune("ab-.\\\"]^\n\x00é世\U0010FFFF")
	word := func() string {
		var w strings.Builder
		for range random.IntN(4) {
			w.WriteRune(letters[random.IntN(len(letters))])
		}
		return w.String()
	}
	for range 200 {
		bound := word()
		pattern := regexp.MustCompile("^(?:" + notBefore(bound) + ")$") // as Prometheus anchors it
		for range 100 {
			name := word()
			require.Equal(t, name >= bound, pattern.MatchString(name), "%q against %q", name, bound)
		}
	}
}

func TestAQueryIsNarrowedOnlyIfEverySelectorIs(t *testing.T) {
	for query, selectors := range map[string]int{
		`sum by (app) (rate(requests_total{code!="500"}[2m]))`:                    1,
		`sum by (app) (rate(a[2m])) + 2 * sum without (pod) (b offset 1m)`:        2,
		`job:requests:rate5m # a recording rule`:                                  1,
		`sum by (app) (rate(cpu[2m]) * on (pod) group_left (app) pod_labels)`:     0,
		`sum by (app) (label_replace(rate(a[2m]), "app", "$1", "pod", "(.*)-."))`: 0,
		`topk(600, sum by (app) (a))`:                                             0,
		`sum by (app) (a) / scalar(sum(a))`:                                       0,
		`sum by (app) (`:                                                          0,
	} {
		narrowed, ok := new(Source).Narrow(query, "app", ingest.Names{From: "a", To: "b"})
		if assert.Equal(t, selectors > 0, ok, query) && ok {
			assert.Equal(t, selectors, strings.Count(narrowed, "app!~"), narrowed)
			assert.Equal(t, window(query), window(narrowed), "its samples would be stamped otherwise")
		}
	}
}
