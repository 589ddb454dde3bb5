package discover

import (
	"cmp"
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/dynamic"

	"github.com/floorcast/floorcast/schedule/target/kube"
)

// separateLists is how many selectors of one namespace get a request each, in one pass. The rest share
// a list of all its pods, since the API server goes through all of those for each request.
const separateLists = 4

// A podLister lists the pods of many autoscalers in few requests. The zero value is ready for use.
type podLister struct {
	mu         sync.Mutex
	namespaces map[string]*namespacePods
}

type namespacePods struct {
	asked int
	all   func() ([]*kube.Object[pod], error)
}

// reset forgets what has been listed.
func (l *podLister) reset() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.namespaces = nil
}

func (l *podLister) list(ctx context.Context, client dynamic.Interface, namespace string, selector labels.Selector) ([]pod, error) {
	request := func(selector labels.Selector) ([]*kube.Object[pod], error) {
		objects, _, err := kube.List[pod](ctx, client, kube.Scope{Resource: kube.Pods, Namespace: namespace, Labels: selector.String()})
		return objects, err
	}
	read := func() ([]*kube.Object[pod], error) { return request(selector) }

	l.mu.Lock()
	if l.namespaces == nil {
		l.namespaces = map[string]*namespacePods{}
	}
	n := cmp.Or(l.namespaces[namespace], &namespacePods{})
	l.namespaces[namespace] = n
	if n.asked++; n.asked > separateLists {
		if n.all == nil {
			n.all = sync.OnceValues(func() ([]*kube.Object[pod], error) { return request(labels.Everything()) })
		}
		read = n.all
	}
	l.mu.Unlock()

	objects, err := read()
	var pods []pod
	for _, o := range objects {
		if o.Err == nil && selector.Matches(o.Body.Metadata.Labels) {
			pods = append(pods, o.Body)
		}
	}
	return pods, err
}
