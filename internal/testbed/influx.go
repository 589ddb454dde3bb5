package testbed

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// The InfluxDB programs that `make e2e` installs.
const (
	Influx16 = "influxd"     // speaks InfluxQL
	Influx18 = "influxd-1.8" // speaks Flux too
)

// InfluxDatabase is the database that [StartInflux] creates. It is also the name of the Flux bucket.
const InfluxDatabase = "telegraf"

// The row limit is low, so that any test meets a reader that lets the server truncate a reply.
const influxConfig = `reporting-disabled = true
bind-address = %q
[meta]
dir = "meta"
[data]
dir = "data"
wal-dir = "wal"
[monitor]
store-enabled = false
[http]
bind-address = %q
flux-enabled = true
log-enabled = false
max-row-limit = 100
`

// StartInflux starts a real InfluxDB that holds lines, in line protocol with stamps in seconds.
func StartInflux(t testing.TB, program string, lines []byte) Server {
	t.Helper()
	addr, config := FreeAddr(t), filepath.Join(t.TempDir(), "influx.toml")
	require.NoError(t, os.WriteFile(config, fmt.Appendf(nil, influxConfig, FreeAddr(t), addr), 0o600))
	s := Server{Start(t, nil, program, "run", "-config", config), "http://" + addr}
	AwaitHTTP(t, http.DefaultClient, s.URL+"/ping")
	s.post(t, "/query?q=CREATE+DATABASE+"+InfluxDatabase, nil)
	s.post(t, "/write?precision=s&db="+InfluxDatabase, lines)
	return s
}
