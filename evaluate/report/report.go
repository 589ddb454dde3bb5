// Package report renders backtests, savings and plans: as text for a terminal, as JSON, and as one HTML
// file that needs no network and no script.
package report

import (
	"encoding/json"
	"io"

	"github.com/floorcast/floorcast/evaluate"
)

// Version is the format version of [JSON].
const Version = 1

// A Report is the backtests of one run.
type Report struct {
	Results  []*evaluate.Result `json:"workloads"` // in the order of [evaluate.ByGain]
	Failures []Failure          `json:"failures,omitempty"`
}

// A Failure is a workload that could not be backtested.
type Failure struct {
	Name  string `json:"name"`
	Error string `json:"error"`
}

// JSON writes every figure of r, but not the series behind its charts.
func JSON(w io.Writer, r Report) error {
	if r.Results == nil {
		r.Results = []*evaluate.Result{}
	}
	return writeJSON(w, struct {
		Version int            `json:"version"`
		Fleet   evaluate.Fleet `json:"fleet"`
		Report
	}{Version, evaluate.SumUp(r.Results), r})
}

func writeJSON[Document any](w io.Writer, document Document) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(document)
}
