package evaluate

import (
	"fmt"
	"math"
	"time"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/internal/prose"
	follow "github.com/floorcast/floorcast/schedule/demand"
)

// doubts returns a note for each way in which the signal's samples may not be the demand.
func (s *Signal) doubts(period series.Range) (notes []string) {
	outliers, largest := 0, 0
	for i, v := range s.withOutliers.Values {
		if v > 0 && math.IsNaN(s.Load.Values[i]) {
			if outliers++; outliers == 1 || v > s.withOutliers.Values[largest] {
				largest = i
			}
		}
	}
	if outliers > 0 {
		notes = append(notes, fmt.Sprintf("The load of %q reads %.3g at %s, which is far too high to be demand. Such samples (%s in all) count as gaps.",
			s.Name, s.withOutliers.Values[largest], s.Load.Time(largest).UTC().Format(time.RFC3339), prose.Figure(float64(outliers))))
	}
	for _, problem := range follow.Review(s.Load, period) {
		problem.Name = s.Name
		notes = append(notes, fmt.Sprintf("The samples may not be the demand: %s.", problem))
	}
	return notes
}
