package surge

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/floorcast/floorcast/internal/prose"
)

// Name returns the calendar rule alone, as in "last working day, 18:00".
func (r *Rule) Name() string { return r.Readings[0].When.String() }

// String returns the rule as in "last working day, 18:00, +2,100 for 25 min, seen 4 of 4 times".
func (r *Rule) String() string {
	text := r.Name()
	if spread := r.Readings[0].Spread; spread >= 2*time.Minute {
		text += " or up to " + minutes(spread) + " later"
	}
	length := minutes(r.Length)
	if r.Length >= longest {
		length += " or more"
	}
	height, _ := strconv.ParseFloat(strconv.FormatFloat(r.Height, 'g', 2, 64), 64)
	return fmt.Sprintf("%s, +%s for %s, seen %d of %d times", text, prose.Figure(height), length, r.Seen, r.Due)
}

func minutes(d time.Duration) string { return prose.Span(d.Round(time.Minute)) }

// A Summary describes one rule to people.
type Summary struct {
	Name    string    `json:"name"`         // what drops it
	Text    string    `json:"text"`         // see [Rule.String]
	Or      []string  `json:"or,omitempty"` // the other readings that are covered
	Next    time.Time `json:"next"`         // the earliest start of the next run, by any reading
	Height  float64   `json:"height"`
	Seconds float64   `json:"length_seconds"`
	Seen    int       `json:"seen"`
	Due     int       `json:"due"`
	Dropped bool      `json:"dropped,omitempty"`
}

// String returns s on one line, with its next run in UTC.
func (s Summary) String() string {
	text := strings.Join(append([]string{s.Text}, s.Or...), "; or ")
	if s.Dropped {
		return text + "; dropped"
	}
	return text + "; next at " + prose.Moment(s.Next)
}

// Summaries describes the rules that have not been retired, in the order of their next runs from now.
func (m Memory) Summaries(now time.Time) []Summary {
	var all []Summary
	for _, r := range m.Rules {
		r.Readings = slices.DeleteFunc(slices.Clone(r.Readings), func(reading Reading) bool { return reading.Missed >= retireAfter })
		if len(r.Readings) == 0 {
			continue
		}
		s := Summary{Name: r.Name(), Text: r.String(), Height: r.Height, Seconds: r.Length.Seconds(), Seen: r.Seen, Due: r.Due, Dropped: r.Dropped}
		for n, reading := range r.Readings {
			if next := reading.When.Next(m.opts.Calendar, now); n == 0 || next.Before(s.Next) {
				s.Next = next
			}
			if n > 0 {
				s.Or = append(s.Or, reading.When.String())
			}
		}
		all = append(all, s)
	}
	slices.SortStableFunc(all, func(a, b Summary) int { return a.Next.Compare(b.Next) })
	return all
}
