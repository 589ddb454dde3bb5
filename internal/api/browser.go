package api

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"

	"connectrpc.com/connect"
)

// guard keeps out other sites that are open in a user's browser, which would otherwise act with
// that user's place on loopback, saved password or certificate.
func (s *Server) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("X-Frame-Options", "DENY")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")

		v := newVisit(w, r)
		switch {
		case crossSite(r):
			refuse(w, r, connect.NewError(connect.CodePermissionDenied, errors.New("a page of another site may not call floorcast")))
		// A site can point its own name at 127.0.0.1, and is then the same origin to a browser.
		// Credentials stop that by themselves, since a browser keeps them by name.
		case !v.socket && s.keys.current().open && !isLoopbackHost(r.Host):
			refuse(w, r, connect.NewError(connect.CodePermissionDenied,
				fmt.Errorf("the host %.100q is not this machine; use localhost or 127.0.0.1, or set api.tokens to serve behind a proxy", r.Host)))
		default:
			next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), visitKey{}, v)))
		}
	})
}

var origins = http.NewCrossOriginProtection()

// crossSite reports whether another site made r, other than by a link that a person can follow,
// such as one in an alert. That site cannot see the page which the link opens.
func crossSite(r *http.Request) bool {
	if r.Method == http.MethodGet && r.Header.Get("Sec-Fetch-Mode") == "navigate" && r.Header.Get("Sec-Fetch-Dest") == "document" {
		return false
	}
	// The library passes every GET, so it is asked about a POST.
	return origins.Check(&http.Request{Method: http.MethodPost, URL: r.URL, Host: r.Host, Header: r.Header}) != nil
}

func isLoopbackHost(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}
