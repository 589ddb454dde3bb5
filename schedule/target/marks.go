package target

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/floorcast/floorcast/schedule"
)

// The annotations or tags that floorcast reads on a target. It writes only the marks.
const (
	KeyPrefix   = "floorcast.io/"
	MarksKey    = KeyPrefix + "marks"
	BaselineKey = KeyPrefix + "baseline"
	CapacityKey = KeyPrefix + "capacity" // the load at which a replica is full
)

var instanceName = nameRule{regexp.MustCompile(`^[-.\w]+$`), 63, "up to 63 letters, digits, '-', '_' and '.'"}

// ValidInstance checks that an installation's name fits in the marks on every system.
func ValidInstance(name string) error { return instanceName.check("instance", name) }

type field[T any] struct {
	key   string
	value *T
}

func counts(m *schedule.Marks) []field[int] {
	return []field[int]{{"baseline", &m.Baseline}, {"previous", &m.Previous}, {"floor", &m.Floor}, {"resets", &m.Resets}}
}

func times(m *schedule.Marks) []field[time.Time] {
	return []field[time.Time]{{"rise", &m.LastRise}, {"fall", &m.LastFall}, {"low", &m.LowSince}, {"unread", &m.UnreadSince}, {"reset", &m.LastReset}}
}

// EncodeMarks returns m as one value, so that it is written whole or not at all:
//
//	v=1 instance=prod baseline=3 previous=8 floor=10 resets=0 rise=1798879800
//
// Times are Unix seconds. It is not JSON because an AWS tag takes neither quotes nor commas, and
// only 256 characters.
func EncodeMarks(m schedule.Marks) (string, error) {
	text := fmt.Appendf(nil, "v=%d instance=%s", schedule.MarksVersion, m.Instance)
	for _, f := range counts(&m) {
		text = fmt.Appendf(text, " %s=%d", f.key, *f.value)
	}
	for _, f := range times(&m) {
		if !f.value.IsZero() {
			text = fmt.Appendf(text, " %s=%d", f.key, f.value.Unix())
		}
	}
	if m.Writer != 0 {
		text = fmt.Appendf(text, " writer=%d", m.Writer)
	}
	if m.Released {
		text = append(text, " released=true"...)
	}
	return string(text), ValidInstance(m.Instance)
}

// DecodeMarks is the inverse of [EncodeMarks].
func DecodeMarks(text string) (schedule.Marks, error) {
	values := map[string]string{}
	for pair := range strings.FieldsSeq(text) {
		key, value, _ := strings.Cut(pair, "=")
		values[key] = value
	}
	version, _ := Count(values["v"])
	if version > schedule.MarksVersion {
		return schedule.Marks{}, fmt.Errorf("%s has format %d, but this floorcast reads %d; upgrade it", MarksKey, version, schedule.MarksVersion)
	}

	m := schedule.Marks{Instance: values["instance"], Released: values["released"] == "true"}
	m.Writer, _ = Count(values["writer"]) // a command leaves none
	sound := version == schedule.MarksVersion && ValidInstance(m.Instance) == nil
	for _, f := range counts(&m) {
		n, ok := Count(values[f.key])
		*f.value, sound = n, sound && ok
	}
	for _, f := range times(&m) {
		if value, ok := values[f.key]; ok {
			seconds, err := strconv.ParseUint(value, 10, 36)
			*f.value, sound = time.Unix(int64(seconds), 0).UTC(), sound && err == nil
		}
	}
	if !sound {
		return schedule.Marks{}, fmt.Errorf("%s is damaged (%.256q); set the minimum to its baseline and remove the marks", MarksKey, text)
	}
	return m, nil
}

// ReadMarks sets the marks and the declared baseline of o from a target's annotations or tags.
func ReadMarks(o *schedule.Observation, tags map[string]string) {
	if text, ok := tags[MarksKey]; ok {
		if m, err := DecodeMarks(text); err != nil {
			o.Illegible = err.Error()
		} else {
			o.Marks = &m
		}
	}
	if text, ok := tags[BaselineKey]; ok {
		if n, ok := Count(text); ok {
			o.Declared = &n
		} else {
			o.Illegible = fmt.Sprintf("%s is %.64q, but must be a number of replicas", BaselineKey, text)
		}
	}
}

// Count reads a number of replicas from an annotation or a tag.
func Count(text string) (int, bool) {
	n, err := strconv.ParseUint(strings.TrimSpace(text), 10, 31)
	return int(n), err == nil
}

// Version sums up all that a write is decided on. Unlike a resourceVersion, it stays the same
// while only the target's status changes, which a busy autoscaler's does all the time.
func Version(identity string, o schedule.Observation, tags map[string]string) string {
	return fmt.Sprintf("%s %d..%d %q %q", identity, o.Min, o.Max, tags[MarksKey], tags[BaselineKey])
}

// Admit checks a write against the target as it is now.
func Admit(w schedule.Write, now schedule.Observation) error {
	switch {
	case w.Version != now.Version || w.From != now.Min:
		return schedule.ErrConflict
	case w.Min < now.Least:
		return fmt.Errorf("a minimum of %d is below the least that it takes, %d", w.Min, now.Least)
	case now.Max != schedule.Unbounded && w.Min > now.Max:
		return fmt.Errorf("a minimum of %d is above the most that it takes, %d", w.Min, now.Max)
	}
	return nil
}

// Blind is all that is known of a target that cannot be read.
func Blind() schedule.Observation {
	return schedule.Observation{Blind: true, Max: schedule.Unbounded, Replicas: schedule.Unknown, Ready: schedule.Unknown}
}
