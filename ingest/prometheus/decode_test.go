package prometheus

import (
	"bytes"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/ingest"
)

const matrix = `{ "data": {"result": [
  {"values": [ [0, "1.5"], [60.000, "NaN"], [1.2e2, "+Inf"] ], "metric": {"app": "caf\u00e9"}},
  {"metric": {}, "values": [[120,"2e3"]]}
], "resultType": "matrix", "stats": {"n": [1]}}, "status": "success"}`

func onGrid(body []byte, steps int64) ([]ingest.Labelled, error) {
	grid := ingest.NewGrid(time.Unix(0, 0), time.Unix(60*steps, 0), time.Minute)
	if _, err := decode(iotest.OneByteReader(bytes.NewReader(body)), grid.Sink); err != nil {
		return nil, err
	}
	return grid.Series()
}

func TestDecodeTakesAnySpacingAndOrder(t *testing.T) {
	got, err := onGrid([]byte(matrix), 3)
	require.NoError(t, err)
	require.Len(t, got, 2)
	assert.Equal(t, map[string]string{"app": "café"}, got[0].Labels)
	assert.Equal(t, []float64{1.5, ingest.NotFinite, ingest.NotFinite}, got[0].Values)
	assert.Equal(t, []float64{2000}, got[1].Trim().Values)
}

func TestAReplyThatIsCutAnywhereFails(t *testing.T) {
	for n := range len(matrix) {
		_, err := onGrid([]byte(matrix[:n]), 3)
		require.ErrorIs(t, err, ingest.ErrBadReply, matrix[:n])
	}
}

func TestAReplyOfTooManySeriesIsRefused(t *testing.T) {
	var body bytes.Buffer
	writeFleet(&body, 1000, 0, 0)
	_, err := onGrid(body.Bytes(), 9000)
	assert.ErrorIs(t, err, ingest.ErrTooLarge)
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte(matrix))
	f.Add([]byte(`{"status":"success","data":{"resultType":"scalar","result":[0,"1"]},"warnings":["w"]}`))
	f.Add([]byte(`{"status":"success","data":{"resultType":"vector","result":[{"metric":null,"value":[0,"1"]}]}}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		got, _ := onGrid(body, 3)
		for _, s := range got {
			require.Len(t, s.Values, 3)
		}
	})
}
