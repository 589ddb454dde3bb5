package config

import (
	promconfig "github.com/prometheus/common/config"
)

// API says who may call the service.
type API struct {
	Tokens []Token `json:"tokens,omitempty"`
	TLS    *TLS    `json:"tls,omitempty"`
}

// A Role is what a caller may do.
type Role string

// The roles of callers.
const (
	Read  Role = "read"
	Write Role = "write"
)

// A Token is a bearer token, given in place or in a file that may change while the service runs.
type Token struct {
	// Name stands for the caller in the audit log.
	Name      string            `json:"name"`
	Role      Role              `json:"role,omitempty" jsonschema:"enum=read,enum=write"`
	Token     promconfig.Secret `json:"token,omitempty"`
	TokenFile string            `json:"token_file,omitempty"`
}

// TLS is the service's certificate, and the clients' authority.
type TLS struct {
	CertFile string `json:"cert_file"`
	KeyFile  string `json:"key_file"`
	// ClientCAFile lets in every client whose certificate it has signed, with the read role.
	ClientCAFile string `json:"client_ca_file,omitempty"`
	// Writers are the common names of client certificates that have the write role.
	Writers []string `json:"writers,omitempty"`
}

// MinTokenLength keeps a token from being guessed.
const MinTokenLength = 16

func (a *API) prepare(at field) {
	for i := range a.Tokens {
		t, at := &a.Tokens[i], at.key("tokens").index(i)
		if t.Role == "" {
			t.Role = Read
		}
		at.key("name").require(t.Name != "", "is missing; it stands for the caller in the audit log")
		at.key("role").require(t.Role == Read || t.Role == Write, "is %q; use read or write", t.Role)
		at.require((t.Token == "") != (t.TokenFile == ""), "needs exactly one of token and token_file")
		at.key("token").require(t.Token == "" || len(t.Token) >= MinTokenLength,
			"is shorter than %d characters; make one with `openssl rand -hex 32`", MinTokenLength)
	}
	if tls, at := a.TLS, at.key("tls"); tls != nil {
		at.require(tls.CertFile != "" && tls.KeyFile != "", "needs both cert_file and key_file")
		at.key("writers").require(len(tls.Writers) == 0 || tls.ClientCAFile != "", "needs client_ca_file")
	}
}
