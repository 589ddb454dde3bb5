package surge

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/forecast/calendar"
	"github.com/floorcast/floorcast/forecast/recur"
	"github.com/floorcast/floorcast/forecast/series"
)

// A world is a daily wave from 200 to 1,000 with 3% noise, to which tests add jobs.
type world struct {
	testing.TB
	load     series.Series
	calendar *calendar.Calendar
	random   *rand.Rand
	dropped  Dropped
}

// newWorld starts on Monday 5 January 2026.
func newWorld(t testing.TB, days int, step time.Duration, zone, country string) *world {
	loc, err := time.LoadLocation(zone)
	require.NoError(t, err)
	c, err := calendar.New(loc, country, nil)
	require.NoError(t, err)
	start := time.Date(2026, 1, 5, 0, 0, 0, 0, loc).UTC()
	w := &world{t, series.Missing(start, start.Add(time.Duration(days)*day), step), c, rand.New(rand.NewPCG(1, uint64(days))), Dropped{}}
	for i := range w.load.Values {
		fromPeak := ((recur.Reading(w.load.Time(i), loc) % day).Hours() - 14) / 3.5
		w.load.Values[i] = (200 + 800*math.Exp(-fromPeak*fromPeak)) * w.noise()
	}
	return w
}

func plainWorld(t testing.TB, days int) *world { return newWorld(t, days, 5*time.Minute, "UTC", "") }

func (w *world) noise() float64 { return 1 + 0.03*w.random.NormFloat64() }

func (w *world) day(n int) time.Time { return w.load.Start.Add(time.Duration(n) * day) }

func (w *world) runsOf(rule string) []time.Time {
	r, err := recur.ParseRule(rule)
	require.NoError(w, err)
	return slices.Collect(r.Between(w.calendar, w.load.Start, w.load.End()))
}

func (w *world) add(height float64, length time.Duration, starts ...time.Time) {
	for _, at := range starts {
		values := w.load.Slice(at, at.Add(length)).Values
		for i := range values {
			values[i] += height * w.noise()
		}
	}
}

func (w *world) job(starts ...time.Time) { w.add(2000, 25*time.Minute, starts...) }

func (w *world) scale(from, to time.Time, factor float64) {
	values := w.load.Slice(from, to).Values
	for i := range values {
		values[i] *= factor
	}
}

func (w *world) read(from, to time.Time) (series.Series, error) { return w.load.Slice(from, to), nil }

func (w *world) search(at time.Time) Memory {
	m, err := Search(Options{Step: w.load.Step, Calendar: w.calendar, Dropped: w.dropped}, w.read, at)
	require.NoError(w, err)
	return m
}

// memory returns what is known at now, with a search at the start of each day.
func (w *world) memory(now time.Time) Memory {
	m, err := w.search(w.day(int(now.Sub(w.load.Start)/day))).Advance(w.read, now)
	require.NoError(w, err)
	return m
}

func (w *world) names(now time.Time) []string {
	var names []string
	for _, s := range w.memory(now).Summaries(now) {
		names = append(names, s.Name)
	}
	return names
}

// provided returns the load that is provided for at now, with a lead of 10 minutes.
func (w *world) provided(now time.Time) float64 {
	var high float64
	for run := range w.memory(now).Runs(w.load.Slice(now.Add(-3*time.Hour), now), now, now.Add(10*time.Minute)) {
		if run.Onset.To.After(now) {
			high = max(high, run.High)
		}
	}
	return high
}

// covers reports whether the surge at a time is provided for 5 minutes before it, but for its noise.
func (w *world) covers(at time.Time) bool {
	return w.provided(at.Add(-5*time.Minute)) >= 0.93*highest(w.load.Slice(at, at.Add(10*time.Minute)).Values)
}

