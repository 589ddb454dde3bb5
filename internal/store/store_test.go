package store

import (
	"io/fs"
	"math"
	"math/rand/v2"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/forecast/series"
)

const day = 24 * time.Hour

var (
	t0  = time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)
	nan = math.NaN()
	web = Key{Feed: "requests", Member: "web"}
)

func minute(i int) time.Time { return t0.Add(time.Duration(i) * time.Minute) }

func minutes(start int, values ...float64) series.Series {
	return series.Series{Start: minute(start), Step: time.Minute, Values: values}
}

// wave is a daily wave with 5% noise, the same at a given minute whatever the range.
func wave(seed, from, to int) series.Series {
	values := make([]float64, to-from)
	for i := range values {
		noise := rand.New(rand.NewPCG(uint64(seed), uint64(from+i))).NormFloat64()
		values[i] = (100 + 60*math.Sin(2*math.Pi*float64(from+i)/1440)) * (1 + 0.05*noise)
	}
	return minutes(from, values...)
}

func samplesOf(k Key, load series.Series) Samples {
	return Samples{Feed: k.Feed, Step: load.Step, Range: series.Range{From: load.Start, To: load.End()}, Members: map[string]series.Series{k.Member: load}}
}

func open(t testing.TB, dir string) *Store {
	t.Helper()
	s, err := Open(dir)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	return s
}

func reopen(t testing.TB, s *Store) *Store {
	t.Helper()
	require.NoError(t, s.Close())
	return open(t, s.dir)
}

// sealAt makes finished windows wait for so many patches only, for the rest of the test.
func sealAt(t *testing.T, patches int) {
	old := sealAtPatches
	sealAtPatches = patches
	t.Cleanup(func() { sealAtPatches = old })
}

func commit(t testing.TB, s *Store, k Key, load series.Series) {
	t.Helper()
	require.NoError(t, s.Commit(Commit{Samples: []Samples{samplesOf(k, load)}}))
}

func codesOf(values []float64) []code {
	codes := make([]code, len(values))
	for i, v := range values {
		codes[i] = codeOf(v)
	}
	return codes
}

// requireHistory checks that the whole history of k is want, rounded.
func requireHistory(t require.TestingT, h History, k Key, want series.Series) {
	got, err := h.Read(k, time.Time{}, t0.AddDate(5000, 0, 0))
	require.NoError(t, err)
	require.Equal(t, codesOf(want.Values), codesOf(got.Values))
	if len(want.Values) > 0 {
		require.Equal(t, want.Start, got.Start)
		require.Equal(t, want.Step, got.Step)
	}
}

func TestReadClipsToTheRangeAndToWhatIsStored(t *testing.T) {
	s := open(t, t.TempDir())
	commit(t, s, web, minutes(358, nan, 1, 2, nan, 4, nan))
	for name, c := range map[string]struct {
		key      Key
		from, to time.Time
		want     series.Series
	}{
		"wider than stored": {web, minute(0), minute(999), minutes(359, 1, 2, nan, 4)},
		"half open":         {web, minute(360), minute(362), minutes(360, 2, nan)},
		"off the grid":      {web, minute(359).Add(1), minute(362).Add(1), minutes(360, 2, nan, 4)},
		"after the last":    {web, minute(400), minute(500), minutes(400)},
		"backwards":         {web, minute(362), minute(359), minutes(362)},
		"unknown member":    {Key{web.Feed, "other"}, minute(0), minute(999), minutes(0)},
		"unknown feed":      {Key{"other", ""}, minute(0), minute(999), series.Series{Start: t0}},
	} {
		got, err := s.Read(c.key, c.from, c.to)
		require.NoError(t, err, name)
		assert.Equal(t, c.want.Start, got.Start, name)
		assert.Equal(t, c.want.Step, got.Step, name)
		assert.Equal(t, codesOf(c.want.Values), codesOf(got.Values), name)
	}
}

func TestWatermarkFollowsCommitsButNotImports(t *testing.T) {
	s := open(t, t.TempDir())
	require.NoError(t, s.Import(web, minutes(-500, 7, 7)))
	info, err := s.Feed(web.Feed)
	require.NoError(t, err)
	assert.Equal(t, FeedInfo{Step: time.Minute, Members: map[string]MemberInfo{"web": {minute(-500), minute(-499)}}}, info)

	commit(t, s, web, minutes(10, 1, 2))
	commit(t, s, Key{web.Feed, "silent"}, minutes(12, nan, nan))
	commit(t, s, web, minutes(5, 3))
	require.NoError(t, s.Import(web, minutes(20, 9)))
	for range 2 {
		info, err = s.Feed(web.Feed)
		require.NoError(t, err)
		assert.Equal(t, FeedInfo{time.Minute, minute(5), minute(14), map[string]MemberInfo{"web": {minute(-500), minute(20)}}}, info)
		s = reopen(t, s)
	}
}

