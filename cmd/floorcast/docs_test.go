package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/internal/config"
)

var writeReference = flag.Bool("write-reference", false, "rewrite docs/cli.md")

// manual returns the text of each page, by its path.
func manual(t *testing.T) map[string]string {
	t.Helper()
	paths, err := filepath.Glob("../../docs/*.md")
	require.NoError(t, err)
	pages := map[string]string{}
	for _, path := range append(paths, "../../README.md") {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		pages[path] = string(text)
	}
	return pages
}

func TestEveryConfigInTheDocsLoads(t *testing.T) {
	block, whole := regexp.MustCompile("(?s)```yaml\n(.*?)```"), regexp.MustCompile(`(?m)^(sources|workloads|api|discovery):`)
	loaded := 0
	for path, page := range manual(t) {
		for _, example := range block.FindAllStringSubmatch(page, -1) {
			if !whole.MatchString(example[1]) {
				continue
			}
			for _, variable := range regexp.MustCompile(`\$\{([A-Z_]+)\}`).FindAllStringSubmatch(example[1], -1) {
				t.Setenv(variable[1], "https://example.com/long-enough-for-a-token")
			}
			_, err := config.Parse(path, strings.NewReader(example[1]))
			assert.NoError(t, err)
			loaded++
		}
	}
	assert.Greater(t, loaded, 10)
}

func TestEveryLinkInTheDocsLeadsSomewhere(t *testing.T) {
	pages := manual(t)
	link, heading, punctuation := regexp.MustCompile(`\]\(([^):#]*)#?([^):]*)\)`), regexp.MustCompile(`(?m)^#+ (.*)`), regexp.MustCompile(`[^\w -]`)
	for path, page := range pages {
		for _, m := range link.FindAllStringSubmatch(page, -1) {
			to := path
			if m[1] != "" {
				to = filepath.Join(filepath.Dir(path), m[1])
			}
			_, err := os.Stat(to)
			assert.NoError(t, err, "a link in %s", path)
			anchors := []string{""}
			for _, h := range heading.FindAllStringSubmatch(pages[to], -1) {
				anchors = append(anchors, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-"))
			}
			assert.Contains(t, anchors, m[2], "a link from %s to %s", path, to)
		}
	}
}

func TestCommandReference(t *testing.T) {
	var page strings.Builder
	page.WriteString("# Command reference\n\n<!-- `make generate` writes this page from the commands' own help. -->\n\n" +
		"Results go to standard output and diagnostics to standard error. The exit status is 0 for done, 1 for failed and 2 for wrong usage.\n")
	var describe func(*cobra.Command)
	describe = func(parent *cobra.Command) {
		for _, cmd := range parent.Commands() {
			assert.Contains(t, cmd.Example, cmd.CommandPath(), "every --help has an example")
			if cmd.HasSubCommands() {
				describe(cmd)
				continue
			}
			fmt.Fprintf(&page, "\n## %s\n\n%s.\n\n```\n%s\n", strings.TrimPrefix(cmd.CommandPath(), "floorcast "), cmd.Short, cmd.UseLine())
			if flags := cmd.LocalFlags().FlagUsages(); flags != "" {
				page.WriteString("\n" + flags)
			}
			page.WriteString("```\n")
		}
	}
	describe(newRoot())

	const path = "../../docs/cli.md"
	if *writeReference {
		require.NoError(t, os.WriteFile(path, []byte(page.String()), 0o644))
	}
	assert.Equal(t, page.String(), manual(t)[path], "run `make generate`")
}
