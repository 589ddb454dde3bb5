package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/internal/config"
)

// manual returns the text of each page, by its path.
func manual(t *testing.T) map[string]string {
	t.Helper()
	paths, err := filepath.Glob("../../docs/*.md")
	require.NoError(t, err)
	pages := map[string]string{}
	for _, path := range append(paths, "../../README.md", "../../CHANGELOG.md", "../../examples/lstm/README.md") {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		pages[path] = string(text)
	}
	return pages
}

func TestEveryConfigInTheDocsLoads(t *testing.T) {
	block, whole := regexp.MustCompile("(?s)```yaml\n(.*?)```"), regexp.MustCompile(`(?m)^(sources|workloads|overlays|api|discovery):`)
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

var heading, punctuation = regexp.MustCompile(`(?m)^#+ (.*)`), regexp.MustCompile(`[^\w -]`)

// assertLeadsSomewhere checks that a file exists and, if it is one of the pages, has the anchor.
func assertLeadsSomewhere(t *testing.T, pages map[string]string, from, to, anchor string) {
	t.Helper()
	_, err := os.Stat(to)
	assert.NoError(t, err, "a link in %s", from)
	anchors := []string{""}
	for _, h := range heading.FindAllStringSubmatch(pages[to], -1) {
		anchors = append(anchors, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-"))
	}
	assert.Contains(t, anchors, anchor, "a link from %s to %s", from, to)
}

func TestEveryLinkInTheDocsLeadsSomewhere(t *testing.T) {
	pages, link := manual(t), regexp.MustCompile(`\]\(([^):#]*)#?([^):]*)\)`)
	for path, page := range pages {
		for _, m := range link.FindAllStringSubmatch(page, -1) {
			to := path
			if m[1] != "" {
				to = filepath.Join(filepath.Dir(path), m[1])
			}
			assertLeadsSomewhere(t, pages, path, to, m[2])
		}
	}
}

func TestEveryPageThatTheProductNamesExists(t *testing.T) {
	pages, mention := manual(t), regexp.MustCompile(`docs/([\w-]+\.md)#?([\w-]*)`)
	found := 0
	require.NoError(t, filepath.WalkDir("../..", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !slices.Contains([]string{".go", ".proto", ".yaml", ".html", ".txt"}, filepath.Ext(path)) {
			return err
		}
		text, err := os.ReadFile(path)
		for _, m := range mention.FindAllStringSubmatch(string(text), -1) {
			assertLeadsSomewhere(t, pages, path, "../../docs/"+m[1], m[2])
			found++
		}
		return err
	}))
	assert.Greater(t, found, 10)
}
