package forecast

import "time"

// These are the constants of the models. Each group says how it was chosen:
//
//   - Tuned: by the scores on the public traces of docs/accuracy.md, so those scores flatter it.
//     Most constants are of this kind. No theory stands behind their values.
//   - Judged: by judgement, for behaviour that the traces show too rarely to score, such as an
//     outage. Tests on generated load hold that behaviour.
//   - Derived: from the reason that is given with it.
//
// The search for each single value is not on record, so the marks are of whole groups, and a
// judged constant may have been tried on the traces too.
//
// Sizes are in z (see [unit]), where 0.01 is about 1% of the load. To change a constant, run
// TestAccuracy and the other tests, compare the scores on real traces, and raise formatVersion.

// The scale of z. Tuned.
const (
	unitShare       = 0.25 // of the mean load
	unitCapQuantile = 99   // the percentile at which load is capped for that mean
)

// The profiles: how many days each rests on, and how far it is smoothed. Tuned.
const (
	profileDays      = 14 // at most 17, for trimmedMean
	profileLikeDays  = 6
	profileOtherDays = 4
	profileWeeks     = 4
	profileRecent    = 3

	adjustmentRate = 0.5 // the weight of the newest day in the adjustment of pWeeks
	adjustmentDays = 5   // after which a day has faded from it

	profileRadius  = 30 * time.Minute
	recentRadius   = 20 * time.Minute
	scatterRadius  = 10 * time.Minute
	fallbackRadius = time.Hour
	slopeRadius    = 15 * time.Minute
	highRadius     = 5 * time.Minute // at least a step, if that is within twice this
	maxHighSlots   = 10

	referenceMargin = 0.999 // a later choice of reference must beat an earlier one by this factor
)

// Days off and outliers. Judged.
const (
	weekendBias   = 1.2  // by which other days off must beat Saturday and Sunday
	outlierNoises = 8    // the margin beyond the other days, in day-to-day noise,
	outlierMargin = 0.02 // plus this,
	outlierRanges = 0.5  // plus this share of their range
	outlierDays   = 4    // the fewest days that can make an outlier
)

// The levels, and the other running averages of a state. Tuned. Limits are in multiples of
// state.size, the usual residual.
const (
	slowestHalfLife = 36 * time.Hour
	nearTerm        = 3 * time.Hour // what forgets within this follows events, and sees ramps

	levelLimit       = 3   // on what one sample does to a level
	quickLevelMargin = 0.3 // the first average has twice that limit, plus this
	lossLimit        = 6   // a sample this far from every profile scores none
	lagLimit         = 6
	deviationLimit   = 5
	cycleLimit       = 4
	minLoss          = 1e-4
	minSize          = 0.002

	levelLossHalfLife = 12 * time.Minute
	levelLossSteps    = 12 // at least
	momentumSteps     = 8  // the half-life of the correlation between one change and the next
	lagHalfLife       = 18 * time.Hour
	maxLag            = 4    // in units of slopeRadius
	lagDamping        = 4    // slopes under size/√lagDamping say little about a lag
	scatterDamping    = 0.25 // a scatter under this says little about the size of a residual
	jumpLimit         = 2    // a change beyond so many of the usual ones is a jump

	quickVolatilityHalfLife, quickVolatilitySteps = 5 * time.Minute, 2 // the longer of the two counts
	hoursVolatilityHalfLife, hoursVolatilitySteps = 2 * time.Hour, 6
	dayVolatilityHalfLife, dayVolatilitySteps     = day, 12
	volatilityLimit, volatilityMargin             = 10, 0.05 // on a change: so many usual ones, plus this

	peakHalfLife = 6 * time.Hour
	peakRise     = 20 // times as fast as it sinks
)

// candidateLevels are the levels that make a candidate with each profile. Tuned.
var candidateLevels = [...]int{0, 2, 3, slowest}

// Each set of expert weights ranks the profiles by how well they have done lately. Tuned.
var expertWeights = [...]struct {
	halfLife time.Duration
	scored   int // the level with which profiles are scored
	used     int // and the one with which they then forecast
}{
	{15 * time.Minute, 0, 0},
	{40 * time.Minute, 1, 0},
	{3 * time.Hour, 3, 1},
}

