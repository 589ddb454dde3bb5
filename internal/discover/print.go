package discover

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"net/url"
	"regexp"
	"slices"

	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/prose"
)

// URLVariable is the environment variable that a printed config names in place of a URL with secrets.
const URLVariable = "PROMETHEUS_URL"

// HoldsSecrets reports whether a URL has a user or a query. A config is shared and committed, so
// it gets neither.
func HoldsSecrets(address string) bool {
	u, err := url.Parse(address)
	return err != nil || u.User != nil || u.RawQuery != ""
}

// Print writes a config file with the addresses and Regions of c's sources, and the derived
// workloads. Notes, and the stubs of what could not be derived, are comments.
func Print(w io.Writer, c *config.Config, findings []Finding) error {
	var out, stubs bytes.Buffer
	comment(&out, "", "From `floorcast discover`. Every workload is in shadow mode, which writes nothing.")
	out.WriteString("sources:\n")
	for _, name := range slices.Sorted(maps.Keys(c.Sources)) {
		switch s := c.Sources[name]; {
		case s.CloudWatch != nil:
			fmt.Fprintf(&out, "  %s:\n    cloudwatch: {region: %q}\n", name, s.CloudWatch.Region)
		case HoldsSecrets(s.Prometheus.URL):
			fmt.Fprintf(&out, "  %s:\n    prometheus: {url: \"${%s}\"}\n", name, URLVariable)
		default:
			fmt.Fprintf(&out, "  %s:\n    prometheus: {url: %q}\n", name, s.Prometheus.URL)
		}
	}
	out.WriteString("workloads:\n")
	for _, f := range findings {
		text, err := f.yaml()
		if err != nil {
			return fmt.Errorf("%s: %w", f.Spec.Name, err)
		}
		if f.Workload == nil {
			stubs.WriteByte('\n')
			comment(&stubs, "", f.Spec.Name+": "+f.Reason)
			writeLines(&stubs, "#  ", text)
			continue
		}
		out.WriteByte('\n')
		for _, warning := range f.Workload.Warnings() {
			comment(&out, "  ", prose.Sentence(warning))
		}
		for _, note := range f.Notes {
			comment(&out, "  ", note)
		}
		writeLines(&out, "  ", text)
	}
	if stubs.Len() > 0 {
		out.WriteString("\n# Not derived. Give a stub what it lacks, and remove the # before its lines.\n" + stubs.String())
	}
	_, err := out.WriteTo(w)
	return err
}

// writeLines puts prefix before each line of text.
func writeLines(out *bytes.Buffer, prefix, text string) {
	out.WriteString(yamlLine.ReplaceAllString(text, prefix+"$0"))
}

// YAML ends a line, and so a comment, at each of these characters.
var yamlLine = regexp.MustCompile(`[^\n\r\x{85}\x{2028}\x{2029}]+`)

func comment(out *bytes.Buffer, indent, text string) {
	fmt.Fprintf(out, "%s# %s\n", indent, prose.Printable(text))
}

// yaml returns the finding as an item of workloads: what was derived, with the annotations but for the mode.
func (f Finding) yaml() (string, error) {
	if f.Spec.Derived == nil {
		return "", nil
	}
	spec := *f.Spec.Derived
	spec.Signals, spec.Max = slices.Clone(spec.Signals), cmp.Or(f.Spec.Max, spec.Max)
	if f.Spec.Warmup != nil {
		spec.Warmup, spec.MeasureWarmup = f.Spec.Warmup, false
	}
	if w := f.Workload; w != nil {
		spec.Signals = slices.Clone(w.Signals)
		if !slices.ContainsFunc(spec.Signals, config.Signal.AssumesCapacity) { // the target then says all that thresholds would
			spec.Autoscaler.Target = w.Autoscaler.Target
			for i := range spec.Signals {
				spec.Signals[i].Threshold = 0
			}
		}
	} else {
		for i := range spec.Signals {
			spec.Signals[i].Query = cmp.Or(spec.Signals[i].Query, "FILL IN")
		}
	}
	return spec.YAML()
}
