package endpoint

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/prometheus/common/config"
	"github.com/prometheus/sigv4"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"
)

// OAuth2 gets bearer tokens by the client-credentials flow.
type OAuth2 struct {
	TokenURL         string            `json:"token_url"`
	ClientID         string            `json:"client_id"`
	ClientSecret     Secret            `json:"client_secret,omitempty"`
	ClientSecretFile string            `json:"client_secret_file,omitempty"`
	Scopes           []string          `json:"scopes,omitempty"`
	EndpointParams   map[string]string `json:"endpoint_params,omitempty"`
	TLS              TLS               `json:"tls,omitzero"` // towards TokenURL
}

// SigV4 signs requests to Amazon's managed Prometheus. Credentials come from the usual places of
// the AWS SDK, as does whatever is left out here.
type SigV4 struct {
	Region     string `json:"region,omitempty"`
	Profile    string `json:"profile,omitempty"`
	RoleARN    string `json:"role_arn,omitempty"`
	ExternalID string `json:"external_id,omitempty"`
}

// GoogleIAM gets bearer tokens for Google's managed Prometheus.
type GoogleIAM struct {
	// CredentialsFile is a service account's key. Without it, Google's default credentials are used.
	CredentialsFile string `json:"credentials_file,omitempty"`
}

// tokenTimeout bounds one request for a token. The libraries set no bound, and hold a lock meanwhile.
const tokenTimeout = 20 * time.Second

func (o *OAuth2) validate() error {
	switch {
	case !isHTTP(o.TokenURL):
		return errors.New("oauth2 needs a token_url that starts with http:// or https:// and names a host")
	case o.ClientID == "":
		return errors.New("oauth2 needs a client_id")
	case (o.ClientSecret == "") == (o.ClientSecretFile == ""):
		return errors.New("oauth2 needs exactly one of client_secret and client_secret_file")
	}
	return o.TLS.validate()
}

func (o *OAuth2) open(_ context.Context, next http.RoundTripper) (http.RoundTripper, error) {
	var secret config.SecretReader = config.NewInlineSecret(string(o.ClientSecret))
	if o.ClientSecretFile != "" {
		secret = config.NewFileSecret(o.ClientSecretFile)
	}
	settings := &config.OAuth2{
		TokenURL: o.TokenURL, ClientID: o.ClientID, Scopes: o.Scopes, EndpointParams: o.EndpointParams,
		TLSConfig: o.TLS.config(), ProxyConfig: config.ProxyConfig{ProxyFromEnvironment: true},
	}
	return config.NewOAuth2RoundTripper(secret, settings, next, config.WithKeepAlivesDisabled(), config.WithDialContextFunc(dialForToken)), nil
}

func dialForToken(ctx context.Context, network, address string) (net.Conn, error) {
	deadline := time.Now().Add(tokenTimeout)
	conn, err := (&net.Dialer{Deadline: deadline}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return conn, conn.SetDeadline(deadline)
}

func (s *SigV4) config() *sigv4.SigV4Config {
	return &sigv4.SigV4Config{Region: s.Region, Profile: s.Profile, RoleARN: s.RoleARN, ExternalID: s.ExternalID}
}

func (s *SigV4) open(ctx context.Context, next http.RoundTripper) (http.RoundTripper, error) {
	return sigv4.NewSigV4RoundTripper(s.config(), next, sigv4.WithContext(ctx))
}

func (g *GoogleIAM) open(_ context.Context, next http.RoundTripper) (http.RoundTripper, error) {
	// Every later token is fetched under this context, so it cannot be a request's.
	credentials, err := g.credentials(context.WithValue(context.Background(), oauth2.HTTPClient, &http.Client{Timeout: tokenTimeout}))
	if err != nil {
		return nil, err
	}
	return &oauth2.Transport{Source: oauth2.ReuseTokenSource(nil, credentials.TokenSource), Base: next}, nil
}

func (g *GoogleIAM) credentials(ctx context.Context) (*google.Credentials, error) {
	const scope = "https://www.googleapis.com/auth/monitoring.read"
	if g.CredentialsFile == "" {
		return google.FindDefaultCredentials(ctx, scope)
	}
	key, err := os.ReadFile(g.CredentialsFile)
	if err != nil {
		return nil, err
	}
	return google.CredentialsFromJSONWithType(ctx, key, google.ServiceAccount, scope)
}

// withIdentity returns next, behind the identity provider that c names, if it names one.
func (c Config) withIdentity(next http.RoundTripper) http.RoundTripper {
	switch {
	case c.OAuth2 != nil:
		return &identity{key: "oauth2", open: c.OAuth2.open, next: next}
	case c.SigV4 != nil:
		return &identity{key: "sigv4", open: c.SigV4.open, next: next}
	case c.GoogleIAM != nil:
		return &identity{key: "google_iam", open: c.GoogleIAM.open, next: next}
	}
	return next
}

// An identity gives requests the credentials of a provider. It looks for them at the first request,
// and again until it has found them, so that a provider's outage fails reads and not the start.
type identity struct {
	key  string // in the config
	open func(context.Context, http.RoundTripper) (http.RoundTripper, error)
	next http.RoundTripper

	mu     sync.Mutex
	opened http.RoundTripper
}

// An identityError says that a request was not sent for want of credentials.
type identityError struct {
	key string
	err error
}

func (e *identityError) Error() string { return fmt.Sprintf("%s: %v", e.key, e.err) }
func (e *identityError) Unwrap() error { return e.err }

// RoundTrip ends with the request's context, which the libraries ignore while they wait for a token.
func (id *identity) RoundTrip(req *http.Request) (*http.Response, error) {
	var (
		resp *http.Response
		err  error
		done = make(chan struct{})
	)
	go func() {
		defer close(done)
		resp, err = id.send(req) //nolint:bodyclose // the caller closes it, or the context has
	}()
	select {
	case <-done:
		return resp, err
	case <-req.Context().Done():
		return nil, req.Context().Err()
	}
}

func (id *identity) send(req *http.Request) (resp *http.Response, err error) {
	id.mu.Lock()
	if id.opened == nil {
		id.opened, err = id.open(req.Context(), marking{id.next})
	}
	opened := id.opened
	id.mu.Unlock()
	if err == nil {
		resp, err = opened.RoundTrip(req)
	}
	if sent, ok := errors.AsType[sendError](err); ok {
		return nil, sent.error
	} else if err != nil {
		return nil, &identityError{id.key, err}
	}
	return resp, nil
}

// marking wraps the errors of next in [sendError], which tells them from those of a provider.
type marking struct{ next http.RoundTripper }

type sendError struct{ error }

func (m marking) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := m.next.RoundTrip(req)
	if err != nil {
		return nil, sendError{err}
	}
	return resp, nil
}
