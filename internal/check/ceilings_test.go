package check_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/internal/check"
	"github.com/floorcast/floorcast/internal/config"
)

func TestCeilingsAreJudgedAcrossWorkloads(t *testing.T) {
	const shared, draw = "ceilings: [{name: db, limit: 500}]\n", "ceilings: [{name: db, per_replica: 20}]"
	for _, test := range []struct{ top, each, want string }{
		{shared, draw + ", max: 8", ""},
		{shared, draw + ", max: 25, autoscaler: {max: 8}", ""},
		{shared, draw + ", max: 25", "take 1,500 of a limit of 500, which no floor prevents: a (500 for 25 replicas), b"},
		{shared, draw, "no maximum is known for a, b, c"},
		{shared, draw + ", baseline: 9", "the baselines alone take 540"},
		{"", "ceilings: [{name: db, per_replica: 20, limit: 500}]", "a, b, c each have the whole limit of 500, which makes 1,500"},
	} {
		var text strings.Builder
		text.WriteString(test.top + "sources: {main: {prometheus: {url: 'http://127.0.0.1'}}}\nworkloads:\n")
		for _, name := range []string{"a", "b", "c"} {
			fmt.Fprintf(&text, "  - {name: %s, signals: [{query: load, capacity: 80}], %s}\n", name, test.each)
		}
		c, err := config.Parse("test.yaml", strings.NewReader(text.String()))
		require.NoError(t, err)
		report, err := check.Run(t.Context(), c, check.Options{Offline: true})
		require.NoError(t, err)
		if test.want == "" {
			require.Empty(t, report.Findings)
		} else {
			require.Contains(t, fmt.Sprint(report.Findings), test.want)
		}
	}
}
