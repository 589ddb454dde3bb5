package config

import (
	"bytes"
	"fmt"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/token"
)

// Limits of the file. A workload takes about 400 bytes, 50 marks and 50 nodes.
const (
	MaxBytes = 16 << 20
	maxMarks = 2_000_000 // of punctuation, each of which may cost the library 300 bytes
	maxNodes = 5_000_000 // with aliases expanded
	// The library's time is quadratic in these two.
	maxDepth = 32
	maxKeys  = 2000 // in one mapping
)

// tokenize refuses text that would cost the parser too much.
func tokenize(name string, text []byte) (token.Tokens, error) {
	marks := 0
	for _, mark := range []string{":", ",", "[", "{", "- ", "-\n", "? ", "&", "!", "#"} {
		marks += bytes.Count(text, []byte(mark))
	}
	if marks > maxMarks {
		return nil, fmt.Errorf("%s: the file has over %d punctuation marks; define a fleet with for_each, or split it among installations", name, maxMarks)
	}
	tokens := lexer.Tokenize(string(text))
	depth, dashes := 0, 0
	var mappings openMappings
	for _, t := range tokens {
		dashes++
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			depth++
		case token.SequenceEndType, token.MappingEndType:
			depth--
		case token.SequenceEntryType, token.MappingKeyType:
			mappings.closeRightOf(t.Position.Column)
		default:
			dashes = 0
		}
		if max(depth, dashes, len(mappings)) > maxDepth {
			return nil, fmt.Errorf("%s:%d: nested more than %d deep; look for a missing bracket", name, t.Position.Line, maxDepth)
		}
		if depth == 0 && t.NextType() == token.MappingValueType && mappings.add(t.Position.Column) > maxKeys {
			return nil, fmt.Errorf("%s:%d: more than %d keys stand side by side; workloads are a list, each starting with a dash", name, t.Position.Line, maxKeys)
		}
	}
	return tokens, nil
}

// openMappings are the indented mappings around a token, outermost first.
type openMappings []struct{ column, keys int }

func (m *openMappings) closeRightOf(column int) {
	for len(*m) > 0 && (*m)[len(*m)-1].column > column {
		*m = (*m)[:len(*m)-1]
	}
}

// add counts a key that starts in the given column, and returns how many its mapping has.
func (m *openMappings) add(column int) int {
	if m.closeRightOf(column); len(*m) == 0 || (*m)[len(*m)-1].column < column {
		*m = append(*m, struct{ column, keys int }{column: column})
	}
	innermost := &(*m)[len(*m)-1]
	innermost.keys++
	return innermost.keys
}

// expandedSize counts the values below n as if each alias were written out. It stops rising past maxNodes.
func expandedSize(n ast.Node, anchors map[string]int) int {
	size := 1
	switch n := n.(type) {
	case *ast.AliasNode:
		size += anchors[n.Value.String()]
	case *ast.AnchorNode:
		size += expandedSize(n.Value, anchors)
		anchors[n.Name.String()] = size
	case *ast.TagNode:
		size += expandedSize(n.Value, anchors)
	case *ast.MappingValueNode:
		size += expandedSize(n.Value, anchors)
	case *ast.MappingNode:
		for _, v := range n.Values {
			size += expandedSize(v, anchors)
		}
	case *ast.SequenceNode:
		for _, v := range n.Values {
			size += expandedSize(v, anchors)
		}
	}
	return min(size, maxNodes+1)
}
