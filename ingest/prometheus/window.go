package prometheus

import (
	"math"
	"regexp"
	"time"

	"github.com/prometheus/common/model"

	"github.com/floorcast/floorcast/ingest"
)

var (
	stringOrComment = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|` + "`[^`]*`" + `|#.*`)
	// A function that sums over a window, or a recording rule named after one, such as job:requests:rate5m.
	summingWindow = regexp.MustCompile(`\b(?:rate|increase|sum_over_time|count_over_time)\s*\([^\[]*\[\s*(\w+)|:(?:sum_)?(?:rate|increase)_?(\d+[smh])\b`)
)

// code returns query with its strings and comments left out.
func code(query string) string { return stringOrComment.ReplaceAllString(query, `""`) }

// window returns the longest window over which query sums, or 0.
func window(query string) time.Duration {
	var longest time.Duration
	for _, match := range summingWindow.FindAllStringSubmatch(code(query), -1) {
		if d, err := model.ParseDuration(match[1] + match[2]); err == nil {
			longest = max(longest, time.Duration(d))
		}
	}
	return longest
}

// longestWindow bounds the delay that allowing for a window may cause.
const longestWindow = 15 * time.Minute

// A timing relates Prometheus's stamps to ours, in whole steps since query caches keep to that grid.
type timing struct {
	// The sample stamped T is evaluated at T+shift, which centres the window on [T, T+step).
	// At a 1m step, rate(x[1m]) and rate(x[2m]) shift by 1, and rate(x[5m]) by 3.
	shift int
	// The steps on each side of a gap whose windows reach into it.
	edge int
}

func timingOf(query string, step time.Duration) timing {
	w := min(window(query), max(step, longestWindow))
	return timing{shift: 1 + int(max(0, w-step)/(2*step)), edge: int((w + step - 1) / step)}
}

// sagRatio is the share of the last whole window's value below which a value beside a gap has sagged.
const sagRatio = 0.98

// withholdEdges marks the values that are low only because their window is partly empty. When
// scrapes stop, rate(x[5m]) goes 64, 45, 32, 20 and then ends; when they resume it climbs likewise.
// Up to edge values beside each gap are compared with the next one, whose window is whole.
func withholdEdges(values []float64, edge int) {
	if edge == 0 {
		return
	}
	for i := 0; i < len(values); i++ {
		if math.IsNaN(values[i]) {
			continue
		}
		start := i
		for i < len(values) && !math.IsNaN(values[i]) {
			i++
		}
		run := values[start:i]
		if len(run) <= edge {
			continue // no whole window to compare with
		}
		afterHead, beforeTail := run[edge], run[len(run)-edge-1]
		if start > 0 {
			withholdBelow(run[:edge], afterHead)
		}
		if i < len(values) {
			withholdBelow(run[len(run)-edge:], beforeTail)
		}
	}
}

func withholdBelow(values []float64, whole float64) {
	for i, v := range values {
		if v < sagRatio*whole {
			values[i] = ingest.Withheld
		}
	}
}
