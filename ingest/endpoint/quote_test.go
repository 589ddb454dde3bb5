package endpoint

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestQuoteMasksTheCredentialsOfARepeatedQuery(t *testing.T) {
	for text, want := range map[string]string{
		`error in from(bucket: "load", token: "planted") |> sum()`: `error in from(bucket: "load", token: "<secret>") |> sum()`,
		`cannot parse "up{password=\"planted\"}": no closing`:      `cannot parse "up{password=\"<secret>": no closing`,
		`dial postgres://admin:planted@db/load: refused`:           `dial postgres://<secret>@db/load: refused`,
		`unexpected token at "sum("`:                               `unexpected token at "sum("`,
	} {
		assert.Equal(t, want, new(Client).Quote(text))
	}
}
