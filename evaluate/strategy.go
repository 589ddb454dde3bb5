package evaluate

import "github.com/floorcast/floorcast/schedule"

// A Strategy is a way to size a workload.
type Strategy string

// The strategies that a backtest compares, in the order in which it reports them.
const (
	FixedFleet   Strategy = "fixed-fleet"       // a constant count
	Reactive     Strategy = "reactive"          // the autoscaler as it is today
	Retuned      Strategy = "reactive-retuned"  // the autoscaler with another target
	FixedMinimum Strategy = "fixed-minimum"     // with another target and minimum
	Cron         Strategy = "weekly-schedule"   // under a minimum for each hour of the week
	Floors       Strategy = "floorcast"         // unchanged, under the contract's floors
	FileFloors   Strategy = "floorcast-file"    // the same, from the compared forecasts, if there are any
	Tuned        Strategy = "floorcast-tuned"   // as hot as it may run, under an objective's floors
	Stopped      Strategy = "floorcast-stopped" // at the settings of Tuned, with no floors
	Foresight    Strategy = "perfect-foresight" // exactly the replicas needed, asked for a warm-up early
)

// A Trial is a strategy at one setting. Settings are chosen by Earlier, and judged by Later.
type Trial struct {
	Strategy Strategy `json:"strategy"`
	Settings Settings `json:"settings"`
	Earlier  Outcome  `json:"earlier"`
	Later    Outcome  `json:"later"`
}

// A Curve is how a strategy trades cost against risk on the later part, cheapest first. It holds the chosen
// setting, and those that none beat in both.
type Curve struct {
	Strategy Strategy `json:"strategy"`
	Points   []Point  `json:"points"`
}

// A Point is one setting on a [Curve].
type Point struct {
	ReplicaHours float64 `json:"replica_hours"`
	MinutesShort float64 `json:"minutes_short"`
}

// A PricedObjective is what one objective costs on the later part.
type PricedObjective struct {
	Objective schedule.Objective `json:"objective"`
	Floors    Trial              `json:"with_floors"` // which may have missed it, since they have no hindsight
	Alone     *Trial             `json:"alone"`       // the cheapest autoscaler that kept it, in hindsight; nil if none did
}
