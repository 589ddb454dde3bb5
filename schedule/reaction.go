package schedule

import "time"

// A Reaction is how a target's own autoscaler follows load, as far as the target shows it.
type Reaction struct {
	Kind      AutoscalerKind // empty where the target does not show one
	Aims      []Aim          // one for each metric, trigger or policy, in the target's order
	Behavior  Behavior
	IdleAfter time.Duration // time without load before the last replica goes; 0 if not shown
	Warmup    time.Duration // from asking for a replica to counting on it; 0 if not shown
}

// An AutoscalerKind is a family of reactive autoscalers.
type AutoscalerKind string

// The kinds of autoscaler.
const (
	HPA            AutoscalerKind = "hpa"             // Kubernetes' HorizontalPodAutoscaler, also under KEDA
	TargetTracking AutoscalerKind = "target-tracking" // AWS target tracking
	StepScaling    AutoscalerKind = "step"            // AWS step scaling
	SimpleScaling  AutoscalerKind = "simple"          // AWS simple scaling, with cooldowns
	QueueWorkers   AutoscalerKind = "queue"           // workers in proportion to the backlog
)

// An Aim is the value at which an autoscaler tries to keep one metric for each replica.
type Aim struct {
	Metric string
	Unit   AimUnit
	Value  float64

	// A patch is written from these two. Spec is the system's own JSON for the metric, and Path is a
	// JSON pointer to the value. Where the metric may hold a secret, Spec is empty and Path starts at the object.
	Spec, Path string
}

// An AimUnit says what the value of an [Aim] counts.
type AimUnit int

// The units of an aim.
const (
	Unrelated  AimUnit = iota // nothing that tells the load on a replica, such as memory
	CPUPercent                // of what a replica requests, or of what an instance has
	Cores
	Load        // whatever the metric counts
	LoadAMinute // as CloudWatch sums requests and bytes
	FullPercent // of the load at which the autoscaler itself takes a replica to be full, as in Knative
)

// Percent reports whether the unit is a percentage.
func (u AimUnit) Percent() bool { return u == CPUPercent || u == FullPercent }

// Behavior is an HPA's spec.behavior. What is left out takes Kubernetes' default.
type Behavior struct {
	ScaleUp   Rules `json:"scale_up,omitzero"`
	ScaleDown Rules `json:"scale_down,omitzero"`
}

// Rules limit an HPA in one direction.
type Rules struct {
	Stabilization *time.Duration `json:"stabilization,omitempty"` // default 0 up, 5m down
	Select        Select         `json:"select,omitempty"`
	Policies      []Policy       `json:"policies,omitempty"`
	Tolerance     *float64       `json:"tolerance,omitempty"` // default the cluster's
}

// Select says which of several policies applies.
type Select string

// The values of an HPA's selectPolicy.
const (
	SelectMax      Select = "max" // the one that allows most change; the default
	SelectMin      Select = "min"
	SelectDisabled Select = "disabled" // no change in this direction
)

// A Policy allows a change of so many replicas, or so many per cent, in a period.
type Policy struct {
	Replicas int           `json:"replicas,omitempty"`
	Percent  int           `json:"percent,omitempty"`
	Period   time.Duration `json:"period"`
}

// A Retuning is a change to a target's own autoscaler, which floorcast advises and never makes.
type Retuning struct {
	Min      *int      // the owner's new minimum; nil keeps it
	Max      *int      // the new maximum; nil keeps it
	Declared bool      // the owner declares that minimum in a tag or an annotation
	Aims     []Aim     // as they are
	Values   []float64 // the new value of each; nil keeps them all
	Cores    float64   // at which a pod is full, where that must be declared for discovery; else 0
}

// Changes reports whether the aim at position i gets a new value.
func (r Retuning) Changes(i int) bool { return r.Values != nil && r.Values[i] != r.Aims[i].Value }

// A Patch is one file that a system's own tool applies.
type Patch struct {
	Name    string `json:"name"`    // unique among the patches of one target, with the file's extension
	Command string `json:"command"` // applies it, once the file's path is appended
	Body    string `json:"body"`
}