// Anomalies: load that has left its usual range. Judged.
const (
	thresholdMedians = 9    // derived: six standard deviations of a normal residual, in medians of its size
	thresholdMargin  = 0.04 // so that a few per cent are never an anomaly
	settleLimit      = 0.1  // on what one sample does to the level that the threshold is measured from
	recentHalfLife   = 10 * time.Minute
	anomalyRise      = 40 * time.Minute // until it is certain, or half that for a large one
	anomalyFall      = 15 * time.Minute
	anomalyDamping   = 0.6   // the share by which it slows what learns slowly
	anomalyReach     = 24    // half of it is expected to last for so many times its age
	riseReach        = 3     // the same, for a rise that is not yet certain
	anomalyEvidence  = 0.005 // the share of the past in anomalies that weighs as much as full trust: 100 minutes
	fallenAnomaly    = 0.5   // from which low load counts as having fallen away
)

// Lasting shifts of level. Judged. The limits are on the log of the factor.
const (
	shiftAge    = 30 * time.Hour // that a change must reach: more than a one-off day
	leastFactor = 0.1            // a fall further than this is taken for an outage
	shiftMargin = 0.1            // a shift exceeds this,
	shiftNoises = 1.5            // plus so many times the noise before and after,
	shiftTrends = 2              // plus so many times the weekly change before
)

// Holidays. Judged, and checked on the two long Snowflake traces.
const (
	growthDays      = 14              // that are compared between the years
	minGrowthDays   = 3               // different weekdays among them
	completeShare   = 0.8             // of a day's samples, without which last year's holiday is not used
	holidayScatters = 2               // an effect within so many times the scatter of ordinary days is chance
	holidayRadius   = 5 * time.Minute // one day's noise is smoothed this far
)

// Cycles other than the day and the week. Judged.
const (
	longestShortCycle = 9 * time.Hour
	shortCycleDays    = 3 // of history, in which it is looked for
	oddCycleDays      = 10
	defaultCycle      = time.Hour
	cycleErrors       = 3    // a correlation must exceed so many standard errors,
	cycleMargin       = 0.05 // plus this,
	sureCorrelation   = 0.4  // or else this
	multipleShare     = 0.85 // of the best correlation, with which a shorter period wins
	cycleOutlier      = 6    // residuals are cut to so many of the mean ones
	cycleMemory       = 0.2  // the half-life of a shape in days, but at least two turns
	idleCycle         = 0.25 // a cycle above this share of the ceiling rules out a forecast of no load; bursts leave less in it by chance
	idleDays          = 3    // of history, before such a forecast is made
)

// Bursts. Judged.
//
// Load that switches on and off from one sample to the next has errors as large as the load itself,
// so its high quantiles would lie far from any burst. Where like days show such load, and agree on
// the height of its bursts, no quantile passes that height, and those from burstQuantile up reach it.
const (
	burstQuantile     = 0.95
	burstRadius       = 30 * time.Minute // in which a day must show bursts; at least burstSlots
	burstSlots        = 6
	burstHeightRadius = 10 * time.Minute // over which their height is taken
	burstStride       = 5 * time.Minute  // rows this close share one answer
	burstScatter      = 0.02             // below this row.Scatter, there are none
	burstDays         = 4                // like days that must show bursts, of profileLikeDays
	burstsADay        = 2                // rises from off to on, within the radius
	burstOn, burstOff = 0.5, 1           // distances in z below a day's highest sample
	burstAgreement    = 0.15             // the most by which those days' highest samples differ, in z
)

// Training out of turn. Judged, but for unusualRatio, which is tuned.
const (
	youngSpan    = 8 * day // with less history, each day teaches much: the first weekend, the first week
	unusualRatio = 1.1     // by which the hours since the last refit pass those of each day of the week before
	freshShift   = 3 * day // while the size of a lasting shift is still being found
)

// The forecasts that are tried in training, and their weights. Tuned.
const (
	trainingSpan    = 14 * day // each weekday twice; earlier history only feeds the profiles
	originHalfLife  = 5 * day
	nearHorizon     = 20 * time.Minute
	nearOrigins     = 1800 // for horizons within that
	farOrigins      = 800  // further ahead, neighbouring origins err alike
	ordinaryOrigins = 400
	minTargets      = 12  // the fewest that say anything about a horizon
	timeOfDayWeight = 0.5 // more at the hours that the fit will serve, and less at the opposite ones
	likeDayWeight   = 3   // for days of the kind that it will serve
	knotRatio       = 4.0 // between the horizons of neighbouring knots, roughly
	ordinaryAfter   = 6   // times the last horizon, or four days: by then the last hours no longer count
	driftHorizon    = 2 * time.Hour
)

// A fit that serves all hours has a spread for each part of the day, within nearHorizon. Tuned.
const (
	dayParts   = 3
	partWeight = 0.8 // more for the errors at its hours, and less at the opposite ones
)

