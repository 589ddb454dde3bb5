package config

import (
	"errors"
	"fmt"
	"strings"

	"github.com/floorcast/floorcast/schedule"
)

// maxFaults is how many faults one error lists.
const maxFaults = 20

// A fault is one thing wrong at a path such as workloads[0].min.
type fault struct{ path, message string }

// A field is a place in the file at which faults are reported.
type field struct {
	path   string
	faults *[]*fault
}

func rootField() field { return field{faults: new([]*fault)} }

func (f field) key(name string) field {
	return field{strings.TrimPrefix(f.path+"."+name, "."), f.faults}
}

func (f field) index(i int) field { return field{fmt.Sprintf("%s[%d]", f.path, i), f.faults} }

// firstKeyOf returns the key below f with which a path under f goes on.
func (f field) firstKeyOf(path string) string {
	rest := strings.TrimLeft(strings.TrimPrefix(path, f.path), ".") + "."
	return rest[:strings.IndexAny(rest, ".[")]
}

func (f field) require(ok bool, format string, args ...any) bool {
	switch {
	case ok:
	case len(*f.faults) < maxFaults:
		*f.faults = append(*f.faults, &fault{f.path, fmt.Sprintf(format, args...)})
	default:
		*f.faults = append(*f.faults, nil) // only counted
	}
	return ok
}

// check reports each of the errors joined in err. A [schedule.FieldError] is reported at its key.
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
