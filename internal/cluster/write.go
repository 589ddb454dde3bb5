package cluster

import (
	"context"
	"fmt"
	"maps"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"github.com/floorcast/floorcast/internal/control"
)

const concurrentWrites = 8

var conflictBackoff = wait.Backoff{Steps: 10, Duration: 10 * time.Millisecond, Factor: 1.6, Jitter: 1}

// write makes one request for each ConfigMap that changes, and two more for each conflict.
func (c *configMapControl) write(ctx context.Context, edits control.Edits) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	byShard := map[string]control.Edits{}
	for e, text := range edits {
		name := c.cluster.options.Instance + "-" + shardOf(e)
		if byShard[name] == nil {
			byShard[name] = control.Edits{}
		}
		byShard[name][e] = text
	}
	var writes errgroup.Group
	writes.SetLimit(concurrentWrites)
	for name, edits := range byShard {
		writes.Go(func() error { return c.writeShard(ctx, name, edits) })
	}
	return writes.Wait()
}

func (c *configMapControl) writeShard(ctx context.Context, name string, edits control.Edits) error {
	s := c.shard(name)
	c.mu.Lock()
	stale := c.unsure[name]
	c.mu.Unlock()
	if _, changes := s.with(edits); !changes && byAnyReplica(edits) {
		stale = true // a change that looks idle may undo one that the watch has yet to bring
	}
	err := retry.OnError(conflictBackoff, overtaken, func() (err error) {
		if stale {
			if s, err = c.fetch(ctx, name); err != nil {
				return err
			}
		}
		stale = true
		return c.put(ctx, s, edits)
	})
	c.mu.Lock()
	c.unsure[name] = err != nil
	c.mu.Unlock()
	if err != nil {
		return fmt.Errorf("write ConfigMap %s/%s: %w", c.cluster.options.Namespace, name, c.cluster.withRemedy(err, configMapPermissions))
	}
	return nil
}

// byAnyReplica reports whether some of the edits are of a kind that not only the leader makes.
func byAnyReplica(edits control.Edits) bool {
	for e := range edits {
		if e.Section == control.SectionOverrides || e.Section == control.SectionScoped || e.Section == control.SectionReleased {
			return true
		}
	}
	return false
}

// overtaken reports whether another writer has changed, created or deleted the ConfigMap.
func overtaken(err error) bool {
	return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err)
}

func (c *configMapControl) fetch(ctx context.Context, name string) (shard, error) {
	s := absent(name, c.shard(name).meta.ResourceVersion)
	cm, err := c.cluster.configMaps.Get(ctx, name, metav1.GetOptions{})
	switch {
	case err == nil:
		s = decodeShard(cm)
	case !apierrors.IsNotFound(err):
		return s, err
	}
	// The watch would never tell when an unlabelled ConfigMap that is in the way has gone.
	if s.err == nil {
		c.take(s)
	}
	return s, nil
}

func (c *configMapControl) put(ctx context.Context, s shard, edits control.Edits) error {
	next, changes := s.with(edits)
	if s.err != nil || !changes {
		return s.err
	}
	cm, err := next.configMap(c.cluster.options.Instance)
	if err != nil {
		return err
	}
	if cm.UID == "" {
		cm, err = c.cluster.configMaps.Create(ctx, cm, metav1.CreateOptions{})
	} else {
		cm, err = c.cluster.configMaps.Update(ctx, cm, metav1.UpdateOptions{})
	}
	if err == nil {
		next.meta = cm.ObjectMeta
		c.take(next)
	}
	return err
}

// with returns s after the edits, and whether they change it.
func (s shard) with(edits control.Edits) (next shard, changes bool) {
	next = shard{meta: s.meta, entries: make(control.Edits, len(s.entries))}
	maps.Copy(next.entries, s.entries)
	for e, text := range edits {
		changes = changes || s.entries[e] != text
		if next.entries[e] = text; text == "" {
			delete(next.entries, e)
		}
	}
	return next, changes
}
