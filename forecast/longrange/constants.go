package longrange

// These were chosen on the three public traces of docs/plan.md, by changing one at a time at
// origins every 5 to 17 days. Each change that was tried changed the hourly error by at most 3%.
const (
	shapeWeeks   = 12  // that give the weekly shape
	recentWeeks  = 4   // the newest of those, which count for more
	recentWeight = 0.3 // of their median in the shape

	levelDays      = 28  // whose median is the level
	recentShare    = 0.5 // of the last week's distance from that level, which is taken to last
	recentHalfLife = 28  // days

	trendWeeks     = 52
	fullTrendWeeks = 26   // with fewer, the slope counts in proportion
	trendDoubt     = 0.3  // the weight of the slope's variance by chance, against its square
	weeklyDamping  = 0.98 // the share of the slope that is left after a week

	swellDays      = 29  // over which the level is smoothed
	swellPrior     = 0.3 // the share of last year's swell that repeats, until a second year shows it
	swellPriorDays = 91  // the overlap that counts as much as that prior
	unusualSpreads = 3   // how far a day must stand out in order to be expected again
	unusualWeight  = 0.7
)

// These follow from reasoning, and were not tuned.
const (
	leastCover = 0.75 // of a usual day's samples, without which a day's mean would miss a part of its shape
	leastLoad  = 1e-3 // of the mean, which keeps the log of an idle day finite
	quietShare = 0.1  // of the week's mean, under which a weekday says little about the level

	levelAge = 2 // weeks: the middle of levelDays
	// Until there are past errors to go by, the level is taken to drift by 3% in a week. That counts
	// as much as so many past errors.
	priorDrift  = 0.03 * 0.03
	priorWeight = 8.0
)
