package file

import (
	"fmt"
	"maps"
	"slices"
)

func (r *replyReader) metricData(page *reply) error {
	for _, m := range page.MetricDataResults {
		// PartialData also marks the earlier pages of a whole reply. NextToken tells if more is due.
		if m.StatusCode == "Forbidden" || m.StatusCode == "InternalError" {
			return failure(m.ID + ": " + m.StatusCode)
		}
		if len(m.Timestamps) != len(m.Values) {
			return fmt.Errorf("metric %.80q has %d timestamps for %d values; save the reply again, unchanged", m.ID, len(m.Timestamps), len(m.Values))
		}
		labels := []string{m.ID, m.Label}
		if m.Label == m.ID {
			labels = labels[:1]
		}
		if err := r.series(labels, len(m.Values), func(i int) (scalar, scalar) { return m.Timestamps[i], m.Values[i] }); err != nil {
			return err
		}
	}
	return nil
}

func (r *replyReader) statistics(page *reply) error {
	for _, p := range page.Datapoints {
		values := map[string]*scalar{"Sum": p.Sum, "Average": p.Average, "Maximum": p.Maximum, "Minimum": p.Minimum, "SampleCount": p.SampleCount}
		maps.Copy(values, p.ExtendedStatistics)
		maps.DeleteFunc(values, func(_ string, v *scalar) bool { return v == nil })
		for _, statistic := range slices.Sorted(maps.Keys(values)) {
			if err := r.series([]string{page.Label, statistic}, 1, func(int) (scalar, scalar) { return p.Timestamp, *values[statistic] }); err != nil {
				return err
			}
		}
	}
	return nil
}
