package file

import "slices"

// An azureMetric is one metric in a reply of Azure Monitor, as `az monitor metrics list` prints it too.
type azureMetric struct {
	Name                    struct{ Value string }
	ErrorCode, ErrorMessage string
	Timeseries              []struct {
		MetadataValues []struct{ Value string }
		Data           []azurePoint
	}
}

// An azurePoint has the aggregations that were asked for, or none in a gap.
type azurePoint struct {
	TimeStamp                               scalar
	Total, Average, Maximum, Minimum, Count scalar
}

var azureAggregations = [...]string{"total", "average", "maximum", "minimum", "count"}

func (p azurePoint) values() [len(azureAggregations)]scalar {
	return [...]scalar{p.Total, p.Average, p.Maximum, p.Minimum, p.Count}
}

func (r *replyReader) azure(page *reply) error {
	for _, m := range page.Value {
		r.known = r.known || m.Timeseries != nil
		if m.ErrorCode != "" && m.ErrorCode != "Success" {
			return failure(m.ErrorCode + ": " + m.ErrorMessage)
		}
		for _, s := range m.Timeseries {
			labels := []string{m.Name.Value}
			for _, dimension := range s.MetadataValues {
				labels = append(labels, dimension.Value)
			}
			if err := r.azureSeries(labels, s.Data); err != nil {
				return err
			}
		}
	}
	return nil
}

// azureSeries adds a series for each aggregation, which is part of the name only if there are several.
func (r *replyReader) azureSeries(labels []string, points []azurePoint) error {
	var present []int
	for k := range azureAggregations {
		if slices.ContainsFunc(points, func(p azurePoint) bool { return p.values()[k] != "" }) {
			present = append(present, k)
		}
	}
	for _, k := range present {
		labels := slices.Clip(labels)
		if len(present) > 1 {
			labels = append(labels, azureAggregations[k])
		}
		if err := r.series(labels, len(points), func(i int) (scalar, scalar) { return points[i].TimeStamp, points[i].values()[k] }); err != nil {
			return err
		}
	}
	return nil
}
