// Package contracts follows the ScalingContracts that teams keep beside their autoscalers. It lays
// each over what discovery derives, and writes back to it how its workload fares.
package contracts

import (
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/discover"
	"github.com/floorcast/floorcast/schedule/target/kube"
)

// body is what is read of a ScalingContract.
type body struct {
	Metadata struct {
		UID        string            `json:"uid"`
		Generation int64             `json:"generation"`
		Created    metav1.Time       `json:"creationTimestamp"`
		Labels     map[string]string `json:"labels"`
	} `json:"metadata"`
	Spec   json.RawMessage `json:"spec"`
	Status status          `json:"status"`
}

type object = kube.Object[body]

// A contract is one ScalingContract, with what became of it.
type contract struct {
	*object
	latest   *version
	accepted *version // the last good one; nil if there has been none

	inForce *config.Spec // nil while it has no workload
	refusal refusal      // of latest; zero if that is in force, or pending
	pending bool         // discovery has yet to look for the target of latest
}

// A refusal has the reason of a condition or an Event, and its message.
type refusal struct{ reason, message string }

// The reasons for which a spec is refused.
const (
	invalidSettings = "InvalidSettings"
	targetUnusable  = "TargetUnusable"
	targetTaken     = "TargetTaken"
	nameTaken       = "NameTaken"
)

// A version is one text of a contract's spec, with the outcome of the last attempt to admit it.
type version struct {
	text string
	spec config.Spec
	err  error // why text gives no spec

	inputs  inputs
	layered config.Spec
	refusal refusal
}

// inputs are all that the admission of a spec depends on.
type inputs struct {
	config *config.Config
	found  config.Spec
	labels map[string]string
}

func newVersion(text, namespace string) *version {
	v := &version{text: text}
	v.spec, v.err = config.DecodeTeamSpec([]byte(text), namespace)
	return v
}

// targetID is empty for a version that names no target. v may be nil.
func (v *version) targetID() string {
	if v == nil || v.err != nil {
		return ""
	}
	return v.spec.Target.ID("")
}

// update takes in the object as it now is. After a restart, the last good spec comes from its status.
// A team may be able to write there, so that spec is held to the same rules as any other.
func (k *contract) update(o *object) {
	k.object = o
	if text := string(o.Body.Spec); k.latest == nil || k.latest.text != text {
		k.latest = newVersion(text, o.Namespace)
	}
	if text := o.Body.Status.AcceptedSpec; k.accepted == nil && text != "" {
		if k.accepted = k.latest; text != k.latest.text {
			k.accepted = newVersion(text, o.Namespace)
		}
	}
}

func (k *contract) name() string { return k.String() }

func (k *contract) created() time.Time { return k.Body.Metadata.Created.Time }

// admit lays a version over the finding for its target. It does the work again only when its inputs change.
func (k *contract) admit(v *version, c *config.Config, f discover.Finding) refusal {
	if f.Spec.Derived == nil {
		return refusal{targetUnusable, "spec.target: " + cmp.Or(f.Reason, "it could not be read")}
	}
	g := inputs{c, f.Spec, k.Body.Metadata.Labels}
	if g.config == v.inputs.config && maps.Equal(g.labels, v.inputs.labels) && reflect.DeepEqual(g.found, v.inputs.found) {
		return v.refusal
	}
	v.inputs, v.layered, v.refusal = g, v.spec.Over(f.Spec, k.name(), g.labels), refusal{}
	if _, err := c.Admit(v.layered); err != nil {
		v.refusal = refusal{invalidSettings, config.TeamFaults(v.layered, err)}
	}
	return v.refusal
}
