package api

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/internal/store"
	"github.com/floorcast/floorcast/internal/storeapi"
	storev1 "github.com/floorcast/floorcast/proto/floorcast/store/v1"
	"github.com/floorcast/floorcast/proto/floorcast/store/v1/storev1connect"
)

func TestBulkCallsAreServedOnlyOnTheSocket(t *testing.T) {
	f := start(t, threeWorkloads)
	stored, err := storeapi.Connect(f.dir)
	require.NoError(t, err)
	defer stored.Close()
	key, year := store.Key{Feed: "imported"}, series.Series{Start: noon.AddDate(-1, 0, 0), Step: time.Minute, Values: make([]float64, 365*1440)}
	require.NoError(t, stored.Import(key, year))
	load, err := stored.Read(key, year.Start, noon)
	require.NoError(t, err)
	assert.Len(t, load.Values, len(year.Values))

	_, err = storev1connect.NewStoreServiceClient(f.http, f.URL()).ListFeeds(t.Context(), &storev1.ListFeedsRequest{})
	require.Error(t, err)
}
