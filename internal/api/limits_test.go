package api

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	// brief stands in for a limit on time. A test waits up to patience for its effect.
	brief    = 100 * time.Millisecond
	patience = 20 * time.Second

	askHealth = "GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"
)

// limited starts a server with changed limits, and with pages if they are not nil.
func limited(t *testing.T, change func(*limits), pages http.HandlerFunc) *fixture {
	f := prepare(t, threeWorkloads)
	if pages != nil {
		f.Server = New(f.service, Options{Pages: pagesOf(pages)})
	}
	change(&f.limits)
	f.cycle(0)
	f.serve()
	return f
}

// send opens a connection, and writes text to it.
func (f *fixture) send(text string) net.Conn {
	conn, err := net.Dial("tcp", strings.TrimPrefix(f.URL(), "http://"))
	require.NoError(f.t, err)
	f.t.Cleanup(func() { _ = conn.Close() }) // a test may have closed it
	require.NoError(f.t, conn.SetDeadline(time.Now().Add(patience)))
	_, err = io.WriteString(conn, text)
	require.NoError(f.t, err)
	return conn
}

func TestAConnectionPastTheLimitWaits(t *testing.T) {
	f := limited(t, func(l *limits) { l.connections = 1 }, nil)
	answer := func(conn net.Conn, within time.Duration) error {
		require.NoError(t, conn.SetReadDeadline(time.Now().Add(within)))
		_, err := bufio.NewReader(conn).ReadString('\n')
		return err
	}
	first := f.send(askHealth)
	require.NoError(t, answer(first, patience))
	second := f.send(askHealth)
	require.ErrorIs(t, answer(second, brief), os.ErrDeadlineExceeded)
	require.NoError(t, first.Close())
	assert.NoError(t, answer(second, patience))
}

func TestASilentConnectionIsClosed(t *testing.T) {
	slowRead := func(l *limits) { l.read = brief }
	for name, test := range map[string]struct {
		change func(*limits)
		text   string
	}{
		"in its headers": {slowRead, "GET /healthz HTTP/1.1\r\nHost: loc"},
		"in its body": {slowRead, "POST /floorcast.v1.FloorcastService/ListWorkloads HTTP/1.1\r\nHost: localhost\r\n" +
			"Content-Type: application/json\r\nContent-Length: 2\r\n\r\n{"},
		"between requests": {func(l *limits) { l.idle = brief }, askHealth},
	} {
		t.Run(name, func(t *testing.T) {
			conn := limited(t, test.change, nil).send(test.text)
			require.NoError(t, conn.SetDeadline(time.Now().Add(defaultLimits.read/2))) // so that no other limit passes the test
			_, err := io.ReadAll(conn)
			assert.NotErrorIs(t, err, os.ErrDeadlineExceeded)
		})
	}
}

func TestReadersWaitTheirTurnAndHoldUpNobodyElse(t *testing.T) {
	entered, finish := make(chan struct{}, 2*maxCalls), make(chan struct{})
	f := limited(t, func(*limits) {}, func(http.ResponseWriter, *http.Request) {
		entered <- struct{}{}
		<-finish
	})
	var readers sync.WaitGroup
	for range maxCalls + 1 {
		readers.Go(func() { assert.Equal(t, http.StatusOK, statusOf(f.do("GET", "/", ""))) })
	}
	for range maxCalls {
		<-entered
	}
	assert.Never(t, func() bool { return len(entered) > 0 }, brief, brief/10)

	f.pin("idle", 7)
	assert.Equal(t, http.StatusOK, statusOf(f.post("GetFloor", `{"workload": "idle"}`)))
	assert.Equal(t, http.StatusOK, statusOf(f.do("GET", "/healthz", "")))
	_, err := f.keda().IsActive(t.Context(), trigger("idle", ""))
	assert.NoError(t, err)
	close(finish)
	readers.Wait()
}

func TestACallEndsAtItsDeadline(t *testing.T) {
	overdue, finish := make(chan error, maxCalls), make(chan struct{})
	f := limited(t, func(l *limits) { l.call = 5 * brief }, func(_ http.ResponseWriter, r *http.Request) {
		<-r.Context().Done()
		overdue <- r.Context().Err()
		<-finish
	})
	defer close(finish)
	for range maxCalls {
		f.send("GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")
	}
	for range maxCalls {
		require.ErrorIs(t, <-overdue, context.DeadlineExceeded)
	}
	status, reply := f.post("ListWorkloads", "{}")
	assert.Equal(t, http.StatusServiceUnavailable, status, "the wait for a turn counts too")
	assert.Contains(t, reply, "too many calls")
}

func TestAStreamOutlivesACallButNotAClientThatStopsReading(t *testing.T) {
	f := limited(t, func(l *limits) { l.call, l.send = brief, 3*brief }, nil)
	stream, err := f.keda().StreamIsActive(t.Context(), trigger("idle", ""))
	require.NoError(t, err)
	defer stream.Close()
	time.Sleep(5 * brief)
	f.pin("idle", 1)
	assert.True(t, receive(t, stream).Result)

	// Floors would take hours to fill a socket's buffers, so this stream has more to say.
	ended := make(chan error, 1)
	flood := httptest.NewServer(f.guard(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ended <- f.streams.follow(r.Context(), f.service, "idle", func() (err error) {
			for err == nil {
				_, err = fmt.Fprintf(w, "%65536d", 0)
			}
			return err
		})
	})))
	defer flood.Close()
	response, err := flood.Client().Get(flood.URL)
	require.NoError(t, err)
	defer response.Body.Close()
	select {
	case err := <-ended:
		assert.ErrorContains(t, err, "i/o timeout")
	case <-time.After(patience):
		assert.Fail(t, "the stream is still open")
	}
}
