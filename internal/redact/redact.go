// Package redact keeps secrets out of text that people and logs will see.
package redact

import "net/url"

// Mask stands in the place of a secret.
const Mask = "<secret>"

// URL returns only the scheme and host of raw. Users, paths and queries all carry tokens in practice.
func URL(raw string) string {
	u, err := url.Parse(raw)
	if err != nil || u.Host == "" {
		return Mask
	}
	return u.Scheme + "://" + u.Host
}
