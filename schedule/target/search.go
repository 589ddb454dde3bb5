package target

import (
	"fmt"

	"github.com/floorcast/floorcast/schedule"
)

// A Search is the result of looking for one instance's marks on the targets themselves.
type Search struct {
	Found []Marked
	Gaps  []Gap
}

// A Marked is a target that carries marks.
type Marked struct {
	Ref   Ref
	Marks schedule.Marks
}

// A Gap is a place that could not be searched.
type Gap struct {
	Place string // as in "hpa targets in namespace shop"
	Err   error
	// OutOfReach says that this process has no access to the place, and knows of no target there.
	// Most installations have such places, so they are worth a note. Any other gap is a failure.
	OutOfReach bool
}

func (g Gap) Error() string { return fmt.Sprintf("%s could not be searched: %v", g.Place, g.Err) }
func (g Gap) Unwrap() error { return g.Err }

// Add takes in a target whose encoded marks are the instance's. Marks that cannot be read may be
// the instance's too, so they are a gap.
func (s *Search) Add(instance string, ref Ref, marks string) {
	if m, err := DecodeMarks(marks); err != nil {
		s.Gaps = append(s.Gaps, Gap{Place: ref.String(), Err: err})
	} else if m.Instance == instance {
		s.Found = append(s.Found, Marked{ref, m})
	}
}

// Merge takes in the results of another search.
func (s *Search) Merge(other Search) {
	s.Found, s.Gaps = append(s.Found, other.Found...), append(s.Gaps, other.Gaps...)
}
