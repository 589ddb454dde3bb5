package endpoint

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/prometheus/common/config"
	"golang.org/x/oauth2"

	"github.com/floorcast/floorcast/ingest"
	"github.com/floorcast/floorcast/internal/redact"
)

// MaxReplyBytes bounds the body of one reply.
const MaxReplyBytes = 128 << 20

// A Client is an HTTP client that authenticates, and that refuses a reply past [MaxReplyBytes].
type Client struct {
	*http.Client
	config Config
}

// New returns a client that sends its token, if it has one, under the given scheme, such as "Bearer".
func New(c Config, tokenScheme string) (*Client, error) {
	if err := c.Validate(); err != nil {
		return nil, err
	}
	client, err := config.NewClientFromConfig(c.clientConfig(tokenScheme), "floorcast", config.WithUserAgent("floorcast"))
	if err != nil {
		return nil, fmt.Errorf("tls: %w", err)
	}
	client.Transport = bounded{c.withIdentity(client.Transport)}
	return &Client{Client: client, config: c}, nil
}

type bounded struct{ next http.RoundTripper }

func (b bounded) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := b.next.RoundTrip(req)
	if err == nil {
		resp.Body = http.MaxBytesReader(nil, resp.Body, MaxReplyBytes)
	}
	return resp, err
}

// Failure explains an error in sending a request or in reading its reply.
func (c *Client) Failure(err error) *ingest.Error {
	if known, ok := errors.AsType[*ingest.Error](err); ok {
		return ingest.Errorf(known.Kind, "%s", c.Quote(known.Cause)).WithRemedy(known.Remedy)
	}
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return ingest.Errorf(ingest.ErrTooLarge, "the reply is over %d MiB", MaxReplyBytes>>20)
	}
	sending, ok := errors.AsType[*url.Error](err)
	if !ok {
		if errors.Is(err, io.ErrUnexpectedEOF) {
			return ingest.Errorf(ingest.ErrBadReply, "the reply was cut off")
		}
		return ingest.Errorf(ingest.ErrBadReply, "%s", c.Quote(err.Error()))
	}
	if file, ok := errors.AsType[*fs.PathError](err); ok {
		return ingest.Errorf(ingest.ErrDenied, "%v", file).WithRemedy("make that file readable, or correct its name")
	}
	if provider, ok := errors.AsType[*identityError](err); ok {
		return c.noCredentials(provider)
	}
	failure := ingest.Errorf(ingest.ErrUnreachable, "%s: %s", redact.URL(c.config.URL), c.Quote(sending.Err.Error()))
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return failure.WithRemedy("set tls.ca_file to the authority that signed the server's certificate, or tls.server_name to the name in it")
	}
	return failure
}

func (c *Client) noCredentials(e *identityError) *ingest.Error {
	kind, cause := ingest.ErrDenied, e.err.Error()
	if refused, ok := errors.AsType[*oauth2.RetrieveError](e); ok {
		message, _ := messageIn(refused.Body) // the rest of the body may hold a token
		cause = strings.TrimSuffix(fmt.Sprintf("the token server answered %s: %s", refused.Response.Status, message), ": ")
		if status := refused.Response.StatusCode; status == http.StatusTooManyRequests || status >= http.StatusInternalServerError {
			kind = ingest.ErrOverloaded
		}
	} else if _, ok := errors.AsType[net.Error](e); ok {
		kind = ingest.ErrUnreachable
	}
	return ingest.Errorf(kind, "%s gave no credentials: %s", e.key, c.Quote(cause)).
		WithRemedy(fmt.Sprintf("check the source's %s, and that its identity provider can be reached", e.key))
}

// Refusal explains a reply whose status is not a success. The message is the server's own, or "".
func (c *Client) Refusal(status int, message string) *ingest.Error {
	cause := fmt.Sprintf("%s answered %d %s", redact.URL(c.config.URL), status, http.StatusText(status))
	if status == http.StatusUnauthorized || status == http.StatusProxyAuthRequired {
		return ingest.Errorf(ingest.ErrDenied, "%s", cause) // the message may repeat the credentials
	}
	if message = c.Quote(message); message != "" {
		cause += ": " + message
	}
	fail := func(kind error) *ingest.Error { return ingest.Errorf(kind, "%s", cause) }
	switch status {
	case http.StatusForbidden:
		return fail(ingest.ErrDenied)
	case http.StatusBadRequest, http.StatusUnprocessableEntity:
		return fail(ingest.ErrBadQuery)
	case http.StatusRequestEntityTooLarge:
		return fail(ingest.ErrTooLarge)
	case http.StatusRequestTimeout, http.StatusGatewayTimeout:
		return fail(ingest.ErrTimeout)
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable:
		return fail(ingest.ErrOverloaded)
	case http.StatusNotFound:
		return fail(ingest.ErrUnreachable).WithRemedy("set url to the root of the server's API, without /api/… or /query")
	}
	if status < http.StatusBadRequest {
		return fail(ingest.ErrUnreachable).WithRemedy("redirects are not followed: set url to the final address, and add credentials if this leads to a login page")
	}
	return fail(ingest.ErrBadReply)
}
