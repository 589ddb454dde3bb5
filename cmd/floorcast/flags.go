package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/floorcast/floorcast/internal/config"
)

func spanInto(d *time.Duration) func(string) error {
	return func(text string) (err error) {
		const longest = 10 * 365 * 24 * time.Hour
		if *d, err = config.ParseDuration(text); err == nil && (*d < time.Second || *d > longest) {
			err = fmt.Errorf("must be from 1s to %dd", longest/(24*time.Hour))
		}
		return err
	}
}

// A shareFlag takes a share as 0.9 or, as verdicts print it, as 90%.
type shareFlag float64

func (s *shareFlag) Set(text string) error {
	digits, percent := strings.CutSuffix(text, "%")
	if percent {
		digits += "e-2" // exact, where a division would round twice
	}
	v, err := strconv.ParseFloat(digits, 64)
	if err != nil {
		return errors.New("give a share, such as 0.7 or 70%")
	}
	*s = shareFlag(v)
	return nil
}

func (s *shareFlag) String() string { return fmt.Sprint(float64(*s)) }
func (*shareFlag) Type() string     { return "share" }

// momentInto parses a time with its zone, or a duration before now.
func momentInto(t **timestamppb.Timestamp) func(string) error {
	return func(text string) error {
		if ago, err := config.ParseDuration(text); err == nil {
			*t = timestamppb.New(time.Now().Add(-ago.Abs()))
			return nil
		}
		at, err := parseMoment(text)
		if err != nil {
			return fmt.Errorf("%w, or how long ago, as in 90m", err)
		}
		*t = timestamppb.New(at)
		return nil
	}
}

// parseMoment takes no time without a zone, since the reader's and the service's often differ.
func parseMoment(text string) (time.Time, error) {
	const toTheMinute = "2006-01-02T15:04Z07:00"
	for _, layout := range []string{time.RFC3339, toTheMinute} {
		if at, err := time.Parse(layout, text); err == nil {
			return at, nil
		}
	}
	return time.Time{}, fmt.Errorf("give a time with its zone, as in %s", time.Now().UTC().Format(toTheMinute))
}

// requireChoice lets an empty value pass, which is a flag that was not given.
func requireChoice[T ~string](flag string, value T, choices ...T) error {
	if value == "" || slices.Contains(choices, value) {
		return nil
	}
	var words []string
	for _, choice := range choices {
		words = append(words, string(choice))
	}
	return usagef("--%s is %q; use %s", flag, value, english.WordSeries(words, "or"))
}

func loadZone(name string) (*time.Location, error) {
	loc, err := time.LoadLocation(name)
	if err != nil {
		return nil, usagef("the time zone %q is unknown; use a name such as Europe/Berlin", name)
	}
	return loc, nil
}

// workloadArg is the optional name of a workload.
func workloadArg(args []string) string {
	if len(args) == 0 {
		return ""
	}
	return args[0]
}
