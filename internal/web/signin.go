package web

import (
	"net/http"
	"net/url"
	"strings"

	"connectrpc.com/connect"

	"github.com/floorcast/floorcast/internal/api"
)

// A signInPage is shown to anyone, so its frame holds nothing of the service.
type signInPage struct {
	frame
	Next, Refusal string
}

func (s *site) askForToken(w http.ResponseWriter, status int, next, refusal string) error {
	if status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer") // for Basic, a browser would show its own prompt
	}
	return s.render(w, status, "signin.html", signInPage{frame{Title: "Sign in"}, next, refusal})
}

func (s *site) signInForm(w http.ResponseWriter, r *http.Request) error {
	return s.askForToken(w, http.StatusOK, r.FormValue("next"), "")
}

// refuse asks for a token in place of the page that was wanted, and leads there afterwards.
func (s *site) refuse(w http.ResponseWriter, r *http.Request, cause *connect.Error) {
	s.handle(func(w http.ResponseWriter, r *http.Request) error {
		next, undone := r.URL.RequestURI(), ""
		if r.Method == http.MethodPost {
			next, undone = r.PostFormValue("next"), "Nothing was changed: "+cause.Message()+"."
		}
		if cause.Code() == connect.CodePermissionDenied {
			return s.askForToken(w, http.StatusForbidden, next, undone)
		}
		return s.askForToken(w, http.StatusUnauthorized, next, undone)
	})(w, r)
}

func (s *site) signIn(w http.ResponseWriter, r *http.Request) error {
	if !s.server.SignIn(w, r, r.PostFormValue("token")) {
		return s.askForToken(w, http.StatusUnauthorized, r.PostFormValue("next"), "That is not one of this service's tokens. It may have been mistyped or revoked.")
	}
	goBack(w, r)
	return nil
}

func signOut(w http.ResponseWriter, r *http.Request) error {
	api.SignOut(w, r)
	http.Redirect(w, r, "/sign-in", http.StatusSeeOther)
	return nil
}

// goBack leads to the page that a form names in "next", if that is on this site, and else to the fleet.
func goBack(w http.ResponseWriter, r *http.Request) {
	path := "/"
	if next, err := url.ParseRequestURI(r.PostFormValue("next")); err == nil && next.Scheme == "" {
		path += strings.TrimLeft(next.RequestURI(), "/")
	}
	http.Redirect(w, r, path, http.StatusSeeOther)
}
