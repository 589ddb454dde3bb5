package ingest

import (
	"errors"
	"fmt"
)

// The kinds of [Error], for [errors.Is].
var (
	ErrUnreachable   = errors.New("unreachable")
	ErrOverloaded    = errors.New("overloaded")
	ErrDenied        = errors.New("access denied")
	ErrTimeout       = errors.New("timed out")
	ErrBadQuery      = errors.New("bad query")
	ErrTooLarge      = errors.New("result too large")
	ErrBadReply      = errors.New("unusable reply")
	ErrEmpty         = errors.New("no data")
	ErrSeveralSeries = errors.New("several series")
	ErrNoLabel       = errors.New("label missing")
	ErrBadValue      = errors.New("unusable values")
)

var remedies = map[error]string{
	ErrUnreachable:   "check the source's url, and that the server is running",
	ErrOverloaded:    "check the server's health, or lower the source's concurrency",
	ErrDenied:        "check the source's credentials, and that they may read this data",
	ErrTimeout:       "make the query cheaper, or raise the source's timeout",
	ErrBadQuery:      "correct the query",
	ErrTooLarge:      "narrow the query, or aggregate it on the server",
	ErrBadReply:      "check the server, and any proxy in front of it",
	ErrEmpty:         "check the query's names and labels; if no samples means no load, set empty_is_zero",
	ErrSeveralSeries: "sum them into one total, or set for_each to make a workload of each",
	ErrNoLabel:       "group the query by that label, or correct for_each",
	ErrBadValue:      "load is a finite number, zero or more: look for a division by zero or a counter reset",
}

// An Error says why a read failed and what to do about it.
type Error struct {
	Source string // the source's name, once known
	Kind   error  // one of the Err variables
	Cause  string
	Remedy string
}

// Errorf returns an error of the given kind, with the usual remedy for that kind.
func Errorf(kind error, format string, args ...any) *Error {
	return &Error{Kind: kind, Cause: fmt.Sprintf(format, args...), Remedy: remedies[kind]}
}

// WithRemedy returns a copy of e with a more exact remedy.
func (e *Error) WithRemedy(remedy string) *Error {
	c := *e
	c.Remedy = remedy
	return &c
}

func (e *Error) from(source string) *Error {
	c := *e
	c.Source = source
	return &c
}

func (e *Error) Error() string {
	text := fmt.Sprintf("%v: %s; %s", e.Kind, e.Cause, e.Remedy)
	if e.Source == "" {
		return text
	}
	return fmt.Sprintf("source %q: %s", e.Source, text)
}

func (e *Error) Unwrap() error { return e.Kind }
