package feed

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/forecast/series"
)

func TestHeldHistoryReadsAsTheStoreDoes(t *testing.T) {
	rising := load(func(at, _ time.Time) float64 { return 3000 + at.Sub(noon).Minutes() })
	r := newRig(t, map[string]load{"": rising.within(minute(-2000), minute(100))}).start(single)
	f := r.set.Feed(r.spec().ID)
	h := f.HistoryOf("")
	h.Holding(f.Snapshot().Member(""), func() {
		require.NotNil(t, h.held.Load())
		r.until(minute(10))
		for _, span := range []series.Range{
			{From: minute(-9000), To: minute(-100)}, {From: minute(-50).Add(time.Second), To: minute(-20).Add(time.Second)}, {From: minute(-50), To: minute(8)},
		} {
			want, err := f.History("", span.From, span.To)
			require.NoError(t, err)
			got, err := h.Read(span.From, span.To)
			require.NoError(t, err)
			assert.Equal(t, want, got)
		}
	})
	assert.Nil(t, h.held.Load())
}
