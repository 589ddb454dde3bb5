// Package config reads and validates floorcast's config file.
package config

import (
	"time"

	"github.com/robfig/cron/v3"
)

// Defaults of the file.
const (
	defaultInstance  = "floorcast"
	defaultCycle     = "* * * * *"
	DefaultRetention = 400 * day
	DefaultWarmup    = 3 * time.Minute
	DefaultStep      = time.Minute
	DefaultHistory   = 28 * day

	day = 24 * time.Hour
)

// Config is the whole file, with its defaults filled in.
type Config struct {
	// Instance names this installation in the marks that it leaves on targets.
	Instance string `json:"instance,omitempty"`
	// Cycle is the cron spec on which floors are decided.
	Cycle string `json:"cycle,omitempty"`
	// Retention is how long history is kept.
	Retention time.Duration `json:"retention,omitempty"`
	// AuditRetention is how long the audit log is kept.
	AuditRetention time.Duration `json:"audit_retention,omitempty"`

	Sources        map[string]Source `json:"sources,omitempty"`
	Ceilings       []SharedCeiling   `json:"ceilings,omitempty"`
	Overlays       []Overlay         `json:"overlays,omitempty"`
	Specs          []Spec            `json:"workloads,omitempty"`
	Discovery      *Discovery        `json:"discovery,omitempty"`
	API            API               `json:"api,omitzero"`
	LeaderElection *LeaderElection   `json:"leader_election,omitempty"`

	// Workloads are the Specs, made ready to use.
	Workloads []*Workload `json:"-"`

	schedule     cron.Schedule
	interval     time.Duration
	holidayFiles map[string]holidayFile // by the name that workloads give
}

// Schedule returns the parsed Cycle.
func (c *Config) Schedule() cron.Schedule { return c.schedule }

// Interval returns the longest time between two cycles.
func (c *Config) Interval() time.Duration { return c.interval }

// LeaderElection makes the replicas of one instance choose a single writer through a Kubernetes Lease.
type LeaderElection struct {
	// Namespace holds the Lease and the ConfigMaps that the replicas share.
	Namespace string `json:"namespace"`
}
