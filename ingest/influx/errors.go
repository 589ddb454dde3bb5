package influx

import (
	"cmp"
	"errors"
	"net/http"
	"strings"

	"github.com/floorcast/floorcast/ingest"
	"github.com/floorcast/floorcast/ingest/endpoint"
)

// messageOf returns the server's cause for a refusal. Only version 1 puts it in a header.
func messageOf(resp *http.Response) string {
	return cmp.Or(resp.Header.Get("X-Influxdb-Error"), endpoint.Message(resp))
}

// refusal explains a reply whose status is not a success. A known message says more than the status.
func (s *Source) refusal(status int, message string) *ingest.Error {
	err := s.http.Refusal(status, message)
	if known := knownError(message); known != nil && !errors.Is(err, ingest.ErrDenied) {
		known.Cause = err.Cause
		return known
	}
	return err
}

// serverError explains an error that the server met while it ran a query.
func serverError(message string) *ingest.Error {
	return cmp.Or(knownError(message), ingest.Errorf(ingest.ErrBadQuery, "%s", message))
}

// knownError explains the messages that have a kind or a remedy of their own, and is nil for others.
func knownError(message string) *ingest.Error {
	has := func(part string) bool { return strings.Contains(message, part) }
	switch {
	case has("file limit"): // InfluxDB 3 Core reads about 72 hours in one query
		return ingest.Errorf(ingest.ErrTooLarge, "%s", message).WithRemedy("raise the server's --query-file-limit")
	case has("max-select-") || has("memory allocation limit"):
		return ingest.Errorf(ingest.ErrTooLarge, "%s", message)
	case has("query-timeout"):
		return ingest.Errorf(ingest.ErrTimeout, "%s", message)
	case has("max-concurrent-queries"):
		return ingest.Errorf(ingest.ErrOverloaded, "%s", message)
	case has("database not found") || has("database name required"):
		return ingest.Errorf(ingest.ErrBadQuery, "%s", message).WithRemedy("set the source's database to one that SHOW DATABASES lists")
	case has("no database"):
		return ingest.Errorf(ingest.ErrBadQuery, "%s", message).WithRemedy("name the bucket DATABASE or DATABASE/RETENTION_POLICY")
	}
	return nil
}
