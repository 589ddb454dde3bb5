// Package target names the systems that take a floor. Each has a package below this one.
package target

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
