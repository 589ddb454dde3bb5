package config

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/goccy/go-yaml/ast"

	"github.com/floorcast/floorcast/schedule"
)

// maxFaults is how many faults one error lists.
const maxFaults = 20

// A fault is one thing wrong at a path such as workloads[0].min.
type fault struct{ path, message string }

// A field is a place in the file at which faults are reported.
type field struct {
	path   string
	faults *[]fault
}

func rootField() field { return field{faults: new([]fault)} }

func (f field) key(name string) field {
	return field{strings.TrimPrefix(f.path+"."+name, "."), f.faults}
}

func (f field) index(i int) field { return field{fmt.Sprintf("%s[%d]", f.path, i), f.faults} }

func (f field) require(ok bool, format string, args ...any) bool {
	if !ok {
		*f.faults = append(*f.faults, fault{f.path, fmt.Sprintf(format, args...)})
	}
	return ok
}

// keyed matches the errors of other packages' Validate methods that begin with the key at fault.
var keyed = regexp.MustCompile(`(?s)^([a-z_]+(?:\[\d+\]|\.[a-z_]+)*): (.*)$`)

// check reports each of the errors joined in err.
func (f field) check(err error) bool {
	if err == nil {
		return true
	}
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, err := range joined.Unwrap() {
			f.check(err)
		}
	} else if e, ok := errors.AsType[*schedule.FieldError](err); ok {
		f.key(e.Field).require(false, "%s", e.Problem)
	} else if m := keyed.FindStringSubmatch(err.Error()); m != nil {
		f.key(m[1]).require(false, "%s", m[2])
	} else {
		f.require(false, "%v", err)
	}
	return false
}

// err joins the faults, each behind what place says of its path.
func (f field) err(place func(path string) string) error {
	var errs []error
	for _, fault := range (*f.faults)[:min(len(*f.faults), maxFaults)] {
		errs = append(errs, fmt.Errorf("%s: %s", place(fault.path), fault.message))
	}
	if more := len(*f.faults) - maxFaults; more > 0 {
		errs = append(errs, fmt.Errorf("and %d more", more))
	}
	return errors.Join(errs...)
}

// visitor adapts a function to [ast.Walk].
type visitor func(ast.Node)

func (v visitor) Visit(n ast.Node) ast.Visitor {
	if n == nil {
		return nil
	}
	v(n)
	return v
}

func pathOf(n ast.Node) string { return strings.TrimLeft(n.GetPath(), "$.") }

// lineOf returns the line of path or, for a key that is left out, of the nearest thing that holds it.
func lineOf(root ast.Node, path string) int {
	line, longest := 1, 0
	ast.Walk(visitor(func(n ast.Node) {
		p := pathOf(n)
		if rest, ok := strings.CutPrefix(path, p); ok && len(p) > longest && (rest == "" || rest[0] == '.' || rest[0] == '[') {
			line, longest = n.GetToken().Position.Line, len(p)
		}
	}), root)
	return line
}
