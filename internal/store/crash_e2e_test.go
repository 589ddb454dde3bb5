//go:build e2e

package store

import "testing"

func TestE2E200KillsLoseNothingCommitted(t *testing.T) { killRepeatedly(t, 200) }
