package prometheus

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	signer "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/ingest"
	"github.com/floorcast/floorcast/ingest/endpoint"
)

// answer gives the value 7 at each minute that was asked for.
func answer(w http.ResponseWriter, params url.Values) {
	var values []string
	for at, end := number(params, "start"), number(params, "end"); at <= end; at += 60 {
		values = append(values, fmt.Sprintf(`[%d,"7"]`, at))
	}
	fmt.Fprintf(w, `{"status":"success","data":{"resultType":"matrix","result":[{"metric":{},"values":[%s]}]}}`, strings.Join(values, ","))
}

func number(params url.Values, name string) int {
	n, _ := strconv.Atoi(params.Get(name))
	return n
}

// requireWeek demands that a week of the query is read whole.
func requireWeek(t *testing.T, c Config, query string) {
	t.Helper()
	source, err := New(c)
	require.NoError(t, err)
	from, measured := time.Date(2026, 4, 6, 0, 0, 0, 0, time.UTC), 0
	require.NoError(t, ingest.NewReader("managed", source, ingest.Limits{}).Scan(t.Context(), ingest.Query{Text: query, Step: time.Minute}, from, from.AddDate(0, 0, 7),
		func(b ingest.Batch) error {
			measured += b.Members[""].Measured()
			return nil
		}))
	require.Equal(t, 7*1440, measured)
}

