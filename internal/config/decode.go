package config

import (
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/common/model"
	"go.yaml.in/yaml/v4"
)

// decode fills c strictly, by the json tags that also give the schema. Each value is read as its
// field's type demands, and not as YAML would guess: 007 and 1.10 stay text where text belongs.
// What an alias repeats is decoded anew, so no two fields share a slice, a map or a pointer.
func (d document) decode(c *Config) error {
	if m := fill(d.root, reflect.ValueOf(c).Elem()); m != nil {
		return fmt.Errorf("%s:%d: %s: %s", d.name, m.line, cmp.Or(strings.TrimPrefix(m.path, "."), "the file"), m.problem)
	}
	return nil
}

// A decodeError is a node that does not fit its field. Its path grows as it is handed up.
type decodeError struct {
	line          int
	path, problem string
}

func errorAt(n *yaml.Node, format string, args ...any) *decodeError {
	return &decodeError{line: n.Line, problem: fmt.Sprintf(format, args...)}
}

func (m *decodeError) under(step string) *decodeError {
	m.path = step + m.path
	return m
}

func fill(n *yaml.Node, v reflect.Value) *decodeError {
	switch n = unalias(n); {
	case isNull(n):
		return nil
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return fill(n, v.Elem())
	case n.Kind == yaml.ScalarNode:
		if err := fillScalar(n.Value, v); err != nil {
			return errorAt(n, "%v", err)
		}
		return nil
	case n.Kind == yaml.SequenceNode && v.Kind() == reflect.Slice:
		return fillList(n, v)
	case n.Kind == yaml.MappingNode && (v.Kind() == reflect.Struct || v.Kind() == reflect.Map):
		return fillMapping(n, v)
	}
	return errorAt(n, "needs %s", describe(v.Type()))
}

func fillList(n *yaml.Node, v reflect.Value) *decodeError {
	limit := maxEntries
	if v.Type() == reflect.TypeFor[[]Spec]() {
		limit = maxWorkloads
	}
	if len(n.Content) > limit {
		return errorAt(n, "has %d entries, over the limit of %d; %s", len(n.Content), limit, tooMuch)
	}
	v.Set(reflect.MakeSlice(v.Type(), len(n.Content), len(n.Content)))
	for i, item := range n.Content {
		m := fill(item, v.Index(i))
		if isNull(unalias(item)) {
			m = errorAt(item, "is empty; fill it in, or remove it")
		}
		if m != nil {
			return m.under(fmt.Sprintf("[%d]", i))
		}
	}
	return nil
}

func fillMapping(n *yaml.Node, v reflect.Value) *decodeError {
	if len(n.Content) > 2*maxEntries {
		return errorAt(n, "has more than %d keys; workloads are a list, each starting with a dash", maxEntries)
	}
	all, m := entries(n)
	if m != nil {
		return m
	}
	if v.Kind() == reflect.Map {
		v.Set(reflect.MakeMap(v.Type()))
	}
	for _, e := range all {
		if m := fillEntry(e, v); m != nil {
			return m.under("." + e.key.Value)
		}
	}
	return nil
}

func fillEntry(e entry, v reflect.Value) *decodeError {
	if v.Kind() == reflect.Map {
		value := reflect.New(v.Type().Elem()).Elem()
		m := fill(e.value, value)
		v.SetMapIndex(reflect.ValueOf(e.key.Value).Convert(v.Type().Key()), value)
		return m
	}
	index, ok := fieldsOf(v.Type())[e.key.Value]
	if !ok {
		return errorAt(e.key, "unknown key; check its spelling and indentation against docs/config.md")
	}
	field := v.FieldByIndex(index)
	m := fill(e.value, field)
	if spec, ok := v.Addr().Interface().(interface{ zeroed(string) }); ok && field.IsZero() && field.Kind() != reflect.Slice {
		spec.zeroed(e.key.Value)
	}
	return m
}

func (s *Spec) zeroed(key string) { s.Zeroed = append(s.Zeroed, key) }

// keyOf returns the key of a field in the file, or "" if it has none.
func keyOf(f reflect.StructField) string {
	key, _, _ := strings.Cut(f.Tag.Get("json"), ",")
	return strings.TrimPrefix(key, "-")
}

var knownFields sync.Map // what fieldsOf has returned, by type

// fieldsOf returns the index of each field of a struct by its key, with those of embedded structs.
func fieldsOf(t reflect.Type) map[string][]int {
	if fields, ok := knownFields.Load(t); ok {
		return fields.(map[string][]int)
	}
	fields := map[string][]int{}
	for _, f := range reflect.VisibleFields(t) {
		if key := keyOf(f); key != "" {
			fields[key] = f.Index
		}
	}
	knownFields.Store(t, fields)
	return fields
}

// whole leaves out 010, which is 8 to some readers of YAML and 10 to others.
var whole = regexp.MustCompile(`^[-+]?(0|[1-9][0-9_]*)$`)

func fillScalar(text string, v reflect.Value) (err error) {
	switch field := v.Addr().Interface().(type) {
	case *time.Duration:
		*field, err = ParseDuration(text)
		return err
	case encoding.TextUnmarshaler:
		return field.UnmarshalText([]byte(text))
	}
	switch digits := strings.ReplaceAll(text, "_", ""); {
	case v.Kind() == reflect.String:
		v.SetString(text)
		return nil
	case v.Kind() == reflect.Bool:
		if b, err := strconv.ParseBool(text); err == nil {
			v.SetBool(b)
			return nil
		}
	case v.CanInt():
		if i, err := strconv.ParseInt(digits, 10, v.Type().Bits()); err == nil && whole.MatchString(text) {
			v.SetInt(i)
			return nil
		}
	case v.CanFloat():
		if f, err := strconv.ParseFloat(digits, 64); err == nil && math.Abs(f) <= math.MaxFloat64 {
			v.SetFloat(f)
			return nil
		}
	}
	return errors.New("needs " + describe(v.Type()))
}

// describe names a Go type as the file's author knows it.
func describe(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Int, reflect.Int32:
		return "a whole number, with no leading zero"
	case reflect.Int64:
		return "a duration, such as 10m"
	case reflect.Float64:
		return "a number, with no unit or per cent sign"
	case reflect.Bool:
		return "true or false"
	case reflect.String:
		return "text; put it in quotes"
	case reflect.Slice:
		return "a list"
	default:
		return "keys and values"
	}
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
