package web_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// visit asks as a browser does, with headers in pairs, and follows no redirect.
func (r *rig) visit(path string, form url.Values, headers ...string) page {
	r.t.Helper()
	request := r.request(path, form)
	request.Header.Set("Accept", "text/html")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	return r.read(http.DefaultTransport.RoundTrip(request))
}

func (r *rig) session(token string, headers ...string) *http.Cookie {
	r.t.Helper()
	cookie, err := http.ParseSetCookie(r.visit("/sign-in", url.Values{"token": {token}}, headers...).header.Get("Set-Cookie"))
	require.NoError(r.t, err)
	return cookie
}

func sent(c *http.Cookie) string { return c.Name + "=" + c.Value }

func TestASessionOpensThePagesAndNothingElse(t *testing.T) {
	r := newRig(t, sample).run(0)
	cookie := r.session(" " + writer + "\n")
	assert.True(t, cookie.HttpOnly)
	assert.Equal(t, http.SameSiteLaxMode, cookie.SameSite)
	assert.NotContains(t, cookie.Value, writer)
	assert.True(t, r.session(writer, "Sec-Fetch-Site", "same-origin", "Origin", "https://127.0.0.1").Secure, "behind a proxy with TLS")

	assert.Contains(t, r.visit("/", nil, "Cookie", sent(cookie)).text(), "oncall Sign out")
	assert.Equal(t, http.StatusOK, r.visit("/", nil, "Cookie", sent(cookie), "Authorization", "Bearer an-old-password").status)
	assert.Equal(t, http.StatusUnauthorized, r.visit("/metrics", nil, "Cookie", sent(cookie)).status)

	_, signature, _ := strings.Cut(cookie.Value, ".")
	assert.Equal(t, http.StatusUnauthorized, r.visit("/", nil, "Cookie", cookie.Name+"=99999999999."+signature).status, "its end cannot be moved")
	r.now.Store(new(r.Now().Add(7 * 24 * time.Hour)))
	assert.Equal(t, http.StatusUnauthorized, r.visit("/", nil, "Cookie", sent(cookie)).status)
}

func TestAnotherSiteCannotUseOrStartASession(t *testing.T) {
	r := newRig(t, sample).run(0)
	cookie, other := sent(r.session(writer)), "http://elsewhere.invalid"
	for path, form := range map[string]url.Values{"/overrides": pin(), "/sign-in": {"token": {reader}}, "/sign-out": {}} {
		for _, header := range [][]string{{"Sec-Fetch-Site", "same-site"}, {"Origin", other}} {
			p := r.visit(path, form, "Cookie", cookie, header[0], header[1])
			assert.Equal(t, http.StatusForbidden, p.status, path)
			assert.Empty(t, p.header.Get("Set-Cookie"), path)
		}
	}
	assert.Contains(t, r.visit("/overrides", pin(), "Cookie", sent(r.session(reader))).text(), `Nothing was changed: "viewer" may only read`)
	assert.Empty(t, r.Overrides(""))
}

func TestSigningInShowsNothingAndLeadsOnlyToThisSite(t *testing.T) {
	r := newRig(t, sample).run(0)
	r.ask(writer, "/overrides", pin("workload", "", "all", "true"))
	for _, p := range []page{r.visit("/workloads/nobody", nil), r.visit("/sign-in", url.Values{"token": {"a-wrong-token"}}), r.visit("/sign-in?token="+writer, url.Values{})} {
		assert.Equal(t, http.StatusUnauthorized, p.status)
		assert.Empty(t, p.header.Get("Set-Cookie"))
		assert.NotRegexp(t, "Pinned|Not found|a-wrong-token|"+writer, p.html)
	}
	for next, want := range map[string]string{
		"/workloads/a%2Fb?past=7d": "/workloads/a%2Fb?past=7d", "": "/", "http://elsewhere.invalid/x": "/",
		"//elsewhere.invalid": "/elsewhere.invalid", `/\elsewhere.invalid`: "/%5Celsewhere.invalid", "/\t/elsewhere.invalid": "/",
	} {
		assert.Equal(t, want, r.visit("/sign-in", url.Values{"token": {reader}, "next": {next}}).header.Get("Location"), next)
	}
}
