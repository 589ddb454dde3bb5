package check

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/schedule"
)

// A Report is all that a check found.
type Report struct {
	Offline   bool       `json:"offline"`
	Problems  int        `json:"problems"`
	Warnings  int        `json:"warnings"`
	Findings  Findings   `json:"findings,omitempty"` // about the file as a whole
	Workloads []Workload `json:"workloads"`
}

// A Workload is the report on one workload, on a fleet, or on a member of a fleet.
type Workload struct {
	Name     string           `json:"name"`
	Mode     string           `json:"mode,omitempty"`
	ForEach  string           `json:"for_each,omitempty"`
	Contract []schedule.Entry `json:"contract,omitempty"`
	// Origins names the layers that gave each setting, the highest first, where there are several.
	Origins  config.Origins `json:"origins,omitempty"`
	Target   *Target        `json:"target,omitempty"`
	Running  *int           `json:"running,omitempty"` // replicas, by the target or else the replicas query
	Signals  []Signal       `json:"signals,omitempty"`
	Guards   []Guard        `json:"guards,omitempty"`
	Findings Findings       `json:"findings,omitempty"`
	Members  []Workload     `json:"members,omitempty"`

	config *config.Workload
}

// A Target is a workload's autoscaler. Its numbers are left out where they could not be read.
type Target struct {
	Name     string `json:"name"`
	Min      *int   `json:"min,omitempty"`
	Max      *int   `json:"max,omitempty"`
	Baseline *int   `json:"baseline,omitempty"`
}

// A Signal is the history that the source holds of one signal.
type Signal struct {
	Name              string    `json:"name"`
	From              time.Time `json:"from"`
	HistorySeconds    float64   `json:"history_seconds"` // measured, so without the gaps
	Gaps              int       `json:"gaps"`
	LongestGapSeconds float64   `json:"longest_gap_seconds"`
	Latest            float64   `json:"latest"` // the newest final sample
	LatestAt          time.Time `json:"latest_at"`
	Implies           int       `json:"implies"` // the replicas that Latest asks for
	Backlog           *float64  `json:"backlog,omitempty"`
}

// A Guard is the present state of a guard that could be read.
type Guard struct {
	Name   string `json:"name"`
	Active bool   `json:"active"`
}

// A Severity says whether a finding fails the check.
type Severity string

// The severities.
const (
	Problem Severity = "problem" // floorcast would not work, or would work from wrong numbers
	Warning Severity = "warning"
)

func problemIf(serious bool) Severity {
	if serious {
		return Problem
	}
	return Warning
}

// A Finding is one fault, and its fix.
type Finding struct {
	Severity Severity `json:"severity"`
	Subject  string   `json:"subject"` // such as "signal load" or "target"
	Text     string   `json:"text"`
}

// Findings holds each finding once.
type Findings []Finding

func (all *Findings) add(severity Severity, subject, format string, args ...any) {
	if f := (Finding{severity, subject, fmt.Sprintf(format, args...)}); !slices.Contains(*all, f) {
		*all = append(*all, f)
	}
}

// sort puts the problems first.
func (all *Findings) sort() {
	slices.SortStableFunc(*all, func(a, b Finding) int { return cmp.Compare(a.Severity, b.Severity) })
}

// count counts and sorts the findings.
func (r *Report) count(findings Findings, workloads []Workload) {
	findings.sort()
	for _, f := range findings {
		if f.Severity == Problem {
			r.Problems++
		} else {
			r.Warnings++
		}
	}
	for _, w := range workloads {
		r.count(w.Findings, w.Members)
	}
}

// Refused returns the report on a file that could not be loaded.
func Refused(err error, o Options) *Report {
	return &Report{Offline: o.Offline, Problems: 1, Findings: Findings{{Problem, "file", err.Error()}}, Workloads: []Workload{}}
}
