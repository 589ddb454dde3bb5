package redact

import "regexp"

var (
	// Flux passes credentials to other servers as arguments, such as from(host: "…", token: "…").
	secretArgument = regexp.MustCompile(`(?i)(\b\w*(?:token|password|secret|apikey|dataSourceName)"?\s*[:=]\s*\\?")(?:[^"\\]|\\.)*`)
	userInURL      = regexp.MustCompile(`(://)[^/\s"']+@`)
)

// Query masks what is plainly a credential in the text of a query, also where an error quotes that.
func Query(text string) string {
	return userInURL.ReplaceAllString(secretArgument.ReplaceAllString(text, "${1}"+Mask), "${1}"+Mask+"@")
}
