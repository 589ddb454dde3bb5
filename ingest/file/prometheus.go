package file

import (
	"fmt"

	"github.com/floorcast/floorcast/ingest/internal/promapi"
)

func (r *replyReader) prometheus(page *reply) error {
	if kind := page.Data.ResultType; kind != "" && kind != "matrix" {
		return fmt.Errorf("the reply is a %.20q, which holds one instant; ask /api/v1/query_range", kind)
	}
	if page.Data.ResultType == "" && page.Data.Result == nil {
		return nil
	}
	r.known, r.partial = r.known || page.Data.ResultType != "", r.partial || page.IsPartial
	for _, warning := range page.Warnings {
		if promapi.MeansPartial(warning) {
			return fmt.Errorf("the reply is incomplete, as Prometheus warns: %.200q; repair that, and save the reply again", warning)
		}
		r.notef("Prometheus warns: %.200q", warning)
	}
	for _, s := range page.Data.Result {
		err := r.series(valuesByKey(s.Metric), len(s.Values), func(i int) (scalar, scalar) { return s.Values[i][0], s.Values[i][1] })
		if err != nil {
			return err
		}
	}
	return nil
}
