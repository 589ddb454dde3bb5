package main

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

// showProgress returns a function that shows how far a long run is on standard error, and one that
// ends that. A terminal gets one line that is redrawn. Anything else, such as the log of a CI job,
// gets a line now and then.
func showProgress(cmd *cobra.Command, doing string) (show func(done float64), end func()) {
	p := &progress{w: cmd.ErrOrStderr(), format: doing + ": %.0f%%\n", every: 15 * time.Second}
	end = func() {}
	if f, ok := p.w.(*os.File); ok && term.IsTerminal(int(f.Fd())) {
		const clearLine = "\r\x1b[K"
		p.format, p.every, end = clearLine+doing+": %.0f%%", 250*time.Millisecond, func() { fmt.Fprint(f, clearLine) }
	}
	p.next = time.Now().Add(p.every)
	return p.show, end
}

type progress struct {
	w      io.Writer
	format string
	every  time.Duration

	mu   sync.Mutex
	next time.Time
}

func (p *progress) show(done float64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if now := time.Now(); now.After(p.next) {
		p.next = now.Add(p.every)
		fmt.Fprintf(p.w, p.format, 100*done)
	}
}
