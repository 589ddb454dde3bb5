package api

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"testing"
	"time"

	"connectrpc.com/connect"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/proto/externalscaler/externalscalerconnect"
)

type identity struct {
	tls.Certificate
	certPEM, keyPEM string
}

// issue makes a certificate for 127.0.0.1, which is an authority if it has no parent.
func issue(t *testing.T, name string, parent *identity) *identity {
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotAfter: time.Now().Add(time.Hour), IsCA: parent == nil, BasicConstraintsValid: true,
	}
	if parent == nil {
		parent = &identity{Certificate: tls.Certificate{Leaf: template, PrivateKey: private}}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, parent.Leaf, public, parent.PrivateKey)
	require.NoError(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(t, err)
	certPEM, keyPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})
	pair, err := tls.X509KeyPair(certPEM, keyPEM)
	require.NoError(t, err)
	return &identity{pair, string(certPEM), string(keyPEM)}
}

func TestCertificates(t *testing.T) {
	dir, authority := t.TempDir(), issue(t, "authority", nil)
	server := issue(t, "first", authority)
	f := start(t, threeWorkloads+fmt.Sprintf("api: {tls: {cert_file: %q, key_file: %q, client_ca_file: %q, writers: [oncall]}}",
		replace(t, dir, "cert", server.certPEM), replace(t, dir, "key", server.keyPEM), replace(t, dir, "ca", authority.certPEM)))
	roots := x509.NewCertPool()
	roots.AddCert(authority.Leaf)
	connectAs := func(certificates ...tls.Certificate) {
		f.http.CloseIdleConnections()
		f.http = &http.Client{Transport: &http.Transport{ForceAttemptHTTP2: true, TLSClientConfig: &tls.Config{RootCAs: roots, Certificates: certificates}}}
	}
	served := func() string {
		connectAs()
		response, err := f.http.Get(f.URL() + "/healthz")
		require.NoError(t, err)
		defer response.Body.Close()
		return response.TLS.PeerCertificates[0].Subject.CommonName
	}

	server = issue(t, "second", authority)
	replace(t, dir, "cert", server.certPEM)
	f.keys.reread()
	assert.Equal(t, "first", served(), "half a new pair leaves the old one in force")
	replace(t, dir, "key", server.keyPEM)
	f.keys.reread()
	assert.Equal(t, "second", served())
	assert.Equal(t, http.StatusUnauthorized, statusOf(f.do("GET", "/", "")))

	connectAs(issue(t, "keda", authority).Certificate)
	_, err := externalscalerconnect.NewExternalScalerClient(f.http, f.URL(), connect.WithGRPC()).IsActive(t.Context(), trigger("idle", ""))
	assert.NoError(t, err)
	assert.Equal(t, http.StatusForbidden, statusOf(f.do("POST", "/", "")))

	connectAs(issue(t, "oncall", authority).Certificate)
	_, page := f.do("POST", "/", "")
	assert.Equal(t, "{oncall write}", page)
	replace(t, dir, "ca", issue(t, "another", nil).certPEM)
	f.keys.reread()
	assert.Equal(t, http.StatusUnauthorized, statusOf(f.do("POST", "/", "")), "an open connection does not outlive its authority")
}
