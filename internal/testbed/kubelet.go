package testbed

import (
	"context"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
)

// ReadyPods stands in for the kubelets of one Deployment of [Kube.Autoscaled]. It marks each pod ready
// once that is as old as the warm-up, and the real controllers count it. No container runs.
func (k *Kube) ReadyPods(namespace, name string, warmup time.Duration) {
	k.t.Helper()
	config := k.Config(k.Admin)
	config.QPS = -1
	client, err := kubernetes.NewForConfig(config)
	require.NoError(k.t, err)
	pods := client.CoreV1().Pods(namespace)
	go wait.UntilWithContext(k.t.Context(), func(ctx context.Context) {
		pending, err := pods.List(ctx, metav1.ListOptions{LabelSelector: "app=" + name, FieldSelector: "status.phase=Pending"})
		if err != nil {
			return
		}
		for _, pod := range pending.Items {
			if time.Since(pod.CreationTimestamp.Time) >= warmup {
				pod.Status.Phase = corev1.PodRunning
				pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()}}
				_, _ = pods.UpdateStatus(ctx, &pod, metav1.UpdateOptions{}) // the next round tries again
			}
		}
	}, time.Second)
}
