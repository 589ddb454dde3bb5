package report

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/floorcast/floorcast/evaluate"
	"github.com/floorcast/floorcast/internal/prose"
)

// The files that [PullRequest] always writes.
const (
	DescriptionFile = "PULL_REQUEST.md"
	SettingsFile    = "floorcast-settings.yaml"
)

// A File is one file of a pull request. Its name holds no folder.
type File struct{ Name, Body string }

// PatchFiles matches the names of all the patches that [PullRequest] may write, and no other.
const PatchFiles = "floorcast-patch.*"

// PullRequest returns the files with which the advice of r is followed: a description, floorcast's
// settings, and the patches of each autoscaler.
func PullRequest(r Report) []File {
	var text strings.Builder
	fmt.Fprintf(&text, "# Follow floorcast's advice\n\n%s\n\n", overview(r.Results))
	fmt.Fprintf(&text, "Apply all of a workload's advice, or none: the figures hold only for the whole. First merge `%s` into floorcast's config, "+
		"and see `floorcast status` show the workload as enforced. Then patch its autoscaler. Run the commands in this folder. "+
		"If the backtest was given flags such as `--capacity` or `--warmup`, put those in the config too.\n", SettingsFile)
	var patches []File
	stems := map[string]bool{}
	for _, result := range r.Results {
		v := result.Verdict
		if v.Paste.Floorcast == "" && v.Paste.Autoscaler == "" && !v.Finding.Helps() {
			continue
		}
		fmt.Fprintf(&text, "\n## %s\n\n**%s**\n\n", markdown(result.Name), markdown(v.Headline))
		for _, line := range v.Grounds() {
			fmt.Fprintf(&text, "- %s\n", markdown(line))
		}
		if v.Paste.Enforce != "" {
			text.WriteString("\nIts own settings keep it in shadow mode, whatever the config says. Enforce the floors first:\n\n" + indented(v.Paste.Enforce))
		}
		if v.Paste.Autoscaler == "" {
			continue
		}
		code := v.Paste.Autoscaler
		if len(v.Paste.Patches) == 0 {
			text.WriteString("\nThere is no patch, since the autoscaler's own settings could not be read. Set these by hand:\n\n")
		} else {
			text.WriteString("\nOnce the floors are enforced, patch the autoscaler:\n\n")
			code = ""
		}
		stem := uniqueStem(result.Name, stems)
		for _, p := range v.Paste.Patches {
			name := strings.Replace(PatchFiles, "*", stem+"."+p.Name, 1)
			patches, code = append(patches, File{name, p.Body}), code+p.Command+name+"\n"
		}
		text.WriteString(indented(code))
	}
	return append([]File{{DescriptionFile, text.String()}, {SettingsFile, advisedSettings(r.Results)}}, patches...)
}

var inPattern = regexp.MustCompile(`[\\*?[]`)

// advisedSettings returns the part of a config that changes.
func advisedSettings(results []*evaluate.Result) string {
	var workloads, overlays strings.Builder
	for _, r := range results {
		keys := r.Verdict.Paste.Floorcast
		if r.Verdict.Finding.Helps() {
			keys = "mode: enforce\n" + keys
		}
		switch {
		case keys == "":
		case r.Verdict.Paste.Overlay:
			fmt.Fprintf(&overlays, "  - match: {names: [%q]}\n%s", inPattern.ReplaceAllString(r.Name, `\$0`), indented(keys))
		default:
			fmt.Fprintf(&workloads, "  - name: %q\n%s", r.Name, indented(keys))
		}
	}
	text := "# From `floorcast backtest`.\n"
	if workloads.Len() > 0 {
		text += "# Merge each of these into the workload of that name.\nworkloads:\n" + workloads.String()
	}
	if overlays.Len() > 0 {
		text += "# Add these after your other overlays: in a config folder, under a name that sorts last.\n" +
			"# A fleet's own keys win over them, so change those that say otherwise.\noverlays:\n" + overlays.String()
	}
	return text
}

func indented(text string) string {
	var b strings.Builder
	for line := range strings.Lines(text) {
		if line = strings.TrimSuffix(line, "\n"); line != "" {
			b.WriteString("    " + prose.Printable(line))
		}
		b.WriteByte('\n')
	}
	return b.String()
}

var (
	markup    = regexp.MustCompile("[\\\\`*_\\[\\]<>&#@|~]")
	notInStem = regexp.MustCompile(`[^a-z0-9-]+`)
)

// markdown keeps a user's words from becoming markup.
func markdown(words string) string { return markup.ReplaceAllString(prose.Printable(words), `\$0`) }

// uniqueStem turns a workload's name into a part of a file's name that is safe on any system and in a shell.
func uniqueStem(name string, taken map[string]bool) string {
	base := notInStem.ReplaceAllString(strings.ToLower(name), "_")
	base = base[:min(len(base), 120)]
	stem := base
	for n := 2; taken[stem]; n++ {
		stem = fmt.Sprint(base, "_", n)
	}
	taken[stem] = true
	return stem
}