// The fit of the median's weights. Tuned. Where there are two values, they are
// a + b×ahead, in which ahead is the square root of the horizon in days.
const (
	medianSoftness          = 0.15
	medianRidge, ridgeAhead = 0.005, 0.3
	firstRounds             = 6 // of the solver at one step, which has no knot before it to start from
	secondRounds            = 4
	laterRounds             = 2
	maxWeight               = 2 // of a correction

	generalOnlyDays            = 1.2      // with less history, only the general weights count
	generalShare, generalAhead = 0.1, 0.5 // their share a day later, which fades over the first week
	generalSharp               = 0.2      // their weight on pAlike, at each of two levels
	generalSmooth              = 0.5 - generalSharp
)

// The solver. Tuned, for speed as much as for accuracy.
const (
	newcomers       = 6    // columns admitted each round
	nearTie         = 1.02 // a candidate this close to helping is worth having, for the ridge
	newcomerDamping = 20   // keeps a column that is all but zero from promising much
)

// The fit of the quantiles. Tuned, but for p90OverMean. Pairs are a + b×ahead, as above.
const (
	p90OverMean = 1.6 // derived: the p90 of a normal error over its mean size

	nearSizeQuantile, farSizeQuantile = 0.975, 0.9 // floors rest on the far tail of the near horizons
	sizeQuantileFade                  = 3          // the second holds from ahead = 1/3, or 160 minutes
	sizeSoftness, sizeRidge           = 0.1, 0.02
	sizeRounds                        = 3

	// The weights of the risks are drawn toward even ones, the more so where errors are few:
	// in the far tail of the nearest horizons, and at far horizons.
	evenShare, evenAhead   = 0.05, 0.2
	evenTail, evenTailFade = 0.15, 5
	jumpyRiskShare         = 0.4 // of an even weight, for a risk that jumps from step to step
	generalRisksAhead      = 0.3 // far ahead, the general weights do as well as a signal's own

	inSampleWidening          = 0.3        // quantiles widen by (this + ahead) / days of history
	youngDays                 = 3          // with less history they also widen by a fixed size:
	youngWidth, youngAhead    = 0.2, 0.6   // 8% a day ahead at p90, with one day
	symmetryAhead             = 0.7        // far ahead, a lean of the errors to one side is partly chance
	ownTailShare              = 0.5        // the upper tail keeps this much of its own shape,
	tailStretch, stretchAhead = 0.04, 0.06 // and is stretched by this at p99
	errorsPerHorizon          = 4          // independent errors in a stretch of history as long as the horizon
	longTailDoubt             = 0.3        // a long tail that was seen says more than a short one
	outermostRatio            = 4          // the outermost quantiles rest on an error or two, which may be a glitch's
	headroom                  = 0.4        // by which the median may exceed all that was seen, and a quantile both
	fixedRisk                 = 0.1        // the size of the risks that are not measured in z
)

// The general weights of the risks, which give p90 a step ahead and a day ahead, and the general
// quantiles of the error as multiples of p90. Tuned.
var (
	nearRisks   = [risks]float32{rVolatilityNow: 0.6, rVolatilityHours: 0.6, rVolatilityDay: 0.3, rScatter: 0.1, rFall: 0.3}
	farRisks    = [risks]float32{rScatter: 1.1, rDisagreement: 0.2, rLow: 1.1, rVolatilityHours: 0.7}
	usualRatios = [len(ladder)]float32{-4.5, -2.6, -2, -1.4, -1, -0.48, 0, 0.48, 1, 1.4, 2, 2.6, 4.5}
)

// The models for comparison. Judged; the orders of the harmonic model are close to Prophet's.
const (
	harmonicBins    = 96 // a day; finer steps are averaged
	dailyOrder      = 10
	dayOffOrder     = 4
	weeklyOrder     = 4
	maxChangepoints = 12
	weeklyTermDays  = 8 // of history, before the weekly terms are used

	// Ridge penalties, in days of data.
	trendPenalty, changepointPenalty           = 10, 30
	dailyPenalty, dayOffPenalty, weeklyPenalty = 0.001, 0.02, 0.3

	holtWintersHorizon     = 6 * time.Hour // at which it is fitted, beside one step
	holtWintersEvaluations = 120
	maxDamping             = 0.98
	weeklySeasonRadius     = 20 * time.Minute
)

// Sizes that count as zero. Derived: z is a float32 near 1, so it has about seven digits.
const (
	zeroError = 1e-5
	zeroWidth = 1e-3 // between the quantiles of the scaled errors
)
