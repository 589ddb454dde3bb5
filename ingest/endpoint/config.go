// Package endpoint is what sources reached over HTTP share: address, credentials, TLS, and
// errors that name a cause without giving away a secret.
package endpoint

import (
	"errors"
	"fmt"
	"net/url"

	"github.com/prometheus/common/config"
)

// A Secret is text that prints and marshals as a mask.
type Secret string

func (Secret) String() string { return mask }

// GoString masks the secret under %#v.
func (Secret) GoString() string { return mask }

// MarshalText masks the secret in JSON and YAML.
func (Secret) MarshalText() ([]byte, error) { return []byte(mask), nil }

const mask = "<secret>"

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
}

// TLS holds the files of a private authority and of a client certificate.
type TLS struct {
	CAFile             string `json:"ca_file,omitempty"`
	CertFile           string `json:"cert_file,omitempty"`
	KeyFile            string `json:"key_file,omitempty"`
	ServerName         string `json:"server_name,omitempty"`
	InsecureSkipVerify bool   `json:"insecure_skip_verify,omitempty"`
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
	for _, file := range []*string{&c.TokenFile, &c.PasswordFile, &c.TLS.CAFile, &c.TLS.CertFile, &c.TLS.KeyFile} {
		*file = config.JoinDir(dir, *file)
	}
}

// Validate reports the first setting that cannot be right. It reads no file.
func (c Config) Validate() error {
	u, err := url.Parse(c.URL)
	password := c.Password != "" || c.PasswordFile != ""
	switch {
	case err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https":
		return errors.New("url must start with http:// or https:// and name a host")
	case c.Token != "" && c.TokenFile != "":
		return errors.New("give token or token_file, not both")
	case c.Password != "" && c.PasswordFile != "":
		return errors.New("give password or password_file, not both")
	case password && c.Username == "":
		return errors.New("a password needs a username")
	case c.hasToken() && c.Username != "":
		return errors.New("give a token or a username, not both")
	case u.User != nil && (c.hasToken() || c.Username != ""):
		return errors.New("url holds a user; remove it, or the other credentials")
	case (c.TLS.CertFile == "") != (c.TLS.KeyFile == ""):
		return errors.New("tls needs cert_file and key_file together")
	}
	if err := c.headers().Validate(); err != nil {
		return fmt.Errorf("headers: %w; for credentials, use token or username and password", err)
	}
	return nil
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
		TLSConfig: config.TLSConfig{
			CAFile: c.TLS.CAFile, CertFile: c.TLS.CertFile, KeyFile: c.TLS.KeyFile,
			ServerName: c.TLS.ServerName, InsecureSkipVerify: c.TLS.InsecureSkipVerify,
		},
	}
	if c.hasToken() {
		client.Authorization = &config.Authorization{Type: tokenScheme, Credentials: config.Secret(c.Token), CredentialsFile: c.TokenFile}
	}
	if c.Username != "" {
		client.BasicAuth = &config.BasicAuth{Username: c.Username, Password: config.Secret(c.Password), PasswordFile: c.PasswordFile}
	}
	return client
}
