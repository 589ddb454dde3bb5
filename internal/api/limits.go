package api

import (
	"context"
	"errors"
	"net/http"
	"time"

	"connectrpc.com/connect"
)

// Limits of every listener. docs/security.md lists them.
const (
	maxHeaderBytes  = 64 << 10
	maxRequestBytes = 64 << 10 // also after decompression
	maxConnections  = 25_000
	maxStreams      = 20_000 // of one workload each
	maxFleetStreams = 64     // each of which reads every workload at each change
	maxCalls        = 32     // at work at once, apart from streams and those that only look up a floor

	readTimeout = 10 * time.Second
	callTimeout = 2 * time.Minute
	sendTimeout = 30 * time.Second
	idleTimeout = 2 * time.Minute
)

// slots bound how much of one kind is under way.
type slots chan struct{}

// take waits for a slot, unless ctx ends first.
func (s slots) take(ctx context.Context) error {
	select {
	case s <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// try takes a slot if one is free.
func (s slots) try() bool {
	select {
	case s <- struct{}{}:
		return true
	default:
		return false
	}
}

func (s slots) free() { <-s }

// bounded gives each request a deadline, and has it wait for a slot. A reply about a whole fleet
// takes megabytes to build, so this is what bounds memory.
func (s slots) bounded(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), callTimeout)
		defer cancel()
		if s.take(ctx) != nil {
			refuse(w, r, connect.NewError(connect.CodeUnavailable, errors.New("too many calls are under way; try again")))
			return
		}
		defer s.free()
		next.ServeHTTP(w, r.WithContext(ctx))
	})
}
