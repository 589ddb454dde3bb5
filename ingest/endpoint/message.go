package endpoint

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"strings"

	"github.com/floorcast/floorcast/internal/redact"
)

// Message returns what a reply that is no success gives as its cause, or "". It reads the body.
func Message(resp *http.Response) string {
	body, _ := io.ReadAll(io.LimitReader(resp.Body, 1<<20)) // the status says enough without it
	message, isJSON := messageIn(body)
	if !isJSON && !strings.Contains(resp.Header.Get("Content-Type"), "html") {
		message = string(body)
	}
	// When AWS refuses a signature, it repeats the request's headers.
	_, token, _ := strings.Cut(resp.Request.Header.Get("Authorization"), " ")
	for _, secret := range []string{token, resp.Request.Header.Get("X-Amz-Security-Token")} {
		if len(secret) >= minSecret {
			message = strings.ReplaceAll(message, secret, redact.Mask)
		}
	}
	return message
}

// messageIn finds the text in the JSON form of an error:
//
//	{"error": "…"}                            Prometheus, InfluxDB 1 and 3
//	{"message": "…"}                          AWS, InfluxDB 2
//	{"error": {"message": "…"}}               Google, Azure
//	{"error": "…", "error_description": "…"}  OAuth 2
func messageIn(body []byte) (message string, isJSON bool) {
	var reply struct {
		Error       json.RawMessage
		Message     string
		Description string `json:"error_description"`
	}
	if json.Unmarshal(body, &reply) != nil {
		return "", false
	}
	var inner struct{ Message string }
	if json.Unmarshal(reply.Error, &message) != nil {
		_ = json.Unmarshal(reply.Error, &inner) // there may be none
	}
	return cmp.Or(reply.Description, reply.Message, inner.Message, message), true
}
