package service

import (
	"fmt"
	"reflect"

	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/store"
)

// Reload puts the config that load returns in force. After an error the running one stays.
func (s *Service) Reload(load func() (*config.Config, error)) error {
	c, err := load()
	if err == nil {
		err = reloadable(s.Config(), c)
	}
	if err == nil {
		err = s.resolve(func(r *resolver) error { return r.install(c) })
	}
	s.refused.Store(&err)
	if err != nil {
		s.log.Error("the config was not reloaded; the running one stays in force", "error", err)
		s.writes.add(store.AuditEntry{At: s.tick(), Kind: AuditReload, Cause: "The config was refused: " + err.Error()})
		return err
	}
	s.log.Info("the config was reloaded")
	s.writes.add(store.AuditEntry{At: s.tick(), Kind: AuditReload, Cause: "The config was reloaded."})
	s.enqueue()
	return nil
}

// reloadable refuses a change to what is fixed for the life of a process.
func reloadable(old, next *config.Config) error {
	fixed := func(key string) error { return fmt.Errorf("a change to %s needs a restart", key) }
	switch {
	case old.Instance != next.Instance:
		return fmt.Errorf("%w; run `floorcast release` first, since targets stay held by the old name", fixed("instance"))
	case !reflect.DeepEqual(old.LeaderElection, next.LeaderElection):
		return fixed("leader_election")
	case !reflect.DeepEqual(old.Discovery, next.Discovery):
		return fixed("discovery")
	case (old.API.TLS == nil) != (next.API.TLS == nil):
		return fixed("whether api.tls is set")
	}
	return nil
}
