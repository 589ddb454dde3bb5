package endpoint

import (
	"encoding/base64"
	"net/url"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/floorcast/floorcast/internal/redact"
)

const (
	maxQuoted = 400 // characters
	minSecret = 4   // masking anything shorter would shred the message, and so reveal it
)

// Quote makes text from the server fit for a log or a terminal: one short line, without any secret
// of this endpoint, or of a query that the server repeats.
func (c *Client) Quote(text string) string {
	for _, secret := range c.config.secrets() {
		text = strings.ReplaceAll(text, secret, redact.Mask)
	}
	words := strings.FieldsFunc(redact.Query(text), func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) })
	line := []rune(strings.Join(words, " "))
	if len(line) > maxQuoted { // servers wrap their errors, so the cause is often at the end
		return string(line[:maxQuoted/2]) + " … " + string(line[len(line)-maxQuoted/2:])
	}
	return string(line)
}

// secrets returns all that a server or proxy could echo, longest first.
func (c Config) secrets() []string {
	password := string(c.Password) + fileText(c.PasswordFile)
	all := []string{string(c.Token), fileText(c.TokenFile), password, basic(c.Username, password)}
	for _, value := range c.Headers {
		all = append(all, string(value))
	}
	for _, file := range c.HeaderFiles {
		all = append(all, fileText(file))
	}
	if o := c.OAuth2; o != nil {
		secret := string(o.ClientSecret) + fileText(o.ClientSecretFile)
		all = append(all, secret, url.QueryEscape(secret), basic(url.QueryEscape(o.ClientID), url.QueryEscape(secret)))
		all = append(all, urlSecrets(o.TokenURL)...)
	}
	all = slices.DeleteFunc(append(all, urlSecrets(c.URL)...), func(s string) bool { return len(s) < minSecret })
	slices.SortFunc(all, func(a, b string) int { return len(b) - len(a) })
	return all
}

func urlSecrets(address string) (all []string) {
	if u, err := url.Parse(address); err == nil {
		password, _ := u.User.Password()
		all = append(all, u.User.Username(), password, basic(u.User.Username(), password), u.Path, u.EscapedPath(), u.RawQuery)
		for _, values := range u.Query() {
			all = append(all, values...)
		}
	}
	return all
}

func basic(user, password string) string {
	if user == "" {
		return ""
	}
	return base64.StdEncoding.EncodeToString([]byte(user + ":" + password))
}

func fileText(name string) string {
	text, _ := os.ReadFile(name) // what cannot be read was not sent
	return strings.TrimSpace(string(text))
}
