package testbed

import (
	"net"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// StartMoto starts moto, an emulator of AWS, and returns its URL. It calls [UseAWS].
func StartMoto(t testing.TB) string {
	t.Helper()
	addr := FreeAddr(t)
	host, port, err := net.SplitHostPort(addr)
	require.NoError(t, err)
	url := "http://" + addr
	UseAWS(t, url)
	Start(t, nil, "moto_server", "-H", host, "-p", port)
	AwaitHTTP(t, http.DefaultClient, url+"/moto-api/")
	return url
}

// UseAWS points the AWS SDK at url and nowhere else, in this process and in those that it starts.
func UseAWS(t testing.TB, url string) {
	t.Helper()
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "") // restores it after the test
			require.NoError(t, os.Unsetenv(name))
		}
	}
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL":                url,
		"AWS_EC2_METADATA_DISABLED":       "true",
		"AWS_ACCESS_KEY_ID":               "test",
		"AWS_SECRET_ACCESS_KEY":           "test",
		"AWS_REGION":                      "us-east-1",
		"AWS_CONFIG_FILE":                 os.DevNull,
		"AWS_SHARED_CREDENTIALS_FILE":     os.DevNull,
		"AWS_DISABLE_REQUEST_COMPRESSION": "true", // moto cannot read a compressed request
	} {
		t.Setenv(name, value)
	}
}

// NoAWS leaves the AWS SDK with no Region, so that it makes no request.
func NoAWS(t testing.TB) {
	t.Helper()
	UseAWS(t, "http://127.0.0.1:0")
	t.Setenv("AWS_REGION", "")
}
