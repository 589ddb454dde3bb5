package file

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/floorcast/floorcast/internal/prose"
)

// defaultName is the name of a series that its file does not name.
const defaultName = "value"

// cleanLabels returns the labels safe to print, and in one Unicode form.
func cleanLabels(labels []string) (clean []string) {
	printable := func(r rune) rune {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			return ' '
		}
		return r
	}
	for _, label := range labels {
		clean = append(clean, strings.TrimSpace(norm.NFC.String(strings.Map(printable, label))))
	}
	return clean
}

// nameTracks names each series by the labels that set it apart from the others, and a lone
// series by all of its labels.
func nameTracks(tracks []*track) {
	var shared []bool
	if len(tracks) > 1 {
		for i, label := range tracks[0].labels {
			shared = append(shared, !slices.ContainsFunc(tracks, func(t *track) bool { return i >= len(t.labels) || t.labels[i] != label }))
		}
	}
	uses := map[string]int{}
	for _, t := range tracks {
		var parts []string
		for i, label := range t.labels {
			if label != "" && (i >= len(shared) || !shared[i]) {
				parts = append(parts, label)
			}
		}
		name := cmp.Or(strings.Join(parts, " "), defaultName)
		for t.name = name; uses[t.name] > 0; {
			uses[name]++
			t.name = fmt.Sprintf("%s (%d)", name, uses[name])
		}
		uses[t.name]++
	}
}

// lookalikes returns the first two names that differ only in case, width or a closing full stop.
func lookalikes(all []Named) []string {
	seen := map[string]string{}
	for _, s := range all {
		key := strings.TrimSuffix(strings.ToLower(fold(s.Name)), ".")
		if other, ok := seen[key]; ok {
			return []string{other, s.Name}
		}
		seen[key] = s.Name
	}
	return nil
}

// Names quotes the names of the first few series, for a message.
func Names(all []Named) string {
	names := make([]string, len(all))
	for i, s := range all {
		names[i] = s.Name
	}
	return quoted(names)
}

// quoted lists the first few of names, in quotes.
func quoted(names []string) string {
	all := make([]string, len(names))
	for i, name := range names {
		all[i] = fmt.Sprintf("%.80q", name)
	}
	return prose.List(all)
}

// Pick returns the series that have one of the names, or all if no name is given. It reuses all.
func Pick(all []Named, names []string) ([]Named, error) {
	for _, name := range names {
		if !slices.ContainsFunc(all, func(s Named) bool { return s.Name == name }) {
			return nil, fmt.Errorf("no series is named %q; the file has %s", name, Names(all))
		}
	}
	return slices.DeleteFunc(all, func(s Named) bool { return len(names) > 0 && !slices.Contains(names, s.Name) }), nil
}
