// Package target names the systems that take a floor. Each has a package below this one.
package target

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"strings"

	"github.com/floorcast/floorcast/internal/redact"
	"github.com/floorcast/floorcast/schedule"
)

// A Ref names one target. Exactly one field is set.
type Ref struct {
	HPA     *Object  `json:"hpa,omitempty"`
	KEDA    *Object  `json:"keda,omitempty"`
	Knative *Object  `json:"knative,omitempty"`
	ASG     *Group   `json:"asg,omitempty"`
	ECS     *Service `json:"ecs,omitempty"`
	Webhook *Webhook `json:"webhook,omitempty"`
	Pull    *Pull    `json:"pull,omitempty"`
}

// An Object is a Kubernetes object.
type Object struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

func (o Object) String() string { return o.Namespace + "/" + o.Name }

// A Group is an EC2 Auto Scaling group.
type Group struct {
	Name   string `json:"name"`
	Region string `json:"region,omitempty"`
	// Unit confirms that a weighted group's capacity is given in this unit, and not in instances.
	Unit string `json:"unit,omitempty"`
}

// A Service is an ECS service under Application Auto Scaling.
type Service struct {
	Cluster string `json:"cluster"`
	Service string `json:"service"`
	Region  string `json:"region,omitempty"`
}

// A Webhook receives each new floor as a signed POST.
type Webhook struct {
	URL        string `json:"url"`
	Secret     string `json:"secret,omitempty"`
	SecretFile string `json:"secret_file,omitempty"`
}

// Pull is an autoscaler that fetches its floor, so that nothing is written to it.
type Pull struct {
	// Tolerance is the share of its target within which the autoscaler ignores a metric.
	Tolerance *float64 `json:"tolerance,omitempty"`
}

// The units in which a weighted group counts its capacity.
const (
	UnitWeight = "weight"
	UnitVCPU   = "vcpu"
	UnitMemory = "memory-mib"
)

// A place is the set field of a Ref.
type place interface {
	fmt.Stringer
	Validate() error
}

type choice struct {
	kind  string
	set   bool
	place place
}

func (r Ref) choices() [7]choice {
	return [...]choice{
		{"hpa", r.HPA != nil, r.HPA},
		{"keda", r.KEDA != nil, r.KEDA},
		{"knative", r.Knative != nil, r.Knative},
		{"asg", r.ASG != nil, r.ASG},
		{"ecs", r.ECS != nil, r.ECS},
		{"webhook", r.Webhook != nil, r.Webhook},
		{"pull", r.Pull != nil, r.Pull},
	}
}

func (r Ref) chosen() choice {
	for _, c := range r.choices() {
		if c.set {
			return c
		}
	}
	return choice{}
}

// Kind returns the config key of the field that is set, such as "hpa".
func (r Ref) Kind() string { return r.chosen().kind }

// Object returns the Kubernetes object that r names, or nil for a target elsewhere.
func (r Ref) Object() *Object { return cmp.Or(r.HPA, r.KEDA, r.Knative) }

// Namespace returns the Kubernetes namespace of the target, or "" if it has none.
func (r Ref) Namespace() string { return cmp.Or(r.HPA, r.KEDA, r.Knative, &Object{}).Namespace }

// InAWS reports whether r is an Auto Scaling group or an ECS service.
func (r Ref) InAWS() bool { return r.ASG != nil || r.ECS != nil }

// Region returns the AWS Region that r names, or "" if it names none.
func (r Ref) Region() string {
	return cmp.Or(r.ASG, &Group{}).Region + cmp.Or(r.ECS, &Service{}).Region
}

// WithoutRegion returns the same target in the default Region.
func (r Ref) WithoutRegion() Ref {
	if g := r.ASG; g != nil {
		r.ASG = &Group{Name: g.Name, Unit: g.Unit}
	}
	if s := r.ECS; s != nil {
		r.ECS = &Service{Cluster: s.Cluster, Service: s.Service}
	}
	return r
}

// String names the target for people, as in "hpa shop/checkout". It holds no secret.
func (r Ref) String() string {
	c := r.chosen()
	if !c.set {
		return "no target"
	}
	return strings.TrimSpace(c.kind + " " + c.place.String())
}

// ID is a stable identity that holds no secret. Two workloads with one ID would fight over a
// minimum. Many may share a webhook or be pulled, so the identity of those includes the workload.
func (r Ref) ID(workload string) string {
	switch {
	case r.Webhook != nil:
		sum := sha256.Sum256([]byte(r.Webhook.URL))
		return fmt.Sprintf("webhook/%x/%s", sum[:8], workload)
	case r.Pull != nil:
		return "pull/" + workload
	}
	return strings.Replace(r.String(), " ", "/", 1)
}

