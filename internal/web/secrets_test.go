package web_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/floorcast/floorcast/internal/web"
	"github.com/floorcast/floorcast/schedule/target/driver"
)

func TestNoPageShowsASecret(t *testing.T) {
	// Like a careless proxy, the server refuses each request and quotes it.
	echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		http.Error(w, fmt.Sprintln("refused", password, r.Header.Get("Authorization"), r.Header.Get("X-Key"), r.URL), http.StatusForbidden)
	}))
	defer echo.Close()
	signing := base64.StdEncoding.EncodeToString([]byte("a key of more than twenty-four bytes"))
	fill := strings.NewReplacer("HOST", echo.Listener.Addr().String(), "SIGNING", signing).Replace
	drivers := driver.New(driver.Options{})
	defer drivers.Close()

	r := &rig{t: t}
	r.start(fill(`
  main: {prometheus: {url: "http://HOST"}}
  token: {prometheus: {url: "http://HOST?key=PLANTED-query", token: PLANTED-token, headers: {X-Key: PLANTED-header}}}
  user: {prometheus: {url: "http://me:PLANTED-userinfo@HOST"}}
  influx: {influxdb: {url: "http://HOST", database: db, username: me, password: PLANTED-password}}`), fill(`
  - {name: token, signals: [{source: token, query: up, capacity: 1}]}
  - {name: user, signals: [{source: user, query: up, capacity: 1}]}
  - {name: influx, signals: [{source: influx, query: "SELECT mean(v) FROM m WHERE $timeFilter GROUP BY time($interval)", capacity: 1}]}
  - name: hook
    signals: [{source: main, query: daily, capacity: 100}]
    step: 10m
    history: 3d
    max: 40
    mode: enforce
    target: {webhook: {url: "http://me:PLANTED-hook@HOST/PLANTED-path?key=PLANTED-key", secret: whsec_SIGNING}}`), drivers)
	r.run(5 * time.Minute)

	paths := []string{"/", "/audit", "/report", "/plan"}
	for _, st := range r.Statuses() {
		assert.Contains(t, r.get(web.WorkloadPath(st.Name)).text(), "403", "the page of %s shows the failure", st.Name)
		paths = append(paths, web.WorkloadPath(st.Name), web.BacktestPath(st.Name), web.WorkloadPath(st.Name)+"/advice")
	}
	for _, path := range paths {
		p := r.ask(writer, path, nil)
		for _, secret := range []string{"PLANTED", base64.StdEncoding.EncodeToString([]byte("me:PLANTED-x"))[:12], signing, writer, reader} {
			assert.False(t, strings.Contains(p.html, secret), "%s shows %s: %s", path, secret, p.text())
		}
	}
	assert.Empty(t, r.get("/?q=planted").rows(), "nor can a search find one out")
}

func TestAQueryIsShownWithoutItsCredentials(t *testing.T) {
	r := newRig(t, `
  - {name: flux, signals: [{query: 'from(host: "http://me:PLANTED@db", token: "PLANTED\"PLANTED") sql.from(dataSourceName: "PLANTED")', capacity: 1}]}`)
	assert.Contains(t, r.get("/workloads/flux").part("signals"), `from(host: "http://<secret>@db", token: "<secret>") sql.from(dataSourceName: "<secret>")`)
}
