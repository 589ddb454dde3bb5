package api

import (
	"context"
	"net/http"
	"strings"
	"time"

	"connectrpc.com/connect"
	"golang.org/x/sync/semaphore"

	"github.com/floorcast/floorcast/evaluate/savings"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/service"
)

// Pages are the dashboard. Another site reaches them only by a link that opens a whole page.
type Pages struct {
	// Handler gets every request that is not for the API, once the caller is known: see [CallerFrom].
	// Only a caller with the write role reaches it with a method other than GET and HEAD.
	// Anyone reaches /static/, /sign-in and /sign-out.
	http.Handler
	// Refuse answers a browser that has not signed in, or may not do what it asks.
	Refuse func(http.ResponseWriter, *http.Request, *connect.Error)
}

func (s *Server) mountPages(mux *http.ServeMux, pages Pages, reads, writes *semaphore.Weighted) {
	for _, open := range []string{"GET /static/", "GET /sign-in", "POST /sign-in", "POST /sign-out"} {
		mux.Handle(open, pages)
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		role, calls := config.Write, writes
		if r.Method == http.MethodGet || r.Method == http.MethodHead {
			role, calls = config.Read, reads
		}
		// The API does not take a session, so a cookie can do no more than the pages offer.
		if session, err := r.Cookie(sessionCookie(r)); err == nil {
			visitFrom(r.Context()).session = s.keys.current().resume(session.Value, s.service.Now())
		}
		switch err := s.admit(r, role); {
		case err == nil:
			s.bounded(calls, pages).ServeHTTP(w, r)
		case strings.Contains(r.Header.Get("Accept"), "text/html"):
			pages.Refuse(w, r, err)
		default:
			refuse(w, r, err)
		}
	})
}

// Service returns the service that s serves.
func (s *Server) Service() *service.Service { return s.service }

// Backtests returns the backtests and plans, which the API and the pages share.
func (s *Server) Backtests() *Backtests { return s.backtests }

// Report returns the report that `floorcast report` gets with no flags.
func (s *Server) Report(ctx context.Context) (savings.Report, error) {
	return s.reports.get(ctx, time.Time{}, time.Time{})
}

// KeptReport returns the latest such report, without waiting. It is nil until the first is made, and must not be changed.
func (s *Server) KeptReport() *savings.Report {
	if kept := s.reports.kept.Load(); kept != nil {
		return &kept.Report
	}
	return nil
}
