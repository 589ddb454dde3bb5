// Package api serves a [service.Service] on one port: floorcast's own calls over Connect, gRPC and
// gRPC-Web, KEDA's external scaler, metrics, health checks and the dashboard's pages. It decides
// who may do what, for all of them.
package api

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"golang.org/x/net/netutil"
	"golang.org/x/sync/errgroup"

	"github.com/floorcast/floorcast/internal/service"
	"github.com/floorcast/floorcast/internal/store"
)

// DefaultAddress is where the service listens unless it is told otherwise.
const DefaultAddress = "127.0.0.1:8080"

const shutdownPatience = 5 * time.Second

// Options are the optional parts of a [Server].
type Options struct {
	Log *slog.Logger
	// Pages makes the dashboard of the server.
	Pages func(*Server) Pages
}

// A Server answers on the listeners that it was given before [Server.Serve].
type Server struct {
	service   *service.Service
	log       *slog.Logger
	limits    limits
	keys      *keyring
	streams   *streams
	reports   *reports
	backtests *Backtests
	handler   http.Handler

	listeners []net.Listener
	url       string
}

// New returns a server that does not listen yet.
func New(svc *service.Service, o Options) *Server {
	log := cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	keys := &keyring{config: svc.Config, log: log}
	s := &Server{service: svc, log: log, limits: defaultLimits, keys: keys, reports: newReports(svc), backtests: NewBacktests(svc)}
	s.streams = newStreams(keys, &s.limits)
	s.handler = s.routes(o.Pages)
	return s
}

// Listen opens a TCP address. It refuses credentials that cannot be read, and any address but
// loopback while the config has none.
func (s *Server) Listen(address string) error {
	addr, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return fmt.Errorf("cannot listen on %q: %w; give a host and a port, as in %s", address, err, DefaultAddress)
	}
	settings, public := s.service.Config().API, !addr.IP.IsLoopback()
	if public && !hasCredentials(settings) {
		return fmt.Errorf("%s can be reached from other machines, and the config has no credentials; set api.tokens or api.tls.client_ca_file, or listen on %s", address, DefaultAddress)
	}
	if err := s.keys.open(public); err != nil {
		return err
	}
	tcp, err := net.ListenTCP("tcp", addr)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	listener, scheme := netutil.LimitListener(tcp, s.limits.connections), "http"
	if settings.TLS != nil {
		listener, scheme = tls.NewListener(listener, &tls.Config{GetConfigForClient: s.keys.handshake}), "https"
	} else if public {
		s.log.Warn("tokens will cross the network in the clear; set api.tls, unless a proxy or a mesh encrypts them")
	}
	s.listeners, s.url = append(s.listeners, listener), scheme+"://"+tcp.Addr().String()
	return nil
}

// ListenSocket opens a Unix socket in the data folder, whose store the service must hold. Whoever
// may read that folder has the write role there, with no token.
func (s *Server) ListenSocket(dataDir string) error {
	listener, err := store.ListenSocket(dataDir)
	if err != nil {
		return fmt.Errorf("open the socket in %s: %w", dataDir, err)
	}
	s.listeners = append(s.listeners, listener)
	return nil
}

// URL returns the address that [Server.Listen] opened, such as http://127.0.0.1:8080.
func (s *Server) URL() string { return s.url }

// Serve answers until ctx ends. It then ends the streams, and gives other calls a few seconds.
func (s *Server) Serve(ctx context.Context) error {
	server := &http.Server{
		Handler:           s.handler,
		Protocols:         new(http.Protocols),
		ConnContext:       markSocket,
		ErrorLog:          slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
		MaxHeaderBytes:    maxHeaderBytes,
		ReadHeaderTimeout: s.limits.read,
		ReadTimeout:       s.limits.read,
		WriteTimeout:      s.limits.call + s.limits.send,
		IdleTimeout:       s.limits.idle,
		// KEDA puts all its streams and polls on one connection, so the streams must not fill it.
		HTTP2: &http.HTTP2Config{MaxConcurrentStreams: 2 * maxStreams, SendPingTimeout: s.limits.idle},
	}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetHTTP2(true)
	server.Protocols.SetUnencryptedHTTP2(true)

	group, ctx := errgroup.WithContext(ctx)
	for _, listener := range s.listeners {
		group.Go(func() error {
			if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
				return fmt.Errorf("serve on %s: %w", listener.Addr(), err)
			}
			return nil
		})
	}
	group.Go(func() error {
		s.reports.keepFresh(ctx, func(err error) { s.log.Warn("the report for the metrics could not be made", "error", err) })
		return nil
	})
	s.keys.follow(ctx)

	close(s.streams.stopping)
	patience, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownPatience)
	defer cancel()
	if server.Shutdown(patience) != nil {
		_ = server.Close() // its error can only repeat that the listeners are closed
	}
	return group.Wait()
}
