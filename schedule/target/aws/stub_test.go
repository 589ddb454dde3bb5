package aws_test

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/floorcast/floorcast/internal/testbed"
)

// A stub answers AWS calls with what a test has set, for what moto cannot show.
type stub struct {
	mu      sync.Mutex
	answers map[string]answer
	calls   map[string][]string // the bodies, by action
}

// An answer gives the inside of a result, or an error's code. n counts the calls before this one.
type answer func(body string, n int) (result, code string)

func always(result string) answer { return func(string, int) (string, string) { return result, "" } }
func failing(code string) answer  { return func(string, int) (string, string) { return "", code } }

func members(list string, items ...string) string {
	if items == nil {
		return ""
	}
	return fmt.Sprintf("<%s><member>%s</member></%[1]s>", list, strings.Join(items, "</member><member>"))
}

func groupXML(name, more string) string {
	return "<AutoScalingGroupName>" + name + "</AutoScalingGroupName><MinSize>2</MinSize><MaxSize>10</MaxSize><DesiredCapacity>4</DesiredCapacity>" + more
}

func policyXML(more string) string {
	return members("ScalingPolicies", "<AutoScalingGroupName>web</AutoScalingGroupName>"+more)
}

const tracking = "<TargetTrackingConfiguration><TargetValue>50</TargetValue></TargetTrackingConfiguration>"

// startStub serves the group web and the service prod/web, unless answers says otherwise.
func startStub(t *testing.T, answers map[string]answer) *stub {
	s := &stub{calls: map[string][]string{}, answers: map[string]answer{
		"DescribeAutoScalingGroups": always(members("AutoScalingGroups", groupXML("web", ""))),
		"DescribePolicies":          always(policyXML(tracking)),
		"DescribeServices":          always(`"services":[{"serviceName":"web","serviceArn":"arn","status":"ACTIVE"}]`),
		"DescribeScalableTargets":   always(`"ScalableTargets":[{"ResourceId":"service/prod/web","MinCapacity":2,"MaxCapacity":10}]`),
		"DescribeScalingPolicies":   always(`"ScalingPolicies":[{"ResourceId":"service/prod/web","TargetTrackingScalingPolicyConfiguration":{}}]`),
	}}
	maps.Copy(s.answers, answers)
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	testbed.UseAWS(t, server.URL)
	return s
}

func (s *stub) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	form, _ := url.ParseQuery(string(body))
	_, action, isJSON := strings.Cut(r.Header.Get("X-Amz-Target"), ".")
	action = cmp.Or(action, form.Get("Action"))
	s.mu.Lock()
	defer s.mu.Unlock()
	var result, code string
	if a := s.answers[action]; a != nil {
		result, code = a(string(body), len(s.calls[action]))
	}
	s.calls[action] = append(s.calls[action], string(body))
	if code != "" {
		w.WriteHeader(http.StatusBadRequest)
	}
	switch {
	case isJSON && code != "":
		fmt.Fprintf(w, `{"__type":%q,"message":"no"}`, code)
	case isJSON:
		fmt.Fprintf(w, "{%s}", result)
	case code != "":
		fmt.Fprintf(w, "<ErrorResponse><Error><Code>%s</Code><Message>no</Message></Error></ErrorResponse>", code)
	default:
		fmt.Fprintf(w, "<%sResponse><%[1]sResult>%s</%[1]sResult></%[1]sResponse>", action, result)
	}
}

func (s *stub) called(action string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.calls[action]
}
