package api

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"

	"connectrpc.com/connect"

	"github.com/floorcast/floorcast/internal/config"
)

// A Caller is whoever made a request. The zero value may do nothing.
type Caller struct {
	Name string // of the token or the certificate, for the audit log
	Role config.Role
}

// local is a caller whom the machine itself has let in.
var local = Caller{Name: "local", Role: config.Write}

// CallerFrom returns the caller of the request that ctx belongs to.
func CallerFrom(ctx context.Context) Caller { return visitFrom(ctx).caller }

// A visit is what one request shows for itself.
type visit struct {
	socket  bool // it came through the socket in the data folder
	token   string
	chain   []*x509.Certificate
	session *Caller // of the cookie, on a request for a page

	caller  Caller
	control *http.ResponseController
}

type (
	visitKey  struct{}
	socketKey struct{}
)

func visitFrom(ctx context.Context) *visit {
	if v, ok := ctx.Value(visitKey{}).(*visit); ok {
		return v
	}
	return &visit{}
}

func markSocket(ctx context.Context, conn net.Conn) context.Context {
	_, socket := conn.(*net.UnixConn)
	return context.WithValue(ctx, socketKey{}, socket)
}

func newVisit(w http.ResponseWriter, r *http.Request) *visit {
	v := &visit{control: http.NewResponseController(w)}
	v.socket, _ = r.Context().Value(socketKey{}).(bool)
	if _, password, ok := r.BasicAuth(); ok {
		v.token = password
	} else if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		v.token = token
	}
	if r.TLS != nil {
		v.chain = r.TLS.PeerCertificates
	}
	return v
}

// identify names the caller. A token counts before a certificate, so a wrong one is refused. A session
// counts before both, since a browser goes on sending a password that it was once given.
func (c *credentials) identify(v *visit) (Caller, *connect.Error) {
	if v.socket || c.open {
		return local, nil
	}
	if v.session != nil {
		return *v.session, nil
	}
	if v.token != "" {
		if caller, ok := c.tokens[hashToken(v.token)]; ok {
			return caller, nil
		}
		return Caller{}, connect.NewError(connect.CodeUnauthenticated, errors.New("the token is not one of api.tokens"))
	}
	if caller, ok := c.certified(v.chain); ok {
		return caller, nil
	}
	return Caller{}, connect.NewError(connect.CodeUnauthenticated, errors.New("this needs a token or a client certificate"))
}

// admit notes the caller of r, or says why they do not have at least the given role.
func (s *Server) admit(r *http.Request, role config.Role) *connect.Error {
	v := visitFrom(r.Context())
	caller, err := s.keys.current().identify(v)
	if err != nil {
		return err
	}
	if role == config.Write && caller.Role != config.Write {
		return connect.NewError(connect.CodePermissionDenied, fmt.Errorf("%q may only read, and this needs the write role", caller.Name))
	}
	v.caller = caller
	return nil
}

// require lets in only callers who have at least the given role.
func (s *Server) require(role config.Role, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := s.admit(r, role); err != nil {
			refuse(w, r, err)
		} else {
			next.ServeHTTP(w, r)
		}
	})
}
