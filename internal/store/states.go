package store

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/floorcast/floorcast/internal/boltfile"
	"github.com/floorcast/floorcast/schedule"
)

// A WorkloadState is what a workload needs to carry on after a restart.
type WorkloadState struct {
	State    schedule.State    `json:"state"`
	Decision schedule.Decision `json:"decision"` // the latest that was stored, to serve until the next

	Ceilings []schedule.CeilingWarning `json:"ceilings,omitempty"`
	Warmups  schedule.Warmups          `json:"warmups,omitempty"`
	// Unclaimed is since when no workload has named its target, while one still may.
	Unclaimed time.Time `json:"unclaimed,omitzero"`
}

// States returns the state of every workload.
func (s *Store) States() (map[string]WorkloadState, error) {
	states := map[string]WorkloadState{}
	err := s.history.View(func(tx boltfile.Tx) error {
		return tx.Table(tableStates).Each(func(key, value []byte) error {
			var state WorkloadState
			err := unpackRecord(value, &state)
			states[string(key)] = state
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	return states, nil
}

// records are the parts of a commit other than samples, encoded before the store is locked.
type records struct {
	forget []string
	states map[string][]byte
	audit  []auditRecord
}

func encodeRecords(c Commit) (r records, err error) {
	r = records{forget: c.Forget, states: make(map[string][]byte, len(c.States))}
	for workload, state := range c.States {
		if workload == "" || len(workload) > MaxName {
			return r, fmt.Errorf("store the state of workload %.80q: its name must have 1 to %d bytes", workload, MaxName)
		}
		if r.states[workload], err = packRecord(state); err != nil {
			return r, fmt.Errorf("store the state of workload %q: %w", workload, err)
		}
	}
	for _, e := range c.Audit {
		r.audit = append(r.audit, recordOf(e))
	}
	return r, nil
}

func (r records) write(tx boltfile.Tx) error {
	states := tx.Table(tableStates)
	for _, workload := range r.forget {
		if err := states.Delete([]byte(workload)); err != nil {
			return err
		}
	}
	for _, workload := range slices.Sorted(maps.Keys(r.states)) {
		if err := states.Put([]byte(workload), r.states[workload]); err != nil {
			return err
		}
	}
	return appendAudit(tx, r.audit)
}

// States are JSON, so that they can gain fields, compressed against a dictionary. So were the audit
// entries of format 1.
var recordPacker = newPacker(zstd.SpeedDefault, recordDictionary)

// recordDictionary is part of the format: with any other text, no stored record can be read.
const recordDictionary = `"unread":1,"unread_since":"","keeping":true,"kept":1,"awaited":1,"awaited_since":"` +
	`{"kind":"window","name":"},{"kind":"event","name":"},{"kind":"guard","name":"},{"kind":"pin","name":"},{"kind":"spare","replicas":` +
	`},{"kind":"no_forecast","name":"},{"kind":"stale","name":"},{"kind":"flat","name":"","value":","detail":"},{"kind":"max","replicas":` +
	`},{"kind":"hold","replicas":},{"kind":"interval","replicas":,"time":"2027-01-01T00:00:00Z"},{"kind":"step","replicas":` +
	`{"state":{"started":true,"floor":1,"last_rise":"2027-01-01T00:00:00Z","last_fall":"2027-01-01T00:00:00Z","low_since":"2027-01-01T00:00:00Z"},"decision":` +
	`{"at":"2027-01-01T00:00:00Z","workload":"","kind":"floor","from":1,"to":1,"cause":"the forecast needs replicas","by":"",` +
	`"decision":{"at":"2027-01-01T00:00:00Z","floor":1,"previous":1,"wanted":1,"baseline":0,"utilization":0.7,"quantile":0.98,"lead":600000000000,` +
	`"reasons":[{"kind":"baseline","replicas":1},{"kind":"min","replicas":2},{"kind":"forecast","name":"load","replicas":1,"expected":1,"high":1,"capacity":100}],"decider":1}}`

func packRecord[T WorkloadState | AuditEntry](record T) ([]byte, error) {
	text, err := json.Marshal(record)
	if err != nil {
		return nil, err
	}
	return recordPacker().EncodeAll(text, nil), nil
}

func unpackRecord[T WorkloadState | AuditEntry](packed []byte, record *T) error {
	text, err := recordPacker().DecodeAll(packed, nil)
	if err == nil {
		err = json.Unmarshal(text, record)
	}
	if err != nil {
		return boltfile.Damaged(err)
	}
	return nil
}
