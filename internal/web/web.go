// Package web is the dashboard: pages that show a [service.Service], and forms for its overrides.
// It is mounted as [api.Options.Pages], which decides who may reach it.
package web

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"html/template"
	"net/http"
	"net/url"

	"github.com/klauspost/compress/gzhttp"

	"github.com/floorcast/floorcast/evaluate"
	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/internal/api"
	"github.com/floorcast/floorcast/internal/service"
)

//go:embed pages static
var files embed.FS

const (
	basePolicy = "default-src 'none'; base-uri 'none'; frame-ancestors 'none'; img-src 'self'; "
	pagePolicy = basePolicy + "script-src 'self'; style-src 'self'; connect-src 'self'; form-action 'self'"
	// A report is the file that a command writes with --html: its styles are inline, and it has no script.
	reportPolicy = basePolicy + "style-src 'unsafe-inline'; form-action 'none'"
)

type site struct {
	server  *api.Server
	service *service.Service
	pages   *template.Template
	plans   plannings
}

// A handler leaves it to [site.handle] to show its error.
type handler func(http.ResponseWriter, *http.Request) error

// New returns the dashboard of a server.
func New(server *api.Server) api.Pages {
	s := &site{server: server, service: server.Service(), pages: template.Must(template.New("").Funcs(words).ParseFS(files, "pages/*.html"))}
	s.plans.byOwner = map[string]*planning{}
	mux := http.NewServeMux()
	for pattern, page := range map[string]handler{
		"GET /{$}":                       s.fleet,
		"GET /workloads/{name...}":       s.workload,
		"GET /workloads/{name}/backtest": s.backtest,
		"GET /workloads/{name}/advice":   s.advice,
		"GET /report":                    s.report,
		"GET /plan":                      s.plan,
		"GET /audit":                     s.audit,
		"POST /overrides":                s.addOverride,
		"POST /overrides/undo":           s.undoOverride,
		"GET /sign-in":                   s.signInForm,
		"POST /sign-in":                  s.signIn,
		"POST /sign-out":                 signOut,
		"GET /": func(http.ResponseWriter, *http.Request) error {
			return fmt.Errorf("this page: %w", service.ErrNotFound)
		},
	} {
		mux.Handle(pattern, s.handle(page))
	}
	mux.Handle("GET /static/", http.FileServerFS(files))
	return api.Pages{Handler: gzhttp.GzipHandler(mux), Refuse: s.refuse}
}

func (s *site) handle(page handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", pagePolicy)
		w.Header().Set("Referrer-Policy", "same-origin")
		if err := page(w, r); err != nil {
			s.fail(w, r, err)
		}
	}
}

// WorkloadPath returns the path of a workload's page.
func WorkloadPath(name string) string { return pathBelow(name, "") }

// BacktestPath returns the path of a workload's backtest report.
func BacktestPath(name string) string { return pathBelow(name, "/backtest") }

func pathBelow(name, page string) string {
	if name == "." || name == ".." || name == "/" { // no escape keeps these a segment of a path
		return "/workloads/-" + page + "?name=" + url.QueryEscape(name)
	}
	return "/workloads/" + url.PathEscape(name) + page
}

func workloadOf(r *http.Request) string {
	if name := r.URL.Query().Get("name"); name != "" {
		return name
	}
	return r.PathValue("name")
}

// render sends a page whole or not at all.
func (s *site) render(w http.ResponseWriter, status int, name string, page any) error {
	var body bytes.Buffer
	if err := s.pages.ExecuteTemplate(&body, name, page); err != nil {
		return err
	}
	send(w, status, &body)
	return nil
}

func send(w http.ResponseWriter, status int, body *bytes.Buffer) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = body.WriteTo(w) // the browser has gone
}

type errorPage struct {
	frame
	Err error
}

func invalidf(format string, args ...any) error {
	return fmt.Errorf("%w: %s", service.ErrInvalid, fmt.Sprintf(format, args...))
}

func classify(err error) (status int, title string) {
	switch {
	case errors.Is(err, service.ErrNotFound):
		return http.StatusNotFound, "Not found"
	case errors.Is(err, service.ErrInvalid):
		return http.StatusBadRequest, "That cannot be done"
	case errors.Is(err, forecast.ErrShortHistory), errors.Is(err, evaluate.ErrPeriod):
		return http.StatusConflict, "Too little history"
	case errors.Is(err, service.ErrNotReady), errors.Is(err, api.ErrBusy):
		return http.StatusServiceUnavailable, "Not yet"
	}
	return http.StatusInternalServerError, "That did not work"
}

func (s *site) fail(w http.ResponseWriter, r *http.Request, cause error) {
	status, title := classify(cause)
	if err := s.render(w, status, "error.html", errorPage{s.frame(r, title), cause}); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
	}
}
