package discover

import (
	"bytes"
	"fmt"
	"io"
	"net/url"
	"strings"
	"time"

	"github.com/goccy/go-yaml"
	"github.com/prometheus/common/model"

	"github.com/floorcast/floorcast/internal/config"
)

// URLVariable is the environment variable that a printed config names in place of a URL with secrets.
const URLVariable = "PROMETHEUS_URL"

// HoldsSecrets reports whether a URL has a user or a query. A config is shared and committed, so
// it gets neither.
func HoldsSecrets(address string) bool {
	u, err := url.Parse(address)
	return err != nil || u.User != nil || u.RawQuery != ""
}

// Print writes a config file with the derived workloads, which read from the Prometheus at address
// under the name source. Notes, and the HPAs that could not be derived, are comments.
func Print(w io.Writer, source, address string, findings []Finding) error {
	var out bytes.Buffer
	comment := func(indent, text string) {
		fmt.Fprintf(&out, "%s# %s\n", indent, strings.Join(strings.Fields(text), " "))
	}
	comment("", "From `floorcast discover`. Every workload is in shadow mode, which writes nothing.")
	if HoldsSecrets(address) {
		address = "${" + URLVariable + "}"
	}
	fmt.Fprintf(&out, "sources:\n  %s:\n    prometheus: {url: %q}\nworkloads:\n", source, address)
	for _, f := range findings {
		if f.Reason != "" {
			continue
		}
		text, err := yaml.MarshalWithOptions([]config.Spec{f.Workload}, yaml.IndentSequence(true), yaml.UseLiteralStyleIfMultiline(true), yaml.UseSingleQuote(true),
			yaml.CustomMarshaler(func(d time.Duration) ([]byte, error) { return []byte(model.Duration(d).String()), nil }))
		if err != nil {
			return fmt.Errorf("%s: %w", f.HPA, err)
		}
		out.WriteByte('\n')
		for _, note := range f.Notes {
			comment("  ", note)
		}
		out.Write(text)
	}
	heading := "\n# Not derived:\n"
	for _, f := range findings {
		if f.Reason != "" {
			out.WriteString(heading)
			comment("", f.HPA.String()+": "+f.Reason)
			heading = ""
		}
	}
	_, err := out.WriteTo(w)
	return err
}
