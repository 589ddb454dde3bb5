package file_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/ingest/file"
)

func TestForecastsReadAlikeHoweverTheyWereSaved(t *testing.T) {
	const want = "series,issued_at,timestamp,p50,p99.9\n" +
		"w,2026-03-14T15:00:00Z,2026-03-14T15:00:00Z,0,1200\nw,2026-03-14T15:00:00Z,2026-03-14T15:05:00Z,100.5,120\n"
	for name, text := range map[string]string{
		"as written": want,
		"by pandas":  ",timestamp,p99.9,p50,issued_at\n0,2026-03-14 15:05:00,120,100.5,1773500400\n1,2026-03-14 15:00:00,1200,-3.5,1773500400\n2,2026-03-14 15:10:00,,,1773500400\n",
		"by a German spreadsheet": "\ufeffPrognose\r\n\r\nIssued At;Timestamp (UTC+1);P50;P99,9\r\n" +
			"14.03.2026 16:00;14.03.2026 16:00;0;1.200\r\n14.03.2026 16:00;14.03.2026 16:05;100,5;120\r\n;;;\r\nEnde\r\n",
		"by two runs": "issued_at,timestamp,p50,p99.9\n1773500400,1773500400,0,1200\nissued_at,timestamp,p50,p99.9\n1773500400,1773500700,100.5,120\n",
	} {
		t.Run(name, func(t *testing.T) {
			got, err := file.ReadForecasts(strings.NewReader(text), file.Options{})
			require.NoError(t, err)
			var out strings.Builder
			for _, table := range got.Series {
				require.NoError(t, file.WriteForecasts(&out, "w", table, true))
				assert.True(t, slices.Contains(table.Quantiles(), 0.999))
			}
			assert.Equal(t, want, out.String())
		})
	}
}

func TestBadForecastsAreRefusedWithTheLineAndTheCause(t *testing.T) {
	const header, good = "issued_at,timestamp,p50,p98\n", "1773500400,1773500400,100,120\n"
	for text, want := range map[string]string{
		"timestamp,p50\n1773500400,100\n":          "line 1: the column issued_at is missing",
		"title\nissued_at,timestamp,yhat\n" + good: "line 2: the column p50 is missing",
		"issued_at,timestamp,p50,p50.0\n" + good:   "line 1: two columns are for one quantile",
		good:                                       "line 1: the file has no header",
		header:                                     "no forecasts",
		header + good + "1773500400,1773500700,100,90\n":     "line 3: the quantiles cross: p98 is 90, below the p50 of 100",
		header + good + "1773500400,1773500700,100\n":        "line 3: a quantile is empty or infinite",
		header + good + "1773500400,1773500700,inf,inf\n":    "line 3: a quantile is empty or infinite",
		header + good + "1773500400,1773500700,many,120\n":   `line 3: "many" is not a number`,
		header + good + "soon,1773500700,100,120\n":          `line 3: "soon" is not a time`,
		header + good + "1773500400,1773500400,101,120\n":    "line 3: line 2 has another forecast",
		header + good + "1773500400,1773500730,100,120\n":    "line 3: the timestamp 2026-03-14T15:05:30Z is off the grid",
		header + "03/04/2026 10:00,03/04/2026 10:00,100,120": "line 2: \"03/04/2026 10:00\" may have the day or the month first",
	} {
		got, err := file.ReadForecasts(strings.NewReader(text), file.Options{})
		if err == nil {
			err = got.Series[""].CheckGrid(time.Unix(0, 0), 5*time.Minute)
		}
		assert.ErrorContains(t, err, want, text)
	}
}
