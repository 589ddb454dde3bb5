package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestALittleTrainingBeatsTheForecastsOwnBadCase(t *testing.T) {
	var all [][]example
	for seed := range uint64(3) {
		some, err := examples(16 * seed) // these have the least history
		require.NoError(t, err)
		all = append(all, some)
	}
	assert.Less(t, score(train(all, 300), all), 0.95)
}