// Expand returns a copy in which fill has rewritten each name, for one member of a fleet. A
// webhook's URL stays as it is: a label's value must not decide where requests go.
func (r Ref) Expand(fill func(string) string) Ref {
	for _, o := range []**Object{&r.HPA, &r.KEDA, &r.Knative} {
		if *o != nil {
			*o = &Object{Namespace: fill((*o).Namespace), Name: fill((*o).Name)}
		}
	}
	if g := r.ASG; g != nil {
		r.ASG = &Group{Name: fill(g.Name), Region: fill(g.Region), Unit: g.Unit}
	}
	if s := r.ECS; s != nil {
		r.ECS = &Service{Cluster: fill(s.Cluster), Service: fill(s.Service), Region: fill(s.Region)}
	}
	return r
}

// Validate checks that r names exactly one target, by names that its system could have.
func (r Ref) Validate() error {
	var all, set []string
	for _, c := range r.choices() {
		all = append(all, c.kind)
		if c.set {
			set = append(set, c.kind)
		}
	}
	switch len(set) {
	case 0:
		return fmt.Errorf("a target needs one of %s", strings.Join(all, ", "))
	case 1:
		if err := r.chosen().place.Validate(); err != nil {
			return &schedule.FieldError{Field: set[0], Problem: err.Error()}
		}
		return nil
	}
	return fmt.Errorf("a target is one system, but this has %s; keep one", strings.Join(set, " and "))
}

// A nameRule is what one system allows in a name.
type nameRule struct {
	pattern *regexp.Regexp
	longest int // a count in the pattern would take milliseconds to compile, at every start
	hint    string
}

var (
	kubeName   = nameRule{regexp.MustCompile(`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`), 253, "lower-case letters, digits, '-' and '.'"}
	groupName  = nameRule{regexp.MustCompile(`^[ -9;-~]+$`), 255, "the group's name, not its ARN"}
	ecsName    = nameRule{regexp.MustCompile(`^[-\w]+$`), 255, "the name, not the ARN"}
	regionName = nameRule{regexp.MustCompile(`^([a-z]+(-[a-z]+)+-\d+)?$`), 63, "a Region such as eu-west-1"}
)

func (n nameRule) check(field, value string) error {
	switch {
	case len(value) <= n.longest && n.pattern.MatchString(value):
		return nil
	case value == "":
		return fmt.Errorf("%s is missing", field)
	}
	return fmt.Errorf("%s %q is not valid; use %s", field, value, n.hint)
}

// Validate reports a name that Kubernetes would not allow.
func (o Object) Validate() error {
	return cmp.Or(kubeName.check("namespace", o.Namespace), kubeName.check("name", o.Name))
}

func (g Group) String() string { return strings.TrimPrefix(g.Region+"/"+g.Name, "/") }

// Validate reports a name or a unit that AWS would not allow.
func (g Group) Validate() error {
	switch g.Unit {
	case "", UnitWeight, UnitVCPU, UnitMemory:
		return cmp.Or(groupName.check("name", g.Name), regionName.check("region", g.Region))
	}
	return fmt.Errorf("unit %q is not %s, %s or %s", g.Unit, UnitWeight, UnitVCPU, UnitMemory)
}

func (s Service) String() string { return path.Join(s.Region, s.Cluster, s.Service) }

// Validate reports a name that AWS would not allow.
func (s Service) Validate() error {
	return cmp.Or(ecsName.check("cluster", s.Cluster), ecsName.check("service", s.Service), regionName.check("region", s.Region))
}

func (w Webhook) String() string { return redact.URL(w.URL) }

// Validate reports a setting that cannot be right. It reads no file.
func (w Webhook) Validate() error {
	if u, err := url.Parse(w.URL); err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https") {
		return errors.New("url must start with http:// or https:// and name a host")
	}
	if w.Secret != "" && w.SecretFile != "" {
		return errors.New("secret and secret_file are both set; keep one")
	}
	return nil
}

func (Pull) String() string { return "" }

// Validate reports a tolerance that is no share.
func (p Pull) Validate() error {
	if t := p.Tolerance; t != nil && !(*t >= 0 && *t < 1) {
		return fmt.Errorf("tolerance is %g, but must be a share from 0 to below 1, such as 0.1", *t)
	}
	return nil
}
