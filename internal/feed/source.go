package feed

import (
	"time"

	"github.com/floorcast/floorcast/ingest"
	"github.com/floorcast/floorcast/ingest/cloudwatch"
	"github.com/floorcast/floorcast/internal/config"
)

// A Source is a source of the config, opened. One that could not be opened fails every fetch, so
// that a command can still use what is stored.
type Source struct {
	Reader *ingest.Reader // nil with Err
	Err    error

	config config.Source
}

// Open opens a source, without contacting it.
func Open(name string, c config.Source) *Source {
	s := &Source{config: c}
	s.Reader, s.Err = c.Open(name)
	return s
}

// Settle returns how long after its step a sample of q is final, unless it has proved to be later.
func (s *Source) Settle(q ingest.Query) time.Duration {
	if s.Err != nil {
		return 0
	}
	return s.Reader.Settle(q)
}

// Faults returns the ways in which the text of q shows that it does not measure total demand.
func (s *Source) Faults(q ingest.Query) (faults []string) {
	if s.Err != nil {
		return nil
	}
	advice, _ := s.Reader.Lint(q) // a query that cannot be sent fails its fetch
	for _, a := range advice {
		if a.Wrong && !a.IfCounter {
			faults = append(faults, a.Cause+"; "+a.Fix)
		}
	}
	return faults
}

// sums reports whether a sample of q holds all that was counted since the one before.
func (s *Source) sums(q ingest.Query) bool {
	return s.config.CloudWatch != nil && cloudwatch.Sums(q.Text)
}
