// Package endpoint is what sources reached over HTTP share: address, credentials, TLS, and
// errors that name a cause without giving away a secret.
package endpoint

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"

	"github.com/prometheus/common/config"

	"github.com/floorcast/floorcast/internal/redact"
)

// A Secret is text that prints and marshals as a mask.
type Secret string

func (Secret) String() string { return redact.Mask }

// GoString masks the secret under %#v.
func (Secret) GoString() string { return redact.Mask }

// MarshalText masks the secret in JSON and YAML.
func (Secret) MarshalText() ([]byte, error) { return []byte(redact.Mask), nil }

// Config says where a server is and how to authenticate to it. Files are read anew on each request.
type Config struct {
	URL          string            `json:"url"`
	Token        Secret            `json:"token,omitempty"`
	TokenFile    string            `json:"token_file,omitempty"`
	Username     string            `json:"username,omitempty"`
	Password     Secret            `json:"password,omitempty"`
	PasswordFile string            `json:"password_file,omitempty"`
	Headers      map[string]Secret `json:"headers,omitempty"`
	HeaderFiles  map[string]string `json:"header_files,omitempty"`
	TLS          TLS               `json:"tls,omitzero"`
	OAuth2       *OAuth2           `json:"oauth2,omitempty"`
	SigV4        *SigV4            `json:"sigv4,omitempty"`
	GoogleIAM    *GoogleIAM        `json:"google_iam,omitempty"`
}

// TLS holds the files of a private authority and of a client certificate.
type TLS struct {
	CAFile             string `json:"ca_file,omitempty"`
	CertFile           string `json:"cert_file,omitempty"`
	KeyFile            string `json:"key_file,omitempty"`
	ServerName         string `json:"server_name,omitempty"`
	InsecureSkipVerify bool   `json:"insecure_skip_verify,omitempty"`
}

func (t TLS) validate() error {
	if (t.CertFile == "") != (t.KeyFile == "") {
		return errors.New("tls needs cert_file and key_file together")
	}
	return nil
}

func (t TLS) config() config.TLSConfig {
	return config.TLSConfig{CAFile: t.CAFile, CertFile: t.CertFile, KeyFile: t.KeyFile, ServerName: t.ServerName, InsecureSkipVerify: t.InsecureSkipVerify}
}

// Resolve passes the URL and every secret through expand, and joins relative file names to dir.
func (c *Config) Resolve(dir string, expand func(string) string) {
	c.URL, c.Username = expand(c.URL), expand(c.Username)
	c.Token, c.Password = Secret(expand(string(c.Token))), Secret(expand(string(c.Password)))
	for name, value := range c.Headers {
		c.Headers[name] = Secret(expand(string(value)))
	}
	for name, file := range c.HeaderFiles {
		c.HeaderFiles[name] = config.JoinDir(dir, file)
	}
	files := []*string{&c.TokenFile, &c.PasswordFile, &c.TLS.CAFile, &c.TLS.CertFile, &c.TLS.KeyFile}
	if o := c.OAuth2; o != nil {
		o.TokenURL, o.ClientID, o.ClientSecret = expand(o.TokenURL), expand(o.ClientID), Secret(expand(string(o.ClientSecret)))
		files = append(files, &o.ClientSecretFile, &o.TLS.CAFile, &o.TLS.CertFile, &o.TLS.KeyFile)
	}
	if c.GoogleIAM != nil {
		files = append(files, &c.GoogleIAM.CredentialsFile)
	}
	for _, file := range files {
		*file = config.JoinDir(dir, *file)
	}
}

// Validate reports the first setting that cannot be right. It reads no file.
func (c Config) Validate() error {
	password := c.Password != "" || c.PasswordFile != ""
	switch {
	case !isHTTP(c.URL):
		return errors.New("url must start with http:// or https:// and name a host")
	case c.Token != "" && c.TokenFile != "":
		return errors.New("give token or token_file, not both")
	case c.Password != "" && c.PasswordFile != "":
		return errors.New("give password or password_file, not both")
	case password && c.Username == "":
		return errors.New("a password needs a username")
	}
	if ways := c.waysToAuthenticate(); len(ways) > 1 {
		return fmt.Errorf("give %s or %s, not both", ways[0], ways[1])
	}
	if err := c.headers().Validate(); err != nil {
		return fmt.Errorf("%w under headers; for credentials, use token or username and password", err)
	}
	switch {
	case c.OAuth2 != nil:
		return cmp.Or(c.TLS.validate(), c.OAuth2.validate())
	case c.SigV4 != nil:
		return cmp.Or(c.TLS.validate(), c.SigV4.config().Validate())
	}
	return c.TLS.validate()
}

func isHTTP(address string) bool {
	u, err := url.Parse(address)
	return err == nil && u.Host != "" && (u.Scheme == "http" || u.Scheme == "https")
}

// waysToAuthenticate names each setting that would fill the Authorization header. The URL is valid.
func (c Config) waysToAuthenticate() (names []string) {
	u, _ := url.Parse(c.URL)
	for _, way := range []struct {
		name string
		set  bool
	}{
		{"a user in the url", u.User != nil}, {"a token", c.hasToken()}, {"a username", c.Username != ""},
		{"oauth2", c.OAuth2 != nil}, {"sigv4", c.SigV4 != nil}, {"google_iam", c.GoogleIAM != nil},
	} {
		if way.set {
			names = append(names, way.name)
		}
	}
	return names
}

func (c Config) hasToken() bool { return c.Token != "" || c.TokenFile != "" }

func (c Config) headers() *config.Headers {
	headers := map[string]config.Header{}
	for name, value := range c.Headers {
		headers[name] = config.Header{Secrets: []config.Secret{config.Secret(value)}}
	}
	for name, file := range c.HeaderFiles {
		headers[name] = config.Header{Files: []string{file}}
	}
	return &config.Headers{Headers: headers}
}

// clientConfig follows no redirect, which could carry credentials to another host.
func (c Config) clientConfig(tokenScheme string) config.HTTPClientConfig {
	client := config.HTTPClientConfig{
		EnableHTTP2: true,
		ProxyConfig: config.ProxyConfig{ProxyFromEnvironment: true},
		HTTPHeaders: c.headers(),
		TLSConfig:   c.TLS.config(),
	}
	if c.hasToken() {
		client.Authorization = &config.Authorization{Type: tokenScheme, Credentials: config.Secret(c.Token), CredentialsFile: c.TokenFile}
	}
	if c.Username != "" {
		client.BasicAuth = &config.BasicAuth{Username: c.Username, Password: config.Secret(c.Password), PasswordFile: c.PasswordFile}
	}
	return client
}
