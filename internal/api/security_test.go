package api

import (
	"context"
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	keda "github.com/floorcast/floorcast/proto/externalscaler"
	v1 "github.com/floorcast/floorcast/proto/floorcast/v1"

	"github.com/floorcast/floorcast/internal/store"
)

const (
	readToken  = "a-token-that-may-read"
	writeToken = "a-token-that-may-write"
	withTokens = threeWorkloads + `api: {tokens: [{name: viewer, token: ` + readToken + `}, {name: oncall, role: write, token: ` + writeToken + `}]}`
)

func bearer(token string) []string { return []string{"Authorization", "Bearer " + token} }

func callNames() (names []string) {
	methods := v1.File_floorcast_v1_floorcast_proto.Services().Get(0).Methods()
	for i := range methods.Len() {
		names = append(names, string(methods.Get(i).Name()))
	}
	return names
}

func TestListenRefusesBeforeItBinds(t *testing.T) {
	f := prepare(t, threeWorkloads)
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0"} {
		assert.ErrorContains(t, f.Listen(address), "api.tokens")
	}
	dir := t.TempDir()
	for file, want := range map[string]string{filepath.Join(dir, "absent"): "no such file", replace(t, dir, "short", "abc"): "shorter than"} {
		f.reload(threeWorkloads + fmt.Sprintf("api: {tokens: [{name: a, token_file: %q}]}", file))
		assert.ErrorContains(t, f.Listen("127.0.0.1:0"), want)
	}
	assert.Empty(t, f.listeners)
}

func TestRoles(t *testing.T) {
	f := start(t, withTokens)
	var orders []string
	for _, call := range callNames() {
		assert.Equal(t, http.StatusUnauthorized, statusOf(f.post(call, "{}")), call)
		assert.Equal(t, http.StatusUnauthorized, statusOf(f.post(call, "{}", bearer("a-token-that-is-unknown")...)), call)
		assert.NotContains(t, []int{http.StatusUnauthorized, http.StatusForbidden}, statusOf(f.post(call, "{}", bearer(writeToken)...)), call)
		if statusOf(f.post(call, "{}", bearer(readToken)...)) == http.StatusForbidden {
			orders = append(orders, call)
		}
	}
	assert.Equal(t, []string{"CreateOverride", "DeleteOverride", "Release", "Resume"}, orders)
	for path, want := range map[string]int{"/healthz": 200, "/readyz": 200, "/metrics": 401, "/": 401, "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo": 401} {
		assert.Equal(t, want, statusOf(f.do("GET", path, "")), path)
	}

	_, page := f.do("GET", "/", "", "Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte("anyone:"+readToken)))
	assert.Equal(t, "{viewer read}", page)
	assert.Equal(t, http.StatusForbidden, statusOf(f.do("POST", "/", "", bearer(readToken)...)))
	_, page = f.do("POST", "/", "", bearer(writeToken)...)
	assert.Equal(t, "{oncall write}", page)

	scaler := f.keda()
	_, err := scaler.GetMetricSpec(t.Context(), trigger("idle", ""))
	assert.NoError(t, err, "or KEDA would drop the trigger")
	_, err = scaler.GetMetrics(t.Context(), &keda.GetMetricsRequest{ScaledObjectRef: trigger("idle", "")})
	assert.Equal(t, connect.CodeUnauthenticated, connect.CodeOf(err))
	_, err = scaler.IsActive(t.Context(), trigger("idle", "a-token-that-is-unknown"))
	assert.Equal(t, connect.CodeUnauthenticated, connect.CodeOf(err))
	_, err = scaler.IsActive(t.Context(), trigger("idle", readToken))
	assert.NoError(t, err)
	fromEnv := trigger("idle", "")
	fromEnv.ScalerMetadata["tokenFromEnv"] = readToken
	_, err = scaler.IsActive(t.Context(), fromEnv)
	assert.NoError(t, err)
}

func TestTheSocketNeedsNoToken(t *testing.T) {
	f := start(t, withTokens)
	f.http = &http.Client{Transport: &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return store.DialSocket(f.dir) }}}
	_, page := f.do("POST", "/", "")
	assert.Equal(t, "{local write}", page)
	folder, err := os.Stat(filepath.Join(f.dir, "run"))
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o700), folder.Mode().Perm())
	f.stop()
	assert.NoFileExists(t, filepath.Join(f.dir, "run", "api.sock"))
}

func TestATokenFileIsFollowedAndFailsClosed(t *testing.T) {
	dir := t.TempDir()
	file := replace(t, dir, "token", "\uFEFF"+readToken+"\r\n")
	f := start(t, threeWorkloads+fmt.Sprintf("api: {tokens: [{name: a, token_file: %q}]}", file))
	stream, err := f.keda().StreamIsActive(t.Context(), trigger("checkout", readToken))
	require.NoError(t, err)
	receive(t, stream)

	replace(t, dir, "token", writeToken)
	assert.Equal(t, connect.CodeUnauthenticated, ending(t, stream), "a stream ends with its token")
	assert.Equal(t, http.StatusUnauthorized, statusOf(f.post("ListWorkloads", "{}", bearer(readToken)...)))
	assert.Equal(t, http.StatusOK, statusOf(f.post("ListWorkloads", "{}", bearer(writeToken)...)))

	require.NoError(t, os.Remove(file))
	assert.Eventually(t, func() bool { return len(f.keys.current().tokens) == 0 }, 10*time.Second, 20*time.Millisecond)
	assert.Equal(t, http.StatusUnauthorized, statusOf(f.post("ListWorkloads", "{}")))
}

func TestAServerThatLosesItsCredentialsRefusesAll(t *testing.T) {
	f := start(t, threeWorkloads)
	f.reload(withTokens)
	assert.Equal(t, http.StatusOK, statusOf(f.post("ListWorkloads", "{}", bearer(readToken)...)))
	f.reload(threeWorkloads)
	assert.Equal(t, http.StatusUnauthorized, statusOf(f.post("ListWorkloads", "{}")))
	assert.Equal(t, http.StatusUnauthorized, statusOf(f.post("ListWorkloads", "{}", bearer(readToken)...)))
	f.reload(withTokens)
	assert.Equal(t, http.StatusOK, statusOf(f.post("ListWorkloads", "{}", bearer(readToken)...)))
}

func TestOtherSitesAreKeptOut(t *testing.T) {
	f := start(t, threeWorkloads)
	const link = "Sec-Fetch-Site cross-site Sec-Fetch-Mode navigate Sec-Fetch-Dest "
	for request, want := range map[string]int{
		"GET Host localhost:8080":                             200,
		"GET Host [::1]:8080":                                 200,
		"POST Sec-Fetch-Site same-origin":                     200,
		"POST Origin " + f.URL():                              200,
		"GET " + link + "document":                            200,
		"GET " + link + "iframe":                              403,
		"POST " + link + "document":                           403,
		"GET Sec-Fetch-Site same-site":                        403,
		"GET Origin http://other.test":                        403,
		"POST Origin null":                                    403,
		"GET Host other.test:8080 Sec-Fetch-Site same-origin": 403,
		"GET Host localhost.other.test":                       403,
	} {
		words := strings.Fields(request)
		assert.Equal(t, want, statusOf(f.do(words[0], "/", "", words[1:]...)), request)
	}
	f.reload(withTokens)
	assert.Equal(t, 200, statusOf(f.do("GET", "/", "", append(bearer(readToken), "Host", "proxy.test")...)))
	assert.Equal(t, 403, statusOf(f.do("POST", "/", "", append(bearer(writeToken), "Origin", "http://other.test")...)))
}
