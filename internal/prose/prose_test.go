package prose

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestWhatPeopleRead(t *testing.T) {
	for want, got := range map[string]string{
		"0": Figure(0), "0.0123": Figure(0.012345), "45.6": Figure(45.61), "100": Figure(99.97), "-7,890": Figure(-7890.4),
		"1.23e+12": Figure(1.234e12), "n/a": Figure(math.NaN()), "123.5": Digits(123.46, 4),
		"0.15": Money(0.152), "0.00": Money(-0.001), "-384.00": Money(-384), "1,000": Money(999.999),
		"<0.001%": Percent(1e-7), "0.012%": Percent(0.000123), "4.5%": Percent(0.045), "67%": Percent(0.67), "-99.2%": Percent(-0.992),
		"1 replica": Count(1, "replica"), "0 gaps": Count(0, "gap"), "2,000 queries": Count(2000, "query"),
		"a, b": List([]string{"a", "b"}), "x, x, x, x, x and 1,000 more": List(slices.Repeat([]string{"x"}, 1005)),
		"1.5s": Duration(1500 * time.Millisecond), "9h30m": Duration(570 * time.Minute), "28d": Duration(28 * day),
		"45 s": Span(45 * time.Second), "10 min": Span(10 * time.Minute), "36 h": Span(36 * time.Hour), "3.5 days": Span(84 * time.Hour),
		"Échec.": Sentence("échec."), "": Sentence(""), "a b\uFFFD[2J\uFFFD": Printable("a\nb\x1b[2J\u202e"),
	} {
		assert.Equal(t, want, got)
	}
}
