package config

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/floorcast/floorcast/internal/prose"
)

// YAML returns the spec as an item of a file's workloads, without the keys that are not set.
func (s Spec) YAML() (string, error) {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(nodeOf(reflect.ValueOf([]Spec{s}))); err != nil {
		return "", err
	}
	err := encoder.Close()
	return out.String(), err
}

// nodeOf is the inverse of [fill]. The library cannot do it, since it reads no json tags.
func nodeOf(v reflect.Value) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode}
	switch v = reflect.Indirect(v); {
	case v.Kind() == reflect.Struct:
		n.Kind = yaml.MappingNode
		for _, f := range reflect.VisibleFields(v.Type()) {
			if key, value := keyOf(f), v.FieldByIndex(f.Index); key != "" && !isUnset(value) {
				n.Content = append(n.Content, nodeOf(reflect.ValueOf(key)), nodeOf(value))
			}
		}
	case v.Kind() == reflect.Slice:
		n.Kind = yaml.SequenceNode
		for _, item := range v.Seq2() {
			n.Content = append(n.Content, nodeOf(item))
		}
	case v.Kind() == reflect.Map:
		n.Kind = yaml.MappingNode
		for _, key := range slices.SortedFunc(v.Seq(), func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) }) {
			value := nodeOf(v.MapIndex(key))
			value.Style = yaml.DoubleQuotedStyle // or Helm would take a label of yes for true
			n.Content = append(n.Content, nodeOf(key), value)
		}
	case v.Kind() == reflect.String:
		if n.SetString(v.String()); strings.HasPrefix(n.Value, "\t") {
			n.Style = yaml.DoubleQuotedStyle // the library cannot read its own block that starts with a tab
		}
	case v.Type() == reflect.TypeFor[time.Duration]() && time.Duration(v.Int())%time.Second == 0:
		n.Value = prose.Duration(time.Duration(v.Int()))
	case v.Type() == reflect.TypeFor[float64]():
		n.Value = strconv.FormatFloat(v.Float(), 'f', -1, 64)
	default:
		n.Value = fmt.Sprint(v)
	}
	return n
}

func isUnset(v reflect.Value) bool {
	return v.IsZero() || (v.Kind() == reflect.Slice || v.Kind() == reflect.Map) && v.Len() == 0
}