func TestEachKindOfRuleIsFoundAndNamed(t *testing.T) {
	for rule, days := range map[string]int{
		"every day, 03:00":                                   5,
		"every Friday, 18:05":                                21,
		"working days, 08:30":                                21,
		"Mon and Wed and Fri, 22:00":                         28,
		"Sat and Sun, 11:00":                                 28,
		"every 3 days from 2026-01-06, 12:00":                20,
		"every 10 days from 2026-01-06, 12:00":               45,
		"every 2 weeks from Friday 2026-01-09, 07:15":        45,
		"every 3 weeks from Tuesday 2026-01-06, 07:15":       70,
		"every 4 weeks from Tuesday 2026-01-06, 07:15":       220,
		"every hour from 00:20":                              6,
		"every 6 hours from 01:30":                           6,
		"every 5 hours from 2026-01-05 02:00":                6,
		"every 36 hours from 2026-01-05 06:00":               12,
		"working days, every 4 hours from 02:00":             21,
		"every day, 03:00 UTC":                               100,
		"15th of the month, 09:00":                           125,
		"1st of the month, 00:00":                            125,
		"1st and 15th of the month, 09:00":                   135,
		"1st-3rd of the month, 09:00":                        125,
		"15th and last day, 09:00":                           155,
		"last day, 23:30":                                    125,
		"2nd last day, 20:00":                                125,
		"last working day, 18:00":                            125,
		"1st working day, 06:00":                             125,
		"3rd working day, 06:00":                             185,
		"2nd Tuesday, 19:00":                                 135,
		"1st and 3rd Thursday, 19:00":                        185,
		"last Friday, 16:00":                                 155,
		"25th of the month or the working day before, 05:00": 185,
		"last day of Mar and Jun and Sep and Dec, 21:00":     370,
	} {
		t.Run(rule, func(t *testing.T) {
			w := newWorld(t, days, 5*time.Minute, "Europe/Berlin", "DE")
			w.job(w.runsOf(rule)...)
			assert.Equal(t, []string{rule}, w.names(w.load.End()))
		})
	}
}

func TestSeveralJobsGetARuleEach(t *testing.T) {
	for name, jobs := range map[string]map[string]float64{
		"at different times":              {"every day, 03:00": 1500, "every Monday, 09:00": 2000, "last day, 20:00": 2500},
		"within the hour, on other days":  {"every Monday, 09:00": 2000, "every Tuesday, 09:55": 2000, "every Thursday, 08:10": 2000},
		"often on the same day":           {"every Friday, 09:00": 2000, "last working day, 09:00": 2000},
		"alike, at one time":              {"every Monday, 09:00": 2000, "20th of the month, 09:00": 2000},
		"a tall one on top of a daily":    {"every day, 03:00": 1000, "15th of the month, 03:00": 5000},
		"a small one on top of a daily":   {"every day, 03:00": 2000, "15th of the month, 03:00": 1200},
		"two of every eight hours' times": {"every day, 00:30": 2000, "every day, 08:30": 2000},
	} {
		t.Run(name, func(t *testing.T) {
			w := plainWorld(t, 245)
			var rules []string
			for rule, height := range jobs {
				rules = append(rules, rule)
				w.add(height, 25*time.Minute, w.runsOf(rule)...)
			}
			assert.ElementsMatch(t, rules, w.names(w.load.End()))
			for _, rule := range rules {
				runs := w.runsOf(rule)
				assert.True(t, w.covers(runs[len(runs)-1]), rule)
			}
		})
	}
}

func TestAMonthlyJobIsFoundBetweenTheRunsOfAnHourlyOne(t *testing.T) {
	w := newWorld(t, 125, time.Minute, "UTC", "")
	w.add(1500, 5*time.Minute, w.runsOf("every hour from 00:00")...)
	w.add(2500, 5*time.Minute, w.runsOf("15th, 09:35")...)
	assert.Equal(t, []string{"every hour from 00:00", "15th of the month, 09:35"}, w.names(w.load.End()))
}

func TestARuleSaysWhatItKnows(t *testing.T) {
	w := newWorld(t, 125, time.Minute, "UTC", "")
	w.add(2000, 25*time.Minute, w.runsOf("last working day, 18:00")...)
	summaries := w.memory(w.load.End()).Summaries(w.load.End())
	require.Len(t, summaries, 1)
	assert.Equal(t, "last working day, 18:00, +2,100 for 25 min, seen 4 of 4 times; next at 2026-05-29 18:00 UTC", summaries[0].String())
}