func grant(w http.ResponseWriter, token string) {
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"access_token":%q,"token_type":"Bearer","expires_in":3599}`, token)
}

// serviceAccount writes a key whose tokens come from tokenURL.
func serviceAccount(t *testing.T, tokenURL string) string {
	key, err := rsa.GenerateKey(rand.Reader, 1024)
	require.NoError(t, err)
	text, err := json.Marshal(map[string]string{
		"type": "service_account", "client_email": "floorcast@shop.example", "token_uri": tokenURL,
		"private_key": string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})),
	})
	require.NoError(t, err)
	return writeFile(t, string(text))
}

// Google's API refuses every parameter that it does not know. The default credentials are always
// a file here, so that they never fall back to the metadata server.
func TestGoogle(t *testing.T) {
	key := serviceAccount(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		claims, _ := base64.RawURLEncoding.DecodeString(strings.Split(r.FormValue("assertion"), ".")[1])
		assert.Contains(t, string(claims), "auth/monitoring.read")
		grant(w, "ya29.token")
	}))
	var refusals atomic.Int32
	const root = "/v1/projects/shop/location/global/prometheus"
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, root+"/api/v1/query_range", r.URL.Path)
		assert.Equal(t, "Bearer ya29.token", r.Header.Get("Authorization"))
		for name := range r.URL.Query() {
			if !slices.Contains([]string{"query", "start", "end", "step", "timeout"}, name) {
				refusals.Add(1)
				w.WriteHeader(http.StatusBadRequest)
				fmt.Fprintf(w, `{"error":{"code":400,"message":"Unknown name \"%s\": Cannot bind query parameter.","status":"INVALID_ARGUMENT"}}`, name)
				return
			}
		}
		answer(w, r.URL.Query())
	}) + root

	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", key)
	requireWeek(t, Config{URL: address, GoogleIAM: &endpoint.GoogleIAM{}}, "up")
	assert.EqualValues(t, 1, refusals.Load(), "the refusal is remembered")

	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", serviceAccount(t, serve(t, func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `{"error":"invalid_grant","error_description":"Invalid JWT Signature."}`, http.StatusBadRequest)
	})))
	requireWeek(t, Config{URL: address, GoogleIAM: &endpoint.GoogleIAM{CredentialsFile: key}}, "up")
	_, err := read(t, Config{URL: address, GoogleIAM: &endpoint.GoogleIAM{}}, "up")
	require.ErrorIs(t, err, ingest.ErrDenied)
	assert.ErrorContains(t, err, "google_iam gave no credentials: the token server answered 400 Bad Request: Invalid JWT Signature.")
}

func TestOtherServersAreStillAskedForWholeReplies(t *testing.T) {
	source, err := New(Config{URL: serve(t, func(w http.ResponseWriter, r *http.Request) {
		if query := r.FormValue("query"); query != "up" {
			http.Error(w, "cannot parse "+query, http.StatusBadRequest)
			return
		}
		assert.Equal(t, []string{"false", "1"}, []string{r.FormValue("partial_response"), r.FormValue("deny_partial_response")})
		fmt.Fprint(w, emptyReply)
	})})
	require.NoError(t, err)
	_, err = source.Instant(t.Context(), "sum(partial_response", time.Unix(0, 0))
	require.ErrorIs(t, err, ingest.ErrBadQuery)
	_, err = source.Instant(t.Context(), "up", time.Unix(0, 0))
	assert.NoError(t, err)
}

// awsEnvironment leaves the SDK no credentials but those in the environment.
func awsEnvironment(t *testing.T, c aws.Credentials) {
	for _, setting := range os.Environ() {
		if name, _, _ := strings.Cut(setting, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	absent := filepath.Join(t.TempDir(), "absent")
	for name, value := range map[string]string{
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": absent, "AWS_SHARED_CREDENTIALS_FILE": absent,
		"AWS_ACCESS_KEY_ID": c.AccessKeyID, "AWS_SECRET_ACCESS_KEY": c.SecretAccessKey, "AWS_SESSION_TOKEN": c.SessionToken,
	} {
		t.Setenv(name, value)
	}
}

// amazon checks a signature by making it again from the request as it arrived, and has the limit
// of Cortex, on which the service is built.
func amazon(t *testing.T, known aws.Credentials) string {
	return serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		again, _ := http.NewRequestWithContext(r.Context(), r.Method, "http://"+r.Host+r.RequestURI, strings.NewReader(string(body)))
		_, signed, _ := strings.Cut(r.Header.Get("Authorization"), "SignedHeaders=")
		signed, _, _ = strings.Cut(signed, ",")
		for name := range strings.SplitSeq(signed, ";") {
			if value := r.Header.Get(name); value != "" {
				again.Header.Set(name, value)
			}
		}
		at, _ := time.Parse("20060102T150405Z", r.Header.Get("X-Amz-Date"))
		assert.NoError(t, signer.NewSigner().SignHTTP(r.Context(), known, again, fmt.Sprintf("%x", sha256.Sum256(body)), "aps", "eu-west-1", at))
		params, _ := url.ParseQuery(r.URL.RawQuery + string(body))
		switch {
		case again.Header.Get("Authorization") != r.Header.Get("Authorization"):
			w.WriteHeader(http.StatusForbidden)
			fmt.Fprintf(w, `{"message":"The signature does not match. The canonical string has x-amz-security-token:%s"}`, r.Header.Get("X-Amz-Security-Token"))
		case number(params, "end")-number(params, "start") > 10*3600:
			w.WriteHeader(http.StatusUnprocessableEntity)
			fmt.Fprint(w, `{"status":"error","errorType":"execution","error":"expanding series: the query hit the max number of chunks limit (limit: 2000000 chunks)"}`)
		default:
			answer(w, params)
		}
	}) + "/workspaces/ws-1"
}

func TestAmazon(t *testing.T) {
	known := aws.Credentials{AccessKeyID: "AKID", SecretAccessKey: "right", SessionToken: "hunter2"}
	c := Config{URL: amazon(t, known), SigV4: &endpoint.SigV4{Region: "eu-west-1"}, Headers: map[string]endpoint.Secret{"X-Team": "shop"}}
	awsEnvironment(t, known)
	requireWeek(t, c, `sum(up{app=~"a b|c+"})`)
	requireWeek(t, c, `up{app=~"`+strings.Repeat("a|", 5000)+`"}`)

	t.Setenv("AWS_SECRET_ACCESS_KEY", "wrong")
	_, err := read(t, c, "up")
	require.ErrorIs(t, err, ingest.ErrDenied)
	assert.ErrorContains(t, err, "signature does not match")
	assert.NotContains(t, err.Error(), "hunter2")
}

func TestCredentialsThatAppearLaterAreFound(t *testing.T) {
	known := aws.Credentials{AccessKeyID: "AKID", SecretAccessKey: "right"}
	awsEnvironment(t, aws.Credentials{})
	source, err := New(Config{URL: amazon(t, known), SigV4: &endpoint.SigV4{Region: "eu-west-1"}})
	require.NoError(t, err)
	_, err = source.Instant(t.Context(), "up", time.Unix(0, 0))
	require.ErrorContains(t, err, "sigv4 gave no credentials")

	awsEnvironment(t, known)
	_, err = source.Instant(t.Context(), "up", time.Unix(0, 0))
	assert.NoError(t, err)
}

func TestAzure(t *testing.T) {
	const scope = "https://prometheus.monitor.azure.com/.default"
	var grants atomic.Int32
	tokenURL := serve(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, []string{"client_credentials", scope}, []string{r.PostFormValue("grant_type"), r.PostFormValue("scope")})
		if secret := r.PostFormValue("client_secret"); r.PostFormValue("client_id") != "app" || secret != "right" {
			http.Error(w, `{"error":"invalid_client","error_description":"AADSTS7000215: Invalid client secret `+secret+`"}`, http.StatusUnauthorized)
			return
		}
		grants.Add(1)
		grant(w, "entra")
	}) + "/tenant/oauth2/v2.0/token"
	secretFile := writeFile(t, "right\n")
	c := Config{
		OAuth2: &endpoint.OAuth2{TokenURL: tokenURL, ClientID: "app", ClientSecretFile: secretFile, Scopes: []string{scope}},
		URL: serve(t, func(w http.ResponseWriter, r *http.Request) {
			assert.Equal(t, "Bearer entra", r.Header.Get("Authorization"))
			answer(w, r.URL.Query())
		}),
	}
	requireWeek(t, c, "up")
	assert.EqualValues(t, 1, grants.Load(), "a token is used until it expires")

	require.NoError(t, os.WriteFile(secretFile, []byte("hunter2"), 0o600))
	_, err := read(t, c, "up")
	require.ErrorIs(t, err, ingest.ErrDenied)
	assert.ErrorContains(t, err, "AADSTS7000215: Invalid client secret <secret>")
}

func TestATokenServerThatHangsHoldsUpNoRead(t *testing.T) {
	release := make(chan struct{})
	defer close(release)
	hanging := serve(t, func(http.ResponseWriter, *http.Request) { <-release })
	source, err := New(Config{URL: hanging, OAuth2: &endpoint.OAuth2{TokenURL: hanging, ClientID: "app", ClientSecret: "hunter2"}})
	require.NoError(t, err)
	err = ingest.NewReader("managed", source, ingest.Limits{Timeout: 20 * time.Millisecond}).
		Scan(t.Context(), ingest.Query{Text: "up", Step: time.Minute}, time.Unix(0, 0), time.Unix(60, 0), func(ingest.Batch) error { return nil })
	assert.ErrorIs(t, err, ingest.ErrTimeout)
}
