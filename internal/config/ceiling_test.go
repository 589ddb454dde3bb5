package config_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/schedule"
)

func parseCeilings(shared, overlay, own string) (*config.Config, error) {
	return config.Parse("f.yaml", strings.NewReader(`sources: {main: {prometheus: {url: "http://127.0.0.1"}}}
ceilings: [`+shared+`]
overlays: [{ceilings: [`+overlay+`]}]
workloads:
  - name: shop
    signals: [{query: load, capacity: 80}]
    ceilings: [`+own+`]
`))
}

func TestAWorkloadsOwnDrawOnACeilingWins(t *testing.T) {
	c, err := parseCeilings("{name: db, limit: 500}", "{name: db, per_replica: 5}", "{name: db, per_replica: 20, priority: 2}")
	require.NoError(t, err)
	require.Equal(t, []schedule.Ceiling{{Name: "db", PerReplica: 20, Limit: 500, Shared: true, Priority: 2}}, c.Workloads[0].Contract().Ceilings)
}

func TestBadCeilingsAreRefusedWithTheirLine(t *testing.T) {
	const db = "{name: db, limit: 500}"
	for _, test := range []struct{ shared, overlay, own, want string }{
		{db, "", "{name: bd, per_replica: 20}", `f.yaml:7.*"bd" is not under the top-level ceilings, which has \["db"\]`},
		{db, "{name: bd, per_replica: 20}", "", `f.yaml:3.*"bd" is not under`},
		{db, "", "{name: db, per_replica: 20, limit: 100}", `f.yaml:7.*leave the limit out`},
		{db, "", "{name: own, per_replica: 20, limit: 100, priority: 1}", `f.yaml:7.*only on a shared ceiling`},
		{db, "", "{name: db}", `f.yaml:7.*per_replica`},
		{db, "", "{name: db, per_replica: 900}", `f.yaml:7.*too little`},
		{db + ", " + db, "", "", `f.yaml:2.*also the name of an earlier ceiling`},
		{"{name: db}", "", "", `f.yaml:2.*above 0`},
	} {
		_, err := parseCeilings(test.shared, test.overlay, test.own)
		require.Error(t, err, test.want)
		require.Regexp(t, test.want, err.Error())
	}
}