func TestFourMissesAreForgivenAndTheSeventhIsNotProvidedFor(t *testing.T) {
	for rule, days := range map[string]int{"every 2 hours from 00:30": 9, "every day, 03:00": 42, "every Friday, 18:00": 84, "15th of the month, 09:00": 390} {
		t.Run(rule, func(t *testing.T) {
			w := plainWorld(t, days)
			runs := w.runsOf(rule)
			missed := runs[len(runs)-8:]
			w.job(runs[:len(runs)-8]...)
			assert.Greater(t, w.provided(missed[4]), 2000.0)
			assert.Zero(t, w.provided(missed[6]))
			assert.Empty(t, w.names(w.load.End()), "no rarer rule takes its place")

			w.job(missed[4])
			assert.Greater(t, w.provided(missed[7]), 2000.0, "one run revives it")
		})
	}
}

func TestAWeeklyJobWithScatteredMissesStaysWeekly(t *testing.T) {
	w := plainWorld(t, 98)
	runs := w.runsOf("every Tuesday, 18:00")
	for n, at := range runs {
		if !slices.Contains([]int{2, 5, 7, 10}, n) {
			w.job(at)
		}
	}
	for _, at := range runs[11:] {
		assert.True(t, w.covers(at), at)
	}
}

func TestADailyJobThatDropsWeekendsLosesThem(t *testing.T) {
	w := plainWorld(t, 170)
	w.job(w.runsOf("every day, 03:00")[:119]...)
	w.job(w.runsOf("mon-fri, 03:00")[85:]...)
	assert.Equal(t, []string{"Mon-Fri, 03:00"}, w.names(w.load.End()))
}

func TestMissesDoNotCountWhileLoadIsLowOrMissing(t *testing.T) {
	for name, factor := range map[string]float64{"low": 0.2, "missing": math.NaN()} {
		t.Run(name, func(t *testing.T) {
			w := plainWorld(t, 52)
			runs := w.runsOf("working days, 08:30")
			w.job(slices.Concat(runs[:25], runs[35:])...)
			w.scale(w.day(35), w.day(49), factor)
			assert.True(t, w.covers(runs[35]))
		})
	}
}

func TestSmallRunsOfQuietWeeksDoNotLowerTheHeight(t *testing.T) {
	w := plainWorld(t, 52)
	runs := w.runsOf("working days, 08:00")
	w.add(2000, 9*time.Hour, runs...)
	w.scale(w.day(35), w.day(49), 0.4)
	assert.True(t, w.covers(runs[35]))
}

func TestBothClocksAreCoveredUntilTheyPart(t *testing.T) {
	for _, rule := range []string{"every day, 03:00 UTC", "every day, 04:00"} {
		w := newWorld(t, 90, 5*time.Minute, "Europe/Berlin", "")
		runs := w.runsOf(rule)
		w.job(runs...)
		const change = 83 // 29 March
		assert.True(t, w.covers(runs[change]), rule)
		assert.Len(t, w.memory(runs[change]).Rules[0].Readings, 2)
		assert.Len(t, w.memory(runs[change+1]).Rules[0].Readings, 1)
		assert.Equal(t, []string{rule}, w.names(runs[change+1]))
	}
}

func TestBothCalendarRulesAreCoveredUntilTheyPart(t *testing.T) {
	// 6 February, 6 March and 3 April are first Fridays, four weeks apart. So is 1 May.
	for _, rule := range []string{"1st Friday, 10:00", "every 4 weeks from 2026-02-06, 10:00"} {
		w := plainWorld(t, 160)
		runs := slices.DeleteFunc(w.runsOf(rule), func(at time.Time) bool { return at.Month() == time.January })
		w.job(runs...)
		assert.True(t, w.covers(runs[4]), rule)
	}
}

func TestAWanderingStartIsCovered(t *testing.T) {
	for _, rule := range []string{"every day, 03:00", "mon-fri, 23:45"} {
		w := newWorld(t, 42, time.Minute, "UTC", "")
		runs := w.runsOf(rule)
		for n := range runs {
			runs[n] = runs[n].Add(time.Duration(w.random.IntN(31)) * time.Minute)
		}
		w.job(runs...)
		for _, at := range runs[len(runs)-10:] {
			assert.True(t, w.covers(at), "%s at %s", rule, at)
			assert.Zero(t, w.provided(at.Add(30*time.Minute)), "it ends with the run")
		}
	}
}

func TestAGrowingJobIsCovered(t *testing.T) {
	w := plainWorld(t, 165)
	runs := w.runsOf("15th, 03:00")
	for n, at := range runs {
		w.add(1000*math.Pow(1.2, float64(n)), 25*time.Minute, at)
	}
	assert.True(t, w.covers(runs[5]))
}

