package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
)

// A document is the syntax tree of one file, in which faults find their lines.
type document struct {
	name string
	root *yaml.Node
}

const tooMuch = "define a fleet with for_each, or split it among installations"

var errEmpty = errors.New("the file is empty; it needs sources and workloads")

// parseDocument parses text that is within the limits.
func parseDocument(name string, text []byte) (document, error) {
	if len(text) > MaxBytes {
		return document{}, fmt.Errorf("%s: the file is over the limit of %d MiB; %s", name, MaxBytes>>20, tooMuch)
	}
	if marks(text) > maxMarks {
		return document{}, fmt.Errorf("%s: the file has over %d punctuation marks; %s", name, maxMarks, tooMuch)
	}
	bodies, err := parseYAML(text)
	switch {
	case err != nil:
		return document{}, syntaxError(name, text, err)
	case len(bodies) == 0:
		return document{}, fmt.Errorf("%s: %w", name, errEmpty)
	case len(bodies) > 1:
		return document{}, fmt.Errorf("%s:%d: a second YAML document starts here; join them into one", name, bodies[1].Line)
	case weight(bodies[0], map[*yaml.Node]int{}) > maxWeight:
		return document{}, fmt.Errorf("%s: with its aliases written out, the file has over %d keys and values; %s", name, maxWeight, tooMuch)
	}
	return document{name, bodies[0]}, nil
}

// parseYAML returns the first two documents that are not empty.
func parseYAML(text []byte) (bodies []*yaml.Node, err error) {
	for stream := yaml.NewDecoder(bytes.NewReader(text)); len(bodies) < 2; {
		var next yaml.Node
		if err := stream.Decode(&next); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if body := next.Content[0]; !isNull(body) {
			bodies = append(bodies, body)
		}
	}
	return bodies, nil
}

// anchorName matches the one piece of the file that the library quotes. It may be a secret that starts with *.
var anchorName = regexp.MustCompile(`anchor '.*'`)

// maxSearched is the size up to which a file is parsed again, some twenty times, to place a syntax error.
const maxSearched = 1 << 20

func syntaxError(name string, text []byte, err error) error {
	message, line := strings.TrimPrefix(err.Error(), "yaml: "), 0
	if e, ok := errors.AsType[*yaml.ParserError](err); ok {
		message, line = e.Message, e.Line
	}
	// The library names the start of the block around the fault. The fault itself is in the first
	// line with which the file fails in the same way.
	if len(text) <= maxSearched {
		lines := bytes.SplitAfter(text, []byte("\n"))
		line = 1 + sort.Search(len(lines)-1, func(i int) bool {
			_, again := parseYAML(bytes.Join(lines[:i+1], nil))
			return again != nil && again.Error() == err.Error()
		})
	}
	return fmt.Errorf("%s:%d: %s; check that the line is indented right, with plain spaces, and quote values that hold punctuation",
		name, max(1, line), anchorName.ReplaceAllString(message, "anchor"))
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }

func unalias(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// An entry is a key of a mapping, with its value.
type entry struct{ key, value *yaml.Node }

// entries lists a mapping's own entries, and then those that it merges with <<. Of several with
// one key, the first counts.
func entries(mapping *yaml.Node) ([]entry, *decodeError) {
	type origin struct{ mapping, key *yaml.Node }
	var all []entry
	seen := map[string]origin{}
	for todo := []*yaml.Node{mapping}; len(todo) > 0; {
		m := unalias(todo[len(todo)-1])
		if todo = todo[:len(todo)-1]; m.Kind != yaml.MappingNode {
			return nil, errorAt(m, "<< needs keys and values, or a list of them, as in <<: *base")
		}
		for pair := range slices.Chunk(m.Content, 2) {
			key, value := pair[0], pair[1]
			switch first, known := seen[unalias(key).Value]; {
			case unalias(key).Kind != yaml.ScalarNode:
				return nil, errorAt(key, "a key must be text; quote a value that starts with a brace")
			case isNull(value) && strings.Contains(key.Value, ":"): // what follows the colon may be a secret
				return nil, errorAt(key, "a colon needs a space after it, as in {max: 9}")
			case key.ShortTag() == "!!merge" && unalias(value).Kind == yaml.SequenceNode:
				for _, merged := range slices.Backward(unalias(value).Content) {
					todo = append(todo, merged)
				}
			case key.ShortTag() == "!!merge":
				todo = append(todo, value)
			case !known:
				seen[unalias(key).Value], all = origin{m, key}, append(all, entry{unalias(key), value})
			case first.mapping == m && first.key != key:
				return nil, errorAt(key, "the key %.80q is also at line %d; keep one", unalias(key).Value, first.key.Line)
			}
		}
	}
	return all, nil
}

// place names the file and the line of path or, for a key that is left out, of the nearest thing that holds it.
func (d document) place(path string) string {
	line := d.root.Line
	for n, rest := d.root, "."+path; n != nil; {
		var at *yaml.Node
		if at, n, rest = descend(unalias(n), rest); at != nil {
			line = at.Line
		}
	}
	return fmt.Sprintf("%s:%d: %s", d.name, line, path)
}

// descend follows the first step of a path such as .signals[0].query. It returns nil nodes where n has no such part.
func descend(n *yaml.Node, path string) (at, value *yaml.Node, rest string) {
	if n.Kind == yaml.SequenceNode {
		index, rest, _ := strings.Cut(strings.TrimPrefix(path, "["), "]")
		if i, err := strconv.Atoi(index); err == nil && i < len(n.Content) {
			return n.Content[i], n.Content[i], rest
		}
	}
	all, _ := entries(n) // what is no mapping has none
	for _, e := range all {
		if rest, ok := strings.CutPrefix(path, "."+e.key.Value); ok && (rest == "" || rest[0] == '.' || rest[0] == '[') {
			return e.key, e.value, rest
		}
	}
	return nil, nil, ""
}
