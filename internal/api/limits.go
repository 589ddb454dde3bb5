package api

import (
	"context"
	"errors"
	"net/http"
	"time"

	"connectrpc.com/connect"
	"golang.org/x/sync/semaphore"
)

// Limits of every listener. docs/security.md lists them.
const (
	maxHeaderBytes  = 64 << 10
	maxRequestBytes = 64 << 10 // also after decompression
	maxStreams      = 20_000   // of one workload each
	maxFleetStreams = 64       // each of which reads every workload at each change
	maxCalls        = 32       // at work at once, apart from streams and those that only look up a floor
)

// limits are those that a test could not reach at their real size.
type limits struct {
	connections int

	read time.Duration // for a client to send its request
	call time.Duration // to answer it
	send time.Duration // for the client to take one message of a stream
	idle time.Duration // between the requests of one connection
}

var defaultLimits = limits{connections: 25_000, read: 10 * time.Second, call: 2 * time.Minute, send: 30 * time.Second, idle: 2 * time.Minute}

// bounded gives each request a deadline, and has it wait its turn. A reply about a whole fleet
// takes megabytes to build, so this is what bounds memory.
func (s *Server) bounded(calls *semaphore.Weighted, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), s.limits.call)
		defer cancel()
		if calls.Acquire(ctx, 1) != nil {
			refuse(w, r, connect.NewError(connect.CodeUnavailable, errors.New("too many calls are under way; try again")))
			return
		}
		defer calls.Release(1)
		next.ServeHTTP(w, r.WithContext(ctx))
	})
}
