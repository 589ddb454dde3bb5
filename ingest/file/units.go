package file

import (
	"regexp"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// A unit is what the text behind a number means: kb/s is 1,000 times b/s.
type unit struct {
	factor float64
	base   string
}

var (
	// A prefix counts only where it stands alone or before a known symbol, since the m of
	// msg/s is none.
	prefixed = regexp.MustCompile(`^([KMGTPE]i|[nμmkKMGTP]|Mil|Bil|Bn|Tri)(?: (.+)|((?:B|b|bit|p|req|ops|c|rd|wr|io)(?:/s|/m|/min|ps)?|rps|rpm|iops|W|Wh|Hz|/s|/m|/min))?$`)

	// Grafana's spellings, and their symbols.
	prefixSymbols   = map[string]string{"K": "k", "Mil": "M", "Bil": "G", "Bn": "G", "Tri": "T"}
	durationSymbols = map[string]string{
		"ns": "ns", "us": "us", "μs": "us", "ms": "ms", "s": "s",
		"min": "m", "mins": "m", "h": "h", "hour": "h", "hours": "h",
	}
)

func parseUnit(text string) unit {
	text = fold(text)
	if d, err := time.ParseDuration("1" + durationSymbols[text]); err == nil {
		return unit{d.Seconds(), "s"}
	}
	m := prefixed.FindStringSubmatch(text)
	if m == nil {
		return unit{1, text}
	}
	prefix, base := m[1], m[2]+m[3]
	if symbol, ok := prefixSymbols[prefix]; ok {
		prefix = symbol
	}
	// Neither call can fail on a prefix that the expression admits.
	if strings.HasSuffix(prefix, "i") {
		factor, _ := humanize.ParseBytes("1" + prefix)
		return unit{float64(factor), base}
	}
	factor, _, _ := humanize.ParseSI("1" + prefix)
	return unit{factor, base}
}
