package service_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/ingest"
)

func shopWithForecast(forecast string) string {
	return strings.Replace(shop, "capacity: 100}", "capacity: 100, forecast: "+forecast+"}", 1)
}

func (r *rig) explanation(name string) string {
	return strings.Join(r.status(name).Decision.Explain(), "\n")
}

func TestAFileSetsTheFloorUntilItIsStaleBrokenOrWorse(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lstm.csv")
	r := started(t, clock(1, 0), shopWithForecast(fmt.Sprintf("{file: %q}", path)))
	issue := func(load float64) { // each run of the model replaces the file
		text := []byte("issued_at,timestamp,p50,p98\n")
		for ahead := time.Duration(0); ahead < 20*time.Minute; ahead += 5 * time.Minute {
			text = fmt.Appendf(text, "%d,%d,%v,%[3]v\n", r.Now().Unix(), r.Now().Add(ahead).Unix(), load)
		}
		require.NoError(t, os.WriteFile(path+".new", text, 0o600))
		require.NoError(t, os.Rename(path+".new", path))
	}
	assert.Equal(t, baseline, r.status("shop").Floor)
	assert.Contains(t, r.problems("shop"), "no such file")

	issue(1400)
	r.cycle()
	assert.Equal(t, 20, r.status("shop").Floor)
	assert.Contains(t, r.explanation("shop"), "the forecast comes from the file "+path)
	assert.Empty(t, r.status("shop").Problems)

	r.pass(20 * time.Minute)
	assert.Equal(t, baseline, r.status("shop").Decision.Wanted)
	assert.Contains(t, r.problems("shop"), "own model has taken over from the file "+path+", which is stale")

	require.NoError(t, os.WriteFile(path, []byte("issued_at,timestamp,p50,p98\n1772413200,1772413200,9,8\n"), 0o600))
	r.cycle()
	assert.Contains(t, r.problems("shop"), "line 2: the quantiles cross")

	for range 6 {
		issue(1400)
		r.pass(5 * time.Minute)
	}
	assert.Equal(t, baseline, r.status("shop").Decision.Wanted)
	assert.Contains(t, r.explanation("shop"), "which has lately done worse")
}

func TestAQueryForeseesWhatHistoryCannot(t *testing.T) {
	const ahead = 20 * time.Minute
	sale := clock(2, 0)
	r := newRig(t, clock(1, 45))
	r.source.set("lstm", loadOf(func(at time.Time) float64 {
		if at = at.Add(5*time.Minute + ahead); !at.Before(sale) {
			return 2000
		}
		return daily(at)
	}))
	r.start(shopWithForecast("{query: lstm, ahead: 20m}"))
	r.cycle()
	assert.Equal(t, baseline, r.status("shop").Floor)
	r.pass(10 * time.Minute)
	assert.Equal(t, 29, r.status("shop").Floor)
	assert.Contains(t, r.explanation("shop"), "comes from the forecast's query")

	r.source.set("lstm", failing(ingest.ErrEmpty))
	r.pass(40 * time.Minute)
	assert.Equal(t, baseline, r.status("shop").Decision.Wanted)
	assert.Contains(t, r.problems("shop"), "own model has taken over from the forecast's query")
}
