package cluster

import (
	"cmp"
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Remove deletes the instance's Lease and ConfigMaps. No replica may be running.
func (c *Cluster) Remove(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	lease := c.leases.Leases(c.options.Namespace).Delete(ctx, c.options.Instance, metav1.DeleteOptions{})
	if apierrors.IsNotFound(lease) {
		lease = nil
	}
	shards := c.configMaps.DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{LabelSelector: instanceLabel + "=" + c.options.Instance})
	return c.withRemedy(cmp.Or(lease, shards), "delete on its Lease, and deletecollection on configmaps")
}
