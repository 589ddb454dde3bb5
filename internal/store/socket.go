package store

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"sync"
)

const socketName = "api.sock"

// maxSocketPath is the longest path of a Unix socket that both Linux and macOS take.
const maxSocketPath = 103

// ListenSocket opens the Unix socket in the store's folder, which only this user can reach. It
// replaces any that is there, so the caller must hold the store.
func ListenSocket(dir string) (net.Listener, error) {
	path := filepath.Join(dir, socketDir, socketName)
	// The folder keeps others out: a socket's own mode can be set only once it is open to all.
	if err := errors.Join(os.Chmod(filepath.Dir(path), 0o700), os.RemoveAll(path)); err != nil {
		return nil, err
	}
	s := &socket{path: path}
	err := withSocket(dir, func(addr *net.UnixAddr) (err error) {
		s.UnixListener, err = net.ListenUnix("unix", addr)
		return err
	})
	if err != nil {
		return nil, err
	}
	s.SetUnlinkOnClose(false) // it may know only a path that is gone
	return s, nil
}

type socket struct {
	*net.UnixListener
	path   string
	unlink sync.Once
}

func (s *socket) Close() error {
	s.unlink.Do(func() { _ = os.Remove(s.path) }) // the next holder removes it otherwise
	return s.UnixListener.Close()
}

// DialSocket connects to the socket that [ListenSocket] opened.
func DialSocket(dir string) (conn net.Conn, err error) {
	err = withSocket(dir, func(addr *net.UnixAddr) (err error) {
		conn, err = net.Dial("unix", addr.Name)
		return err
	})
	return conn, err
}

// Served reports whether a service listens on the folder's socket.
func Served(dir string) bool {
	conn, err := DialSocket(dir)
	if err == nil {
		conn.Close()
	}
	return err == nil
}

// withSocket gives use an address of the socket: through a symbolic link, if its own path
// is too long.
func withSocket(dir string, use func(*net.UnixAddr) error) error {
	folder, err := filepath.Abs(filepath.Join(dir, socketDir))
	if err != nil {
		return err
	}
	if len(filepath.Join(folder, socketName)) > maxSocketPath {
		short, err := os.MkdirTemp("/tmp", "floorcast") // $TMPDIR may be as long
		if err != nil {
			return err
		}
		defer os.RemoveAll(short)
		link := filepath.Join(short, socketDir)
		if err := os.Symlink(folder, link); err != nil {
			return err
		}
		folder = link
	}
	return use(&net.UnixAddr{Net: "unix", Name: filepath.Join(folder, socketName)})
}
