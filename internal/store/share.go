package store

import (
	"errors"
	"fmt"
	"net"
	"net/rpc"
	"sync"
	"time"

	"github.com/floorcast/floorcast/forecast/series"
)

const (
	socketName      = "store.sock"
	protocolVersion = 1
	greetingTimeout = 5 * time.Second
)

// Share lets other processes of the same user [Connect] until the store is closed. After each of
// their imports it calls onImport, unless that is nil, on another goroutine.
func (s *Store) Share(onImport func(Key)) error {
	return s.share(&endpoint{store: s, onImport: onImport})
}

func (s *Store) share(e *endpoint) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sharing != nil {
		return errors.New("the store is shared already")
	}
	calls := rpc.NewServer()
	if err := calls.RegisterName("Store", e); err != nil {
		return err
	}
	listener, err := ListenSocket(s.dir, socketName)
	if err != nil {
		return fmt.Errorf("share the store in %s: %w", s.dir, err)
	}
	srv := &server{listener: listener, conns: map[net.Conn]struct{}{}}
	srv.running.Go(func() { srv.accept(calls) })
	s.sharing = srv
	return nil
}

type server struct {
	listener net.Listener
	running  sync.WaitGroup

	mu    sync.Mutex
	conns map[net.Conn]struct{} // nil once it has stopped
}

func (s *server) accept(calls *rpc.Server) {
	for {
		conn, err := s.listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil { // out of file descriptors, for now
			time.Sleep(lockPoll)
			continue
		}
		s.mu.Lock()
		if s.conns == nil {
			conn.Close()
		} else {
			s.conns[conn] = struct{}{}
		}
		s.mu.Unlock()
		s.running.Go(func() {
			calls.ServeConn(conn)
			s.mu.Lock()
			defer s.mu.Unlock()
			delete(s.conns, conn)
		})
	}
}

// stop cuts off all clients, which then find the store's next holder, and waits for their calls.
func (s *server) stop() {
	s.listener.Close()
	s.mu.Lock()
	for conn := range s.conns {
		conn.Close()
	}
	s.conns = nil
	s.mu.Unlock()
	s.running.Wait()
}

// The messages are aliases of unnamed types, since net/rpc takes no unexported ones.
type (
	greeting = struct {
		Version int
		Service bool // the holder keeps the store until it stops
	}
	readCall = struct {
		Key      Key
		From, To time.Time
	}
	importCall = struct {
		Key  Key
		Load series.Series
	}
)

// An endpoint answers other processes.
type endpoint struct {
	store    *Store
	onImport func(Key)
	yield    func() // gives up the store; nil for a service
}

func (e *endpoint) Greet(wantsStore bool, reply *greeting) error {
	*reply = greeting{Version: protocolVersion, Service: e.yield == nil}
	if wantsStore && e.yield != nil {
		go e.yield()
	}
	return nil
}

func (e *endpoint) Read(call readCall, reply *series.Series) (err error) {
	*reply, err = e.store.Read(call.Key, call.From, call.To)
	return err
}

func (e *endpoint) Feed(id string, reply *FeedInfo) (err error) {
	*reply, err = e.store.Feed(id)
	return err
}

func (e *endpoint) Import(call importCall, _ *bool) error {
	err := e.store.Import(call.Key, call.Load)
	if err == nil && e.onImport != nil {
		e.onImport(call.Key)
	}
	return err
}

// A remote is a store that another process holds.
type remote struct {
	*rpc.Client
	greeting
}

func dial(dir string, wantsStore bool) (*remote, error) {
	conn, err := DialSocket(dir, socketName)
	if err != nil {
		return nil, err
	}
	r := &remote{Client: rpc.NewClient(conn)}
	stuck := time.AfterFunc(greetingTimeout, func() { conn.Close() })
	defer stuck.Stop()
	if err := r.call("Greet", wantsStore, &r.greeting); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

var errHolderGone = errors.New("the process that held the store has gone")

func (r *remote) call(method string, args, reply any) error {
	err := r.Call("Store."+method, args, reply)
	if _, answered := errors.AsType[rpc.ServerError](err); err != nil && !answered {
		return fmt.Errorf("%w: %w", errHolderGone, err)
	}
	return err
}

func (r *remote) Read(k Key, from, to time.Time) (load series.Series, err error) {
	err = r.call("Read", readCall{k, from.UTC(), to.UTC()}, &load)
	return load, err
}

func (r *remote) Feed(id string) (info FeedInfo, err error) {
	err = r.call("Feed", id, &info)
	return info, err
}

func (r *remote) Import(k Key, load series.Series) error {
	return r.call("Import", importCall{k, load}, new(bool))
}
