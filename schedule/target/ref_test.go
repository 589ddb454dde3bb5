package target_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/floorcast/floorcast/schedule/target"
)

var web = &target.Object{Namespace: "shop", Name: "web"}

func TestValidate(t *testing.T) {
	for want, ref := range map[string]target.Ref{
		"needs one of hpa, keda":          {},
		"this has hpa and keda":           {HPA: web, KEDA: web},
		"hpa namespace is missing":        {HPA: &target.Object{Name: "web"}},
		`name "../Web" is not valid`:      {Knative: &target.Object{Namespace: "shop", Name: "../Web"}},
		"not its ARN":                     {ASG: &target.Group{Name: "arn:aws:autoscaling:web"}},
		`unit "cores" is not`:             {ASG: &target.Group{Name: "web", Unit: "cores"}},
		`region "evil.test/" is not`:      {ECS: &target.Service{Cluster: "prod", Service: "web", Region: "evil.test/"}},
		"url must start with http://":     {Webhook: &target.Webhook{URL: "hooks.test/floor"}},
		"secret and secret_file are both": {Webhook: &target.Webhook{URL: "https://hooks.test", Secret: "a", SecretFile: "b"}},
		"tolerance is 10":                 {Pull: &target.Pull{Tolerance: new(10.0)}},
	} {
		assert.ErrorContains(t, ref.Validate(), want)
	}
}

func TestIdentity(t *testing.T) {
	hook := func(path string) target.Ref {
		return target.Ref{Webhook: &target.Webhook{URL: "https://me:hunter2@hooks.test/" + path}}
	}
	assert.Equal(t, "hpa/shop/web", target.Ref{HPA: web}.ID("any"))
	assert.Equal(t, "ecs eu-west-1/prod/web", target.Ref{ECS: &target.Service{Cluster: "prod", Service: "web", Region: "eu-west-1"}}.String())
	assert.NotContains(t, hook("hunter2").ID("a")+hook("hunter2").String(), "hunter2")
	assert.NotEqual(t, hook("x").ID("a"), hook("x").ID("b"), "workloads may share a webhook")
	assert.NotEqual(t, hook("x").ID("a"), hook("y").ID("a"))
}

func TestExpandLeavesTheTemplateAndURLsAlone(t *testing.T) {
	assert.Equal(t, "keda SHOP/WEB", target.Ref{KEDA: web}.Expand(strings.ToUpper).String())
	assert.Equal(t, "web", web.Name)
	hook := target.Ref{Webhook: &target.Webhook{URL: "https://hooks.test/$app"}}
	assert.Equal(t, hook, hook.Expand(strings.ToUpper))
}
