package prometheus

import (
	"bytes"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/ingest"
	"github.com/floorcast/floorcast/ingest/endpoint"
)

const emptyReply = `{"status":"success","data":{"resultType":"matrix","result":[]}}`

func read(t *testing.T, c Config, query string) (ingest.Result, error) {
	t.Helper()
	source, err := New(c)
	require.NoError(t, err)
	return source.Read(t.Context(), query, time.Unix(0, 0), time.Unix(180, 0), time.Minute)
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func writeFile(t *testing.T, text string) string {
	name := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(name, []byte(text), 0o600))
	return name
}

func TestFaultsHaveTheirOwnCause(t *testing.T) {
	for name, c := range map[string]struct {
		status int
		body   string
		kind   error
		text   string
	}{
		"no credentials":     {401, "", ingest.ErrDenied, "check the source's credentials"},
		"wrong path":         {404, "404 page not found", ingest.ErrUnreachable, "root of the server's API"},
		"login redirect":     {302, "", ingest.ErrUnreachable, "redirects are not followed"},
		"throttled":          {429, "slow down", ingest.ErrOverloaded, "slow down"},
		"server timeout":     {503, `{"status":"error","errorType":"timeout","error":"query timed out"}`, ingest.ErrTimeout, "query timed out"},
		"starting":           {503, "Service Unavailable", ingest.ErrOverloaded, "server's health"},
		"a web page":         {200, "<html>Sign in</html>", ingest.ErrBadReply, "not from the Prometheus query API"},
		"other JSON":         {200, `{"status":"success"}`, ingest.ErrBadReply, "no result"},
		"error in a 200":     {200, `{"status":"error","error":"store\u001b[2J down"}`, ingest.ErrBadQuery, "store [2J down"},
		"partial cluster":    {200, `{"status":"success","isPartial":true,"data":{"result":[]}}`, ingest.ErrBadReply, "only part"},
		"failed remote read": {200, `{"status":"success","data":{"result":[{"metric":{},"values":[[60,"700"]]}]},"warnings":["PromQL info: x","remote_read: connection refused"]}`, ingest.ErrBadReply, "part of its storage: remote_read: connection refused"},
		"a store is down":    {200, `{"warnings":["receive series from Addr: store-0:10901: rpc error"],"status":"success","data":{"result":[]}}`, ingest.ErrBadReply, "store-0"},
		"Google's error":     {403, `{"error":{"code":403,"message":"Permission monitoring.timeSeries.list denied","status":"PERMISSION_DENIED"}}`, ingest.ErrDenied, "timeSeries.list denied"},
		"Amazon's error":     {403, `{"Message":"not authorized to perform: aps:QueryMetrics"}`, ingest.ErrDenied, "aps:QueryMetrics"},
		"Cortex's limit":     {422, `{"status":"error","error":"expanding series: the query hit the aggregated chunks size limit (limit: 9 bytes)"}`, ingest.ErrTooLarge, "chunks size"},
		"histograms":         {200, `{"status":"success","data":{"result":[{"metric":{},"histograms":[]}]}}`, ingest.ErrBadQuery, "histogram_count"},
		"off the grid":       {200, `{"status":"success","data":{"result":[{"metric":{},"values":[[61,"1"]]}]}}`, ingest.ErrBadQuery, "not on the 1m0s grid"},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := read(t, Config{URL: serve(t, func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Location", "/login")
				w.WriteHeader(c.status)
				fmt.Fprint(w, c.body)
			})}, "up")
			require.ErrorIs(t, err, c.kind)
			assert.ErrorContains(t, err, c.text)
			assert.Empty(t, got.Series)
		})
	}
}

func TestAnEndlessReplyIsRefused(t *testing.T) {
	_, err := read(t, Config{URL: serve(t, func(w http.ResponseWriter, _ *http.Request) {
		for block := bytes.Repeat([]byte(" "), 1<<20); ; {
			if _, err := w.Write(block); err != nil {
				return
			}
		}
	})}, "up")
	assert.ErrorIs(t, err, ingest.ErrTooLarge)
}

func TestWarningsAreKept(t *testing.T) {
	got, err := read(t, Config{URL: serve(t, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"status":"success","data":{"result":[]},"warnings":["PromQL warning: bad\nbucket"],"infos":["not a counter"]}`)
	})}, "up")
	require.NoError(t, err)
	assert.Equal(t, []string{"PromQL warning: bad bucket", "not a counter"}, got.Warnings)
}

func TestCredentialsAreSentAndNeverShown(t *testing.T) {
	var seen *http.Request
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		seen = r
		http.Error(w, fmt.Sprint(r.Header["Authorization"], r.Header["X-Scope-Orgid"], r.URL.Path, r.FormValue("key")), http.StatusBadRequest)
	})
	const basic = "Basic Ym9iOmh1bnRlcjI="
	for name, c := range map[string]struct {
		config       Config
		header, want string
	}{
		"token":         {Config{URL: url, Token: "hunter2"}, "Authorization", "Bearer hunter2"},
		"token file":    {Config{URL: url, TokenFile: writeFile(t, "hunter2\n")}, "Authorization", "Bearer hunter2"},
		"password":      {Config{URL: url, Username: "bob", Password: "hunter2"}, "Authorization", basic},
		"password file": {Config{URL: url, Username: "bob", PasswordFile: writeFile(t, "hunter2\r\n")}, "Authorization", basic},
		"in the URL":    {Config{URL: strings.Replace(url, "//", "//bob:hunter2@", 1) + "/t/hunter2/?key=hunter2x"}, "Authorization", basic},
		"tenant":        {Config{URL: url, Headers: map[string]endpoint.Secret{"X-Scope-OrgID": "hunter2"}}, "X-Scope-OrgID", "hunter2"},
		"tenant file":   {Config{URL: url, HeaderFiles: map[string]string{"X-Scope-OrgID": writeFile(t, "hunter2\n")}}, "X-Scope-OrgID", "hunter2"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := read(t, c.config, "up")
			require.ErrorIs(t, err, ingest.ErrBadQuery)
			assert.Equal(t, c.want, seen.Header.Get(c.header))
			c.config.URL = ""
			text, _ := json.Marshal(c.config)
			assert.NotRegexp(t, "hunter2|Ym9i", fmt.Sprintf("%v %s %+v %#v", err, text, c.config, c.config))
		})
	}

	_, err := read(t, Config{URL: url, TokenFile: filepath.Join(t.TempDir(), "absent")}, "up")
	assert.ErrorContains(t, err, "make that file readable")
}

func TestAServerThatIsDownIsNamedWithoutItsSecrets(t *testing.T) {
	server := httptest.NewServer(nil)
	server.Close()
	_, err := read(t, Config{URL: server.URL + "/hunter2?key=hunter2"}, "up")
	require.ErrorIs(t, err, ingest.ErrUnreachable)
	assert.ErrorContains(t, err, server.URL)
	assert.NotContains(t, err.Error(), "hunter2")
}

func TestAPrivateAuthority(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, emptyReply) }))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	_, err := read(t, Config{URL: server.URL}, "up")
	assert.ErrorContains(t, err, "set tls.ca_file")

	ca := writeFile(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	_, err = read(t, Config{URL: server.URL, TLS: endpoint.TLS{CAFile: ca}}, "up")
	assert.NoError(t, err)
}

func TestALongQueryIsPosted(t *testing.T) {
	query := `up{app=~"` + strings.Repeat("a|", 5000) + `"}`
	_, err := read(t, Config{URL: serve(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, query, r.PostFormValue("query"))
		fmt.Fprint(w, emptyReply)
	})}, query)
	assert.NoError(t, err)
}
