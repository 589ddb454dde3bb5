package api

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/evaluate"
	"github.com/floorcast/floorcast/evaluate/report"
	"github.com/floorcast/floorcast/internal/config"
)

// Every secret holds the word PLANTED. The server at HOST quotes each request in its refusal.
const plantedConfig = `
sources:
  steady: {prometheus: {url: "http://unused.test"}}
  url: {prometheus: {url: "http://user:PLANTED-userinfo@HOST/PLANTED-path?key=PLANTED-query"}}
  token: {prometheus: {url: "http://HOST", token: PLANTED-token, headers: {X-Key: PLANTED-header}}}
  password: {prometheus: {url: "http://HOST", username: user, password: PLANTED-password}}
  files: {prometheus: {url: "http://HOST", token_file: FILE, header_files: {X-Key: FILE}}}
  influxql: {influxdb: {url: "http://HOST/?p=PLANTED-influx", database: d, username: user, password_file: FILE}}
  flux: {influxdb: {url: "http://HOST/PLANTED-flux", org: o, token: PLANTED-flux-token}}
  aws: {cloudwatch: {region: us-east-1, endpoint: "http://HOST/PLANTED-endpoint"}}
workloads:
  - {name: url, signals: [{source: url, query: up, capacity: 1}]}
  - {name: token, signals: [{source: token, query: up, capacity: 1}]}
  - {name: password, signals: [{source: password, query: up, capacity: 1}]}
  - {name: files, signals: [{source: files, query: up, capacity: 1}]}
  - {name: influxql, signals: [{source: influxql, query: "SELECT mean(v) FROM m WHERE $timeFilter GROUP BY time($interval)", capacity: 1}]}
  - {name: flux, signals: [{source: flux, query: 'from(bucket: "b") |> range(start: v.timeRangeStart, stop: v.timeRangeStop) |> aggregateWindow(every: v.windowPeriod, fn: mean)', capacity: 1}]}
  - {name: aws, signals: [{source: aws, query: App Requests Sum, capacity: 1}]}
  - {name: hook, signals: [{source: steady, query: "50", capacity: 10}], step: 1h, history: 3d, mode: enforce, max: 40,
     target: {webhook: {url: "http://user:PLANTED-hook@HOST/PLANTED-hook-path?k=PLANTED-hook-query", secret: PLANTED-signing-secret-0123456789}}}
  - {name: hook-file, signals: [{source: steady, query: "50", capacity: 10}], step: 1h, history: 3d, mode: enforce, max: 40,
     target: {webhook: {url: "http://HOST/PLANTED-other", secret_file: FILE}}}
api:
  tokens: [{name: a, role: write, token: PLANTED-token-of-the-api}, {name: b, token_file: FILE}]
`

func TestPlantedSecretsAppearNowhere(t *testing.T) {
	dir := t.TempDir()
	for name, value := range map[string]string{
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "PLANTED-aws", "AWS_PROFILE": "",
		"AWS_CONFIG_FILE": replace(t, dir, "aws", ""), "AWS_SHARED_CREDENTIALS_FILE": replace(t, dir, "aws", ""),
	} {
		t.Setenv(name, value)
	}
	var refused atomic.Int64
	echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		refused.Add(1)
		_, password, _ := r.BasicAuth()
		http.Error(w, fmt.Sprintln("refused", r.Header.Get("Authorization"), password, r.Header.Get("X-Key"), r.URL), http.StatusBadRequest)
	}))
	defer echo.Close()
	text := strings.NewReplacer("HOST", echo.Listener.Addr().String(), "FILE", replace(t, dir, "secret", "PLANTED-in-a-file-0123456789abcdef\n")).Replace(plantedConfig)
	f := start(t, text)
	require.GreaterOrEqual(t, refused.Load(), int64(9), "every source and webhook was tried")

	var seen strings.Builder
	for _, broken := range [][2]string{{"token: PLANTED-token,", "tokne: PLANTED-token,"}, {"PLANTED-password}", "[PLANTED-password]}"}, {"PLANTED-password}", `"PLANTED-password}`}, {"http://user:", "http//user:"}, {"PLANTED-token-of-the-api", "PLANTED"}} {
		err := f.service.Reload(func() (*config.Config, error) { return parse(strings.ReplaceAll(text, broken[0], broken[1])) })
		require.Error(t, err, broken[1])
		fmt.Fprintln(&seen, err)
	}
	f.cycle(5 * time.Minute)
	token := bearer("PLANTED-token-of-the-api")
	for _, call := range callNames() {
		_, reply := f.post(call, "{}", token...)
		fmt.Fprintln(&seen, reply)
		for _, st := range f.service.Statuses() {
			_, reply := f.post(call, fmt.Sprintf(`{"workload":%q}`, st.Name), token...)
			fmt.Fprintln(&seen, reply)
		}
	}
	_, refusal := f.post("ListWorkloads", "{}", bearer("PLANTED-token-that-is-wrong")...)
	_, metrics := f.do("GET", "/metrics", "", token...)
	result, err := NewBacktests(f.service).Run(t.Context(), "hook", time.Time{}, time.Time{})
	require.NoError(t, err)
	require.NoError(t, report.HTML(&seen, report.Report{Results: []*evaluate.Result{result}}))
	f.stop()
	fmt.Fprintln(&seen, refusal, metrics, f.logged.String())

	for _, evidence := range []string{"source_failing", "push_failing", "floorcast_floor_replicas", "level=ERROR"} {
		require.True(t, strings.Contains(seen.String(), evidence), evidence)
	}
	basic := base64.StdEncoding.EncodeToString([]byte("user:PLANTED"))
	for line := range strings.Lines(seen.String()) {
		for _, secret := range []string{"PLANTED", basic} {
			if i := strings.Index(line, secret); i >= 0 {
				assert.Fail(t, "a secret leaked", line[max(0, i-200):min(len(line), i+60)])
			}
		}
	}
}
