package config

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
	"github.com/prometheus/common/model"
)

// decode fills c strictly, and returns the syntax tree in which later faults find their lines.
func decode(name string, text []byte, c *Config) (ast.Node, error) {
	tokens, err := tokenize(name, text)
	if err != nil {
		return nil, err
	}
	file, err := parser.Parse(tokens, 0)
	if err != nil {
		return nil, syntaxError(name, err)
	}
	var bodies []ast.Node
	for _, doc := range file.Docs {
		if doc.Body != nil {
			bodies = append(bodies, doc.Body)
		}
	}
	switch {
	case len(bodies) == 0:
		return nil, fmt.Errorf("%s: the file is empty; it needs sources and workloads", name)
	case len(bodies) > 1:
		return nil, fmt.Errorf("%s:%d: a second YAML document starts here; join them into one", name, bodies[1].GetToken().Position.Line)
	case expandedSize(bodies[0], map[string]int{}) > maxNodes:
		return nil, fmt.Errorf("%s: its aliases expand to more than %d values; define a fleet with for_each instead", name, maxNodes)
	}
	if bad, err := normalize(bodies[0]); err != nil {
		return nil, faultAt(name, bad, err.Error())
	}
	if err := yaml.NodeToValue(bodies[0], c, yaml.Strict()); err != nil {
		return nil, decodeError(name, bodies[0], err)
	}
	return bodies[0], nil
}

// ParseDuration reads Go's durations, such as 0.5s, and Prometheus's, such as 28d.
func ParseDuration(text string) (time.Duration, error) {
	if d, err := time.ParseDuration(text); err == nil {
		return d, nil
	}
	d, err := model.ParseDuration(text)
	if err != nil {
		return 0, fmt.Errorf("%q is not a duration; give a number and its unit, as in 90s, 10m, 1h30m or 28d", text)
	}
	return time.Duration(d), nil
}

var (
	decimal = regexp.MustCompile(`^[-+]?(0|[1-9][0-9_]*)$`)
	// Below these, the keys are the user's own and the values are text.
	freeForm = regexp.MustCompile(`\.(headers?|labels)\.`)
)

// normalize respells the values that the library would misread, and finds the first that is wrong.
func normalize(root ast.Node) (bad ast.Node, err error) {
	ast.Walk(visitor(func(n ast.Node) {
		pair, ok := n.(*ast.MappingValueNode)
		if !ok || err != nil {
			return
		}
		kind := keyKinds()[pair.Key.GetToken().Value]
		if freeForm.MatchString(strings.TrimPrefix(pair.GetPath(), "$.sources.")) {
			kind = textKey
		}
		bad, err = pair, respell(&pair.Value, kind)
	}), root)
	return bad, err
}

// respell gives a duration as Go's, and keeps text such as 007 or 1.10 from being read as a number.
// It refuses a duration with no unit, and a count such as 2.5 or 010, which would become 2 or 8.
func respell(slot *ast.Node, kind keyKind) error {
	text := (*slot).GetToken().Value
	switch n := (*slot).(type) {
	case *ast.AnchorNode:
		return respell(&n.Value, kind)
	case *ast.SequenceNode:
		for i := 0; i < len(n.Values) && kind == textKey; i++ {
			_ = respell(&n.Values[i], kind) // text is never refused
		}
		return nil
	case *ast.StringNode, *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode:
	default:
		return nil
	}
	switch kind {
	case wholeKey:
		if !decimal.MatchString(text) {
			return errors.New("needs a whole number, with no leading zero")
		}
	case durationKey:
		d, err := ParseDuration(text)
		if err != nil {
			return err
		}
		text = d.String()
		fallthrough
	case textKey:
		respelled := ast.String((*slot).GetToken())
		respelled.Value = text
		*slot = respelled
	}
	return nil
}

func faultAt(name string, n ast.Node, message string) error {
	return fmt.Errorf("%s:%d: %s: %s", name, n.GetToken().Position.Line, cmp.Or(pathOf(n), "the file"), message)
}

var quoted = regexp.MustCompile(`\s*"[^"]*"`)

// syntaxError leaves out the library's excerpt of the file and the values it quotes, which may be secrets.
func syntaxError(name string, err error) error {
	located, ok := errors.AsType[yaml.Error](err)
	if !ok {
		return fmt.Errorf("%s: this is not YAML", name)
	}
	message := located.GetMessage()
	if !strings.HasPrefix(message, "mapping key") {
		message = quoted.ReplaceAllString(message, "") + "; check the indentation, and quote values that hold punctuation"
	}
	return fmt.Errorf("%s:%d: %s", name, located.GetToken().Position.Line, message)
}

func decodeError(name string, root ast.Node, err error) error {
	at := func(t *token.Token, message string) error {
		var found ast.Node
		ast.Walk(visitor(func(n ast.Node) {
			if found == nil && n.GetToken() == t {
				found = n
			}
		}), root)
		return faultAt(name, cmp.Or(found, root), message)
	}
	if e, ok := errors.AsType[*yaml.UnknownFieldError](err); ok {
		return at(e.Token, "unknown key; check its spelling and indentation against docs/config.md")
	}
	if e, ok := errors.AsType[*yaml.TypeError](err); ok {
		return at(e.Token, "needs "+describe(e.DstType))
	}
	if e, ok := errors.AsType[*yaml.UnexpectedNodeTypeError](err); ok {
		return at(e.Token, e.GetMessage())
	}
	return syntaxError(name, err)
}
