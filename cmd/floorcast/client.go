package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/user"
	"strings"
	"time"

	"connectrpc.com/connect"
	promconfig "github.com/prometheus/common/config"
	"github.com/spf13/cobra"

	"github.com/floorcast/floorcast/internal/api"
	"github.com/floorcast/floorcast/internal/prose"
	"github.com/floorcast/floorcast/internal/redact"
	"github.com/floorcast/floorcast/internal/store"
	"github.com/floorcast/floorcast/proto/floorcast/v1/floorcastv1connect"
)

// maxReplyBytes is far above the status of the largest fleet.
const maxReplyBytes = 512 << 20

type rpcClient = floorcastv1connect.FloorcastServiceClient

// client holds the flags of the commands that call a running service.
type client struct {
	server, dataDir, tokenFile string
	tls                        promconfig.TLSConfig
	timeout                    time.Duration
}

func (c *client) bind(cmd *cobra.Command) {
	f := cmd.Flags()
	c.timeout = 30 * time.Second
	f.StringVar(&c.server, "server", "", "the service's `URL` (default $FLOORCAST_SERVER, then the socket in --data-dir)")
	f.StringVar(&c.dataDir, "data-dir", defaultDataDir, "the service's data `folder`, whose socket needs no token")
	f.StringVar(&c.tokenFile, "token-file", "", "read the token from this `file` (default $FLOORCAST_TOKEN)")
	f.StringVar(&c.tls.CAFile, "ca-file", "", "trust the authority in this `file` for the service's certificate")
	f.StringVar(&c.tls.CertFile, "cert-file", "", "present the client certificate in this `file`")
	f.StringVar(&c.tls.KeyFile, "key-file", "", "the `file` with that certificate's key")
	f.Func("timeout", "give up on a call after this `duration` (default 30s)", spanInto(&c.timeout))
	cmd.MarkFlagsRequiredTogether("cert-file", "key-file")
}

// address is the server that the user named. A flag counts before the environment.
func (c *client) address(cmd *cobra.Command) string {
	if c.server != "" || cmd.Flags().Changed("data-dir") {
		return c.server
	}
	return os.Getenv("FLOORCAST_SERVER")
}

// named reports whether the user named a server, or one holds the data folder.
func (c *client) named(cmd *cobra.Command) bool {
	return c.address(cmd) != "" || c.trySocket() == nil
}

func (c *client) trySocket() error {
	conn, err := store.DialSocket(c.dataDir)
	if err != nil {
		return err
	}
	return conn.Close()
}

// call runs use against the service, and puts its error in the user's terms.
func (c *client) call(cmd *cobra.Command, use func(context.Context, rpcClient) error) error {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true}
	defer transport.CloseIdleConnections()
	base, where, err := c.route(cmd, transport)
	if err != nil {
		return err
	}
	caller := &http.Client{
		Transport: transport, Timeout: c.timeout,
		// A redirect would carry a change, and perhaps the token, to a server that nobody named.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	token := strings.TrimSpace(os.Getenv("FLOORCAST_TOKEN"))
	if c.tokenFile != "" {
		if token, err = api.ReadToken(c.tokenFile); err != nil {
			return fmt.Errorf("--token-file: %w", err)
		}
	}
	if token != "" {
		caller.Transport = promconfig.NewAuthorizationCredentialsRoundTripper("Bearer", promconfig.NewInlineSecret(token), transport)
	}
	rpc := floorcastv1connect.NewFloorcastServiceClient(caller, base, connect.WithReadMaxBytes(maxReplyBytes))
	return callError(use(cmd.Context(), rpc), where)
}

// route sets up the transport, and returns the base URL and a name for it that holds no secret.
func (c *client) route(cmd *cobra.Command, transport *http.Transport) (base, where string, err error) {
	if base = c.address(cmd); base == "" {
		switch err := c.trySocket(); {
		case err == nil:
			transport.Proxy = nil
			transport.DialContext = func(context.Context, string, string) (net.Conn, error) { return store.DialSocket(c.dataDir) }
			return "http://localhost", "the socket in " + c.dataDir, nil
		case errors.Is(err, fs.ErrPermission):
			return "", "", fmt.Errorf("the socket in %s is only for the service's own user; run this as that user, or give --server", c.dataDir)
		case cmd.Flags().Changed("data-dir"): // whatever answers at the default address is another installation
			return "", "", fmt.Errorf("no service is running on the data folder %s; start `floorcast serve`, or give --server", c.dataDir)
		}
		base = "http://" + api.DefaultAddress
	}
	if u, err := url.Parse(base); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" || u.RawQuery != "" {
		return "", "", usagef("--server must be a URL such as http://%s or https://floorcast.example.com", api.DefaultAddress)
	}
	transport.TLSClientConfig, err = promconfig.NewTLSConfig(&c.tls)
	return base, redact.URL(base), err
}

func callError(err error, where string) error {
	failure, ok := errors.AsType[*connect.Error](err)
	if !ok {
		return err
	}
	message := prose.Printable(failure.Message())
	if cause, ok := errors.AsType[*url.Error](err); ok {
		message = cause.Err.Error()
	}
	switch code := failure.Code(); {
	case code == connect.CodeUnauthenticated:
		return fmt.Errorf("%s refused the call: %s; give a token with --token-file or FLOORCAST_TOKEN", where, message)
	case code == connect.CodeDeadlineExceeded:
		return fmt.Errorf("no answer from %s in time; a change may still have been stored, so see `floorcast audit`, and raise --timeout", where)
	case connect.IsWireError(failure), code == connect.CodeCanceled:
		return errors.New(message)
	}
	return fmt.Errorf("%w at %s: %s; check that `floorcast serve` runs, and name it with --server or --data-dir. While it is down, targets keep their floors", errUnreachable, where, message)
}

var errUnreachable = errors.New("cannot reach floorcast")

// person is who runs this command, for the audit log.
func person() string {
	name := os.Getenv("USER")
	if u, err := user.Current(); err == nil {
		name = u.Username
	}
	return cmp.Or(os.Getenv("SUDO_USER"), name)
}
