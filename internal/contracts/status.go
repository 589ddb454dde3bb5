package contracts

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/service"
	"github.com/floorcast/floorcast/schedule"
)

// status is what floorcast writes to a ScalingContract. The CRD describes each field.
type status struct {
	Instance     string             `json:"instance,omitempty"`
	Target       string             `json:"target,omitempty"`
	Mode         config.Mode        `json:"mode,omitempty"`
	Floor        *int               `json:"floor,omitempty"`
	Baseline     *int               `json:"baseline,omitempty"`
	Objective    string             `json:"objective,omitempty"`
	Health       string             `json:"health,omitempty"`
	AcceptedSpec string             `json:"acceptedSpec,omitempty"`
	Conditions   []metav1.Condition `json:"conditions,omitempty"`
}

// The types of condition.
const (
	accepted = "Accepted" // the latest spec is in force
	ready    = "Ready"    // it is, and floors are being set by it
	healthy  = "Healthy"  // the workload that is in force has no problem at all
)

const maxMessage = 2000 // characters

// statusOf returns the status of a contract whose workload is st, which is nil if it has none. A
// condition that stays as it was in old keeps its time.
func statusOf(k *contract, st *service.Status, instance string, old status) status {
	s := status{Instance: instance, Health: "refused", Conditions: slices.Clone(old.Conditions)}
	if k.accepted != nil {
		s.AcceptedSpec = k.accepted.text
	}
	set := func(kind string, truth metav1.ConditionStatus, r refusal) {
		meta.SetStatusCondition(&s.Conditions, metav1.Condition{
			Type: kind, Status: truth, Reason: r.reason, Message: fmt.Sprintf("%.*s", maxMessage, r.message), ObservedGeneration: k.Body.Metadata.Generation,
		})
	}
	refused := k.refusal
	if st == nil && refused == (refusal{}) {
		refused = refusal{targetTaken, "the platform's own config has a workload with this name or this target, and that comes first"}
	}
	if st == nil {
		meta.RemoveStatusCondition(&s.Conditions, healthy)
	} else {
		s.describe(st)
		truth, why := healthOf(st)
		set(healthy, truth, why)
		if st.Health() == service.Warning {
			truth = metav1.ConditionTrue
		}
		if refused == (refusal{}) {
			set(accepted, metav1.ConditionTrue, refusal{reason: "InForce"})
			set(ready, truth, why)
			return s
		}
		s.Health = max(st.Health(), service.Warning).String()
	}
	set(accepted, metav1.ConditionFalse, refused)
	set(ready, metav1.ConditionFalse, refused)
	return s
}

func (s *status) describe(st *service.Status) {
	s.Target, s.Mode, s.Health = st.Target, st.Mode, st.Health().String()
	if st.Decided {
		s.Floor, s.Baseline = new(st.Floor), new(st.Baseline)
	}
	if objective := st.Config.Objective; objective != 0 {
		s.Objective = objective.String() + " " + stateOf(st.Decision.Tuning)
	}
}

func stateOf(t schedule.Tuning) string {
	switch {
	case !t.Tuned():
		return "learning"
	case t.Obstacle != "":
		return "out of reach"
	case t.Budget.Left() < 0:
		return "missed"
	}
	return "kept"
}

func healthOf(st *service.Status) (metav1.ConditionStatus, refusal) {
	switch st.Health() {
	case service.Starting:
		return metav1.ConditionUnknown, refusal{"Starting", "its history is being read"}
	case service.Healthy:
		return metav1.ConditionTrue, refusal{reason: "NoProblem"}
	}
	var reason strings.Builder
	for word := range strings.SplitSeq(string(st.Problems[0].Kind), "_") {
		reason.WriteString(strings.ToUpper(word[:1]) + word[1:])
	}
	texts := make([]string, len(st.Problems))
	for i, p := range st.Problems {
		texts[i] = p.Text
	}
	return metav1.ConditionFalse, refusal{reason.String(), config.InTeamWords(strings.Join(texts, ". "))}
}

// condition returns the zero value for one that s lacks.
func (s status) condition(kind string) metav1.Condition {
	return *cmp.Or(meta.FindStatusCondition(s.Conditions, kind), &metav1.Condition{})
}

// warnings returns what is wrong in s, and was not in old.
func (s status) warnings(old status) (all []refusal) {
	for _, kind := range []string{accepted, healthy} {
		now, was := s.condition(kind), old.condition(kind)
		edited := kind == accepted && (now.ObservedGeneration != was.ObservedGeneration || now.Message != was.Message)
		if now.Status == metav1.ConditionFalse && (now.Reason != was.Reason || edited) {
			all = append(all, refusal{now.Reason, now.Message})
		}
	}
	return all
}

// withoutFigures returns s without the texts of its workload's problems, in which times and loads move each cycle.
func (s status) withoutFigures() status {
	if s.Conditions = slices.Clone(s.Conditions); s.condition(healthy).Status == metav1.ConditionFalse {
		for i, c := range s.Conditions {
			if c.Type != accepted {
				s.Conditions[i].Message = ""
			}
		}
	}
	return s
}
