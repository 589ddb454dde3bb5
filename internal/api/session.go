package api

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// A session is a cookie that holds its own end, signed with the hash of a token. So it does not give
// the token away, holds on every replica and across a restart, and ends when the token is removed.
const sessionLifetime = 7 * 24 * time.Hour

// sessionCookie names the port, since a browser shares cookies between the ports of one host.
func sessionCookie(r *http.Request) string {
	return "floorcast-session" + (&url.URL{Host: r.Host}).Port()
}

func signSession(token [sha256.Size]byte, end string) string {
	mac := hmac.New(sha256.New, token[:])
	mac.Write([]byte("floorcast session until " + end))
	return end + "." + hex.EncodeToString(mac.Sum(nil))
}

// resume returns the caller of a session, or nil if it is not in force.
func (c *credentials) resume(session string, now time.Time) *Caller {
	end, _, _ := strings.Cut(session, ".")
	if seconds, err := strconv.ParseInt(end, 10, 64); err != nil || seconds <= now.Unix() {
		return nil
	}
	for token, caller := range c.tokens {
		if hmac.Equal([]byte(session), []byte(signSession(token, end))) {
			return &caller
		}
	}
	return nil
}

// SignIn starts a session of the pages, and reports false if the token is not one of api.tokens.
func (s *Server) SignIn(w http.ResponseWriter, r *http.Request, token string) bool {
	hash := hashToken(token)
	_, known := s.keys.current().tokens[hash]
	if known {
		end := strconv.FormatInt(s.service.Now().Add(sessionLifetime).Unix(), 10)
		setSession(w, r, signSession(hash, end), int(sessionLifetime.Seconds()))
	}
	return known
}

// SignOut has the browser forget its session.
func SignOut(w http.ResponseWriter, r *http.Request) { setSession(w, r, "", -1) }

// SignedIn reports whether the caller of r is known by a session, which [SignOut] would end.
func SignedIn(r *http.Request) bool { return visitFrom(r.Context()).session != nil }

func setSession(w http.ResponseWriter, r *http.Request, session string, seconds int) {
	http.SetCookie(w, &http.Cookie{
		Name: sessionCookie(r), Value: session, Path: "/", MaxAge: seconds, HttpOnly: true,
		// Lax lets the link in an alert open a page. [Server.guard] keeps out all else from other sites.
		SameSite: http.SameSiteLaxMode,
		// Behind a proxy that ends TLS, only the origin shows it.
		Secure: r.TLS != nil || strings.HasPrefix(r.Header.Get("Origin"), "https://"),
	})
}