func TestBadCommitStoresNothing(t *testing.T) {
	s := open(t, t.TempDir())
	commit(t, s, web, minutes(0, 1))
	hourly := series.Series{Start: t0, Step: time.Hour, Values: []float64{1}}
	mixed := samplesOf(web, minutes(0, 1))
	mixed.Members["other"] = hourly
	for message, bad := range map[string]Samples{
		"its history has a step of 1m0s, not 1h0m0s": samplesOf(web, hourly),
		`member "other" has a step of 1h0m0s`:        mixed,
		"no multiple of its step":                    samplesOf(web, series.Series{Start: t0.Add(time.Second), Step: time.Minute, Values: []float64{1}}),
		"its step is 0s":                             {Feed: "x"},
		"its name must have":                         samplesOf(Key{}, hourly),
		"a member's name has 4097 bytes":             samplesOf(Key{"x", strings.Repeat("x", MaxName+1)}, hourly),
		"between the years":                          {Feed: "x", Step: time.Minute},
		"ends before it starts":                      {Feed: "x", Step: time.Minute, Range: series.Range{From: minute(1), To: t0}},
	} {
		err := s.Commit(Commit{Samples: []Samples{samplesOf(web, minutes(1, 2)), samplesOf(Key{"new", ""}, hourly), bad}})
		require.ErrorContains(t, err, message)
	}
	requireHistory(t, s, web, minutes(0, 1))
	info, err := s.Feed("new")
	require.NoError(t, err)
	assert.Zero(t, info)
	commit(t, s, Key{"new", ""}, minutes(0, 5))
	requireHistory(t, reopen(t, s), Key{"new", ""}, minutes(0, 5))
}

func TestWindowsOfFewSeriesAreSealedBeforeTheyFillMemory(t *testing.T) {
	defer func(rows int) { sealAtRows = rows }(sealAtRows)
	sealAtRows = 10
	s := open(t, t.TempDir())
	commit(t, s, web, wave(1, 0, 9*windowSteps))
	assert.Len(t, s.windows, 9)
	commit(t, s, web, wave(1, 9*windowSteps, 10*windowSteps))
	assert.Empty(t, s.windows)
	requireHistory(t, s, web, wave(1, 0, 10*windowSteps))
}

func TestBackfillSealsAsItGoes(t *testing.T) {
	s := open(t, t.TempDir())
	for from := 0; from < 2000; from += 100 {
		fleet := samplesOf(web, wave(1, from, from+100))
		for i := range 100 {
			fleet.Members[strconv.Itoa(i)] = fleet.Members[web.Member]
		}
		require.NoError(t, s.Commit(Commit{Samples: []Samples{fleet}}))
		require.LessOrEqual(t, len(s.windows), 1)
	}
	s = reopen(t, s)
	assert.Len(t, s.windows, 1)
	requireHistory(t, s, web, wave(1, 0, 2000))
}

func TestTrackerCache(t *testing.T) {
	s := open(t, t.TempDir())
	odd := Key{Feed: "requestsw", Member: "eb"}
	require.NoError(t, s.PutTrackers(map[Key][]byte{web: []byte("old"), odd: []byte("odd")}))
	require.NoError(t, s.PutTrackers(map[Key][]byte{web: []byte("new")}))
	s = reopen(t, s)
	cached := func(k Key) string {
		tracker, err := s.Tracker(k)
		require.NoError(t, err)
		return string(tracker)
	}
	assert.Equal(t, "new", cached(web))
	assert.Equal(t, "odd", cached(odd))
	assert.Empty(t, cached(Key{"absent", ""}))

	require.NoError(t, s.Import(web, minutes(0, 1)))
	assert.Empty(t, cached(web), "an import outdates the tracker")
	flip(t, s.trackerPath(odd), 10, 1)
	assert.Empty(t, cached(odd), "damage is a miss")
}

func TestFilesArePrivate(t *testing.T) {
	s := open(t, filepath.Join(t.TempDir(), "data"))
	listen(t, s)
	require.NoError(t, s.PutTrackers(map[Key][]byte{web: {1}}))
	require.NoError(t, filepath.Walk(s.dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().Type() != fs.ModeSocket { // which its folder guards
			assert.Zero(t, info.Mode().Perm()&0o077, path)
		}
		return err
	}))
}

func TestClosedStoreGivesErrors(t *testing.T) {
	s := open(t, t.TempDir())
	commit(t, s, web, minutes(0, 1))
	require.NoError(t, s.Close())
	require.Error(t, s.Commit(Commit{}))
	_, err := s.Read(web, t0, minute(1))
	require.Error(t, err)
}
