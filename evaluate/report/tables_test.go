package report

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAChangeTooSmallToShowHasNoSign(t *testing.T) {
	for share, want := range map[float64]string{3e-6: "0%", -3e-6: "0%", 0.122: "+12.2%", -0.02: "-2%"} {
		assert.Equal(t, want, signed(share))
	}
}