func TestOneFreakRunIsNotProvidedForAgain(t *testing.T) {
	w := plainWorld(t, 21)
	runs := w.runsOf("every day, 03:00")
	w.job(runs...)
	w.add(50_000, 25*time.Minute, runs[18])
	assert.InDelta(t, 3500, w.provided(runs[20]), 1400)
}

func TestARunThatDoesNotComeIsGivenUp(t *testing.T) {
	w := plainWorld(t, 28)
	runs := w.runsOf("every Friday, 03:00")
	w.add(2000, 3*time.Hour, runs[:3]...)
	assert.Positive(t, w.provided(runs[3].Add(5*time.Minute)))
	assert.Zero(t, w.provided(runs[3].Add(10*time.Minute)))
	w.scale(runs[3], w.load.End(), math.NaN())
	assert.Positive(t, w.provided(runs[3].Add(10*time.Minute)), "missing data is not a missed run")
}

func (w *world) addSpikes(n int) {
	for range n {
		w.add(500+3000*w.random.Float64(), 10*time.Minute, w.load.Time(w.random.IntN(len(w.load.Values))))
	}
}

func TestChanceMakesNoRule(t *testing.T) {
	w := plainWorld(t, 60)
	w.job(w.runsOf("15th, 03:00")...)
	assert.Empty(t, w.names(w.load.End()), "twice is not enough")

	var rules []string
	for seed := range 40 {
		w := plainWorld(t, 30+seed)
		w.addSpikes(1 + seed*seed/2)
		rules = append(rules, w.names(w.load.End())...)
	}
	assert.Empty(t, rules)
}

func TestAJobIsFoundAmongSpikes(t *testing.T) {
	w := plainWorld(t, 180)
	w.addSpikes(180)
	w.job(w.runsOf("2nd Tuesday, 19:00")...)
	w.add(800, 25*time.Minute, w.runsOf("every day, 03:00")...)
	names := w.names(w.load.End())
	require.Len(t, names, 2)
	assert.Equal(t, "every day, 03:00", names[0])
	assert.Contains(t, names[1], "2nd Tuesday")
}

func TestAnyStepWorks(t *testing.T) {
	for _, step := range []time.Duration{7 * time.Second, 90 * time.Second, 7 * time.Minute, time.Hour} {
		w := newWorld(t, 28, step, "UTC", "")
		runs := w.runsOf("every Friday, 03:00")
		w.add(2000, time.Hour, runs...)
		m := w.search(w.load.Time(w.load.Index(w.day(24))))
		coming := slices.Collect(m.Runs(series.Series{}, w.day(24), w.load.End()))
		require.Len(t, coming, 1, step)
		assert.WithinDuration(t, runs[3], coming[0].Start, max(step, time.Minute+step))
	}
}

func TestADroppedRuleHasNoRuns(t *testing.T) {
	w := newWorld(t, 28, 5*time.Minute, "Europe/Berlin", "")
	w.job(w.runsOf("mon-fri, 04:00")...)
	now := w.load.End()
	for name, dropped := range map[string]bool{
		"working days, 04:00": true, "mon-fri, 04:05": true, "mon-fri, 03:00 UTC": true,
		"every day, 04:00": false, "every Monday, 04:00": false, "mon-fri, 05:00": false,
	} {
		rule, err := recur.ParseRule(name)
		require.NoError(t, err)
		w.dropped.Rules = []recur.Rule{rule}
		m := w.memory(now)
		assert.Equal(t, dropped, m.Summaries(now)[0].Dropped, name)
		assert.Equal(t, dropped, len(slices.Collect(m.Runs(series.Series{}, now, now.Add(day)))) == 0, name)
	}
}

func BenchmarkSearch(b *testing.B) {
	for name, add := range map[string]func(*world){
		"calm": func(*world) {},
		"jobs": func(w *world) {
			w.job(slices.Concat(w.runsOf("every hour from 00:20"), w.runsOf("last working day, 18:50"))...)
		},
		"spikes": func(w *world) { w.addSpikes(10_000) },
	} {
		b.Run(name, func(b *testing.B) {
			w := newWorld(b, 400, time.Minute, "Europe/Berlin", "DE")
			add(w)
			b.ReportAllocs()
			for b.Loop() {
				w.search(w.load.End())
			}
		})
	}
}
