package api

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/floorcast/floorcast/internal/config"
)

// rereadEvery is how soon a changed token or certificate file takes effect.
const rereadEvery = time.Second

// A keyring keeps the credentials in step with the config and with the files that it names.
type keyring struct {
	config func() *config.Config
	log    *slog.Logger

	reading sync.Mutex
	// guarded says that a listener is not on loopback, or that the config has had credentials. If
	// removing the last token opened the door, it would let in whoever was just revoked.
	guarded bool
	latest  atomic.Pointer[credentials]
}

// credentials say who may call, at one moment. They never change.
type credentials struct {
	config *config.Config
	// open means that the config has never asked for credentials, and that only this machine can connect.
	open        bool
	tokens      map[[sha256.Size]byte]Caller // by hash, so that a look-up's time tells nothing
	certificate *tls.Certificate
	authorities *x509.CertPool // of clients; nil for none
	writers     []string
	fault       error // what could not be read

	replaced chan struct{} // closed once these no longer say who may call
}

func hasCredentials(settings config.API) bool {
	return len(settings.Tokens) > 0 || settings.TLS != nil && settings.TLS.ClientCAFile != ""
}

// open reads the credentials for a new listener, and returns what is wrong with them.
func (k *keyring) open(public bool) error {
	k.reading.Lock()
	defer k.reading.Unlock()
	k.guarded = k.guarded || public
	c := k.read()
	k.latest.Store(c)
	return c.fault
}

// current returns the credentials of the config that is in force.
func (k *keyring) current() *credentials {
	if c := k.latest.Load(); c != nil && c.config == k.config() {
		return c
	}
	return k.reread()
}

// follow takes up changed files until ctx ends.
func (k *keyring) follow(ctx context.Context) {
	for tick := time.Tick(rereadEvery); ; {
		select {
		case <-tick:
			k.reread()
		case <-ctx.Done():
			return
		}
	}
}

// reread fails closed: a token or an authority that cannot be read lets nobody in. Only the
// server's own certificate is kept, since its two files are not replaced in one instant.
func (k *keyring) reread() *credentials {
	k.reading.Lock()
	defer k.reading.Unlock()
	old, next := k.latest.Load(), k.read()
	if old == nil {
		old = &credentials{replaced: make(chan struct{})}
	}
	if next.certificate == nil {
		next.certificate = old.certificate
	}
	if next.fault != nil && fmt.Sprint(old.fault) != next.fault.Error() {
		k.log.Error("some credentials are not in force", "error", next.fault)
	}
	same := old.open == next.open && maps.Equal(old.tokens, next.tokens) && old.authorities.Equal(next.authorities)
	if same {
		next.replaced = old.replaced
	}
	k.latest.Store(next)
	if !same {
		close(old.replaced)
	}
	return next
}

func (k *keyring) handshake(*tls.ClientHelloInfo) (*tls.Config, error) {
	c := k.current()
	settings := &tls.Config{
		MinVersion: tls.VersionTLS12, NextProtos: []string{"h2", "http/1.1"},
		Certificates: []tls.Certificate{*c.certificate}, ClientCAs: c.authorities,
	}
	if c.authorities != nil {
		settings.ClientAuth = tls.VerifyClientCertIfGiven // health checks and holders of tokens have none
	}
	return settings, nil
}

// read returns the credentials of the config that is in force. The caller holds the lock.
func (k *keyring) read() *credentials {
	from := k.config()
	k.guarded = k.guarded || hasCredentials(from.API)
	c := &credentials{config: from, open: !k.guarded, tokens: map[[sha256.Size]byte]Caller{}, replaced: make(chan struct{})}
	var faults []error
	if k.guarded && !hasCredentials(from.API) {
		faults = append(faults, errors.New("the config no longer has api.tokens or api.tls.client_ca_file, so every caller but the socket's is refused; add one, or restart on loopback to serve without"))
	}
	for _, t := range from.API.Tokens {
		if err := c.addToken(t); err != nil {
			faults = append(faults, fmt.Errorf("the token %q: %w", t.Name, err))
		}
	}
	if settings := from.API.TLS; settings != nil {
		faults = append(faults, c.readCertificate(settings), c.readAuthorities(settings))
	}
	c.fault = errors.Join(faults...)
	return c
}

func (c *credentials) addToken(t config.Token) (err error) {
	token := strings.TrimSpace(string(t.Token))
	if t.TokenFile != "" {
		if token, err = ReadToken(t.TokenFile); err != nil {
			return err
		}
	}
	if len(token) < config.MinTokenLength {
		return fmt.Errorf("it is shorter than %d characters; make one with `openssl rand -hex 32`", config.MinTokenLength)
	}
	hash := hashToken(token)
	other, taken := c.tokens[hash]
	if !taken || other.Role == config.Write {
		c.tokens[hash] = Caller{Name: t.Name, Role: t.Role} // of two roles the lesser stays
	}
	if taken {
		return fmt.Errorf("it is the same as the token %q; give each its own", other.Name)
	}
	return nil
}

func hashToken(token string) [sha256.Size]byte {
	return sha256.Sum256([]byte(strings.TrimSpace(token)))
}

// ReadToken returns the token in a file, without what editors put around it.
func ReadToken(path string) (string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	token := string(bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\uFEFF"))))
	if token == "" || strings.ContainsFunc(token, func(r rune) bool { return r < ' ' }) {
		return "", fmt.Errorf("%s must hold one token, on one line of plain text", path)
	}
	return token, nil
}

func (c *credentials) readCertificate(settings *config.TLS) error {
	certificate, err := tls.LoadX509KeyPair(settings.CertFile, settings.KeyFile)
	if err != nil {
		return fmt.Errorf("api.tls.cert_file and key_file: %w", err)
	}
	c.certificate = &certificate
	return nil
}

func (c *credentials) readAuthorities(settings *config.TLS) error {
	if settings.ClientCAFile == "" {
		return nil
	}
	data, err := os.ReadFile(settings.ClientCAFile)
	if err != nil {
		return fmt.Errorf("api.tls.client_ca_file: %w", err)
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(data) {
		return fmt.Errorf("api.tls.client_ca_file: %s holds no PEM certificate", settings.ClientCAFile)
	}
	c.authorities, c.writers = pool, settings.Writers
	return nil
}

// certified checks a client's certificate anew, since its connection may outlive the authority
// that let it in, or the certificate itself.
func (c *credentials) certified(chain []*x509.Certificate) (Caller, bool) {
	if len(chain) == 0 || c.authorities == nil {
		return Caller{}, false
	}
	options := x509.VerifyOptions{Roots: c.authorities, Intermediates: x509.NewCertPool(), KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}
	for _, intermediate := range chain[1:] {
		options.Intermediates.AddCert(intermediate)
	}
	if _, err := chain[0].Verify(options); err != nil {
		return Caller{}, false
	}
	caller := Caller{Name: chain[0].Subject.CommonName, Role: config.Read}
	if caller.Name == "" {
		caller.Name = "a certificate with no common name"
	} else if slices.Contains(c.writers, caller.Name) {
		caller.Role = config.Write
	}
	return caller, true
}
