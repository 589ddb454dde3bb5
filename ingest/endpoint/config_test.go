package endpoint

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestValidate(t *testing.T) {
	const url = "https://metrics.example"
	for want, c := range map[string]Config{
		"must start with http://":        {URL: "metrics.example:9090"},
		"token or token_file":            {URL: url, Token: "a", TokenFile: "b"},
		"password or password_file":      {URL: url, Username: "u", Password: "a", PasswordFile: "b"},
		"needs a username":               {URL: url, Password: "a"},
		"a token or a username":          {URL: url, Token: "a", Username: "u"},
		"a user in the url or a token":   {URL: "https://u:p@metrics.example", Token: "a"},
		"a token or sigv4":               {URL: url, Token: "a", SigV4: &SigV4{}},
		"sigv4 or google_iam":            {URL: url, SigV4: &SigV4{}, GoogleIAM: &GoogleIAM{}},
		"only be used with role_arn":     {URL: url, SigV4: &SigV4{ExternalID: "a"}},
		"needs a token_url":              {URL: url, OAuth2: &OAuth2{}},
		"needs a client_id":              {URL: url, OAuth2: &OAuth2{TokenURL: url}},
		"one of client_secret and":       {URL: url, OAuth2: &OAuth2{TokenURL: url, ClientID: "a"}},
		"cert_file and key_file":         {URL: url, TLS: TLS{CertFile: "a"}},
		`"Authorization" is not allowed`: {URL: url, Headers: map[string]Secret{"authorization": "a"}},
	} {
		assert.ErrorContains(t, c.Validate(), want)
	}
	assert.NoError(t, Config{URL: url, Username: "u", PasswordFile: "absent"}.Validate())
}

func TestResolve(t *testing.T) {
	c := Config{URL: "http://$A", Token: "$B", Headers: map[string]Secret{"X": "$C"}, TLS: TLS{CAFile: "ca.pem", KeyFile: "/key.pem"}}
	c.Resolve("/etc", func(s string) string { return os.Expand(s, func(name string) string { return name + "!" }) })
	assert.Equal(t, Config{URL: "http://A!", Token: "B!", Headers: map[string]Secret{"X": "C!"}, TLS: TLS{CAFile: "/etc/ca.pem", KeyFile: "/key.pem"}}, c)
}
