package main

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var writeReference = flag.Bool("write-reference", false, "rewrite docs/cli.md")

const referenceHead = `# Command reference

<!-- ` + "`make generate`" + ` writes this page from the commands' own help. -->

Results go to standard output and diagnostics to standard error. The exit status is 0 for done, 1 for failed and 2 for wrong usage. Each command's ` + "`--help`" + ` has examples. Flags that several commands share are listed once, at the end.
`

// A flagGroup is flags that several commands share.
type flagGroup struct {
	topic string
	flags *pflag.FlagSet
}

// sharedFlags returns the groups. Each leaves out the flags of the group that it builds on.
func sharedFlags() []flagGroup {
	bound := func(bind func(*cobra.Command)) *pflag.FlagSet {
		cmd := &cobra.Command{}
		bind(cmd)
		return cmd.Flags()
	}
	files := bound(func(cmd *cobra.Command) { new(fileInput).bind(cmd, timezoneHelp) })
	service := bound(new(client).bind)
	return []flagGroup{
		{"history", without(bound(new(input).bind), files)},
		{"files", files},
		{"a workload", bound(new(settingsFlags).bind)},
		{"overrides", without(newFreezeCommand().Flags(), service)},
		{"the service", service},
	}
}

// without returns the flags of all that shared does not describe in the same words.
func without(all, shared *pflag.FlagSet) *pflag.FlagSet {
	rest := &pflag.FlagSet{}
	all.VisitAll(func(f *pflag.Flag) {
		if same := shared.Lookup(f.Name); same == nil || same.Usage != f.Usage || same.DefValue != f.DefValue {
			rest.AddFlag(f)
		}
	})
	return rest
}

func (g flagGroup) takenBy(cmd *cobra.Command) bool {
	taken := true
	g.flags.VisitAll(func(f *pflag.Flag) { taken = taken && cmd.Flags().Lookup(f.Name) != nil })
	return taken
}

func describeCommand(page *strings.Builder, cmd *cobra.Command, groups []flagGroup) {
	own := cmd.LocalFlags()
	var links []string
	for _, g := range groups {
		if g.takenBy(cmd) {
			own = without(own, g.flags)
			links = append(links, fmt.Sprintf("[%s](#flags-for-%s)", g.topic, strings.ReplaceAll(g.topic, " ", "-")))
		}
	}
	fmt.Fprintf(page, "\n## %s\n\n%s.", strings.TrimPrefix(cmd.CommandPath(), "floorcast "), cmd.Short)
	if len(links) > 0 {
		fmt.Fprintf(page, " It takes the flags for %s.", english.WordSeries(links, "and"))
	}
	fmt.Fprintf(page, "\n\n```\n%s\n%s```\n", cmd.UseLine(), own.FlagUsages())
}

func TestCommandReference(t *testing.T) {
	var page strings.Builder
	page.WriteString(referenceHead)
	groups := sharedFlags()
	var describe func(*cobra.Command)
	describe = func(parent *cobra.Command) {
		for _, cmd := range parent.Commands() {
			assert.Contains(t, cmd.Example, cmd.CommandPath(), "every --help has an example")
			if cmd.HasSubCommands() {
				describe(cmd)
			} else {
				describeCommand(&page, cmd, groups)
			}
		}
	}
	describe(newRoot())
	for _, g := range groups {
		fmt.Fprintf(&page, "\n## Flags for %s\n\n```\n%s```\n", g.topic, g.flags.FlagUsages())
	}

	const path = "../../docs/cli.md"
	if *writeReference {
		require.NoError(t, os.WriteFile(path, []byte(page.String()), 0o644))
	}
	assert.Equal(t, page.String(), manual(t)[path], "run `make generate`")
}
