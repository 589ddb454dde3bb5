// Package testbed starts real servers on loopback for the tests of `make e2e`.
package testbed

import (
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Patience is how long a test waits for a server on a busy machine.
const Patience = 2 * time.Minute

// A Process is a program that runs until its test ends.
type Process struct {
	cmd  *exec.Cmd
	log  string
	done chan struct{}
}

// Start runs program in the background, with env added to the environment. Processes end in the
// reverse order of their start, and a failed test shows the end of their output.
func Start(t testing.TB, env []string, program string, args ...string) *Process {
	t.Helper()
	dir := t.TempDir()
	p := &Process{cmd: exec.Command(program, args...), log: filepath.Join(dir, "output.log"), done: make(chan struct{})}
	out, err := os.Create(p.log)
	require.NoError(t, err)
	defer out.Close()
	p.cmd.Dir, p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = dir, append(os.Environ(), env...), out, out
	require.NoError(t, p.cmd.Start(), "`make e2e` installs the servers and puts them on PATH")
	go func() {
		_ = p.cmd.Wait() // Stop reports the status
		close(p.done)
	}()
	t.Cleanup(func() {
		p.Stop(syscall.SIGKILL)
		if t.Failed() {
			output := p.Output()
			t.Logf("%s printed:\n%s", filepath.Base(program), output[max(0, len(output)-3000):])
		}
	})
	return p
}

// Stop sends the signal, waits for the process to end and returns its exit status.
func (p *Process) Stop(signal syscall.Signal) int {
	p.Signal(signal)
	<-p.done
	return p.cmd.ProcessState.ExitCode()
}

// Signal sends a signal, unless the process has ended.
func (p *Process) Signal(signal syscall.Signal) { _ = p.cmd.Process.Signal(signal) }

// Pid returns the process's ID.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Output returns all that the process has printed.
func (p *Process) Output() string {
	output, _ := os.ReadFile(p.log)
	return string(output)
}

// FreeAddr returns a loopback address on which nothing listens.
func FreeAddr(t testing.TB) string {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer l.Close()
	return l.Addr().String()
}

// AwaitHTTP waits until a GET of url succeeds.
func AwaitHTTP(t testing.TB, client *http.Client, url string) {
	t.Helper()
	require.Eventually(t, func() bool {
		resp, err := client.Get(url)
		if err != nil {
			return false
		}
		defer resp.Body.Close()
		return resp.StatusCode < http.StatusMultipleChoices
	}, Patience, 100*time.Millisecond, "%s did not become ready", url)
}
