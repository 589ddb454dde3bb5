package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/floorcast/floorcast/internal/prose"
)

// printLine writes one line, in which no text from the service can steer the terminal.
func printLine(w io.Writer, format string, args ...any) {
	fmt.Fprintln(w, prose.Printable(fmt.Sprintf(format, args...)))
}

// noteTo returns a function that writes each of its texts as a note.
func noteTo(w io.Writer) func(string) {
	return func(text string) { printLine(w, "note: %s", text) }
}

// A reservedFile is opened before the work, so that a bad path is refused at once, but keeps what
// it holds until there is something to put there. A nil one is a file that was not asked for.
type reservedFile struct {
	file             *os.File
	created, written bool
}

// fileFlags may name a file. Those that are written come last, in the order in which they are opened.
var fileFlags = []string{
	"csv", "json", "config", "platform", "holidays", "compare-file", "token-file", "ca-file", "cert-file", "key-file",
	"html", "floors-out", "forecasts-out",
}

// reserveFile opens the file of a flag, unless that is also the file of an earlier one of [fileFlags].
func reserveFile(cmd *cobra.Command, flag string) (*reservedFile, error) {
	path := cmd.Flag(flag).Value.String()
	if path == "" {
		return nil, nil
	}
	info, missing := os.Stat(path)
	for _, other := range fileFlags[:slices.Index(fileFlags, flag)] {
		if f := cmd.Flag(other); f != nil && missing == nil && info.Mode().IsRegular() {
			if theirs, err := os.Stat(f.Value.String()); err == nil && os.SameFile(info, theirs) {
				return nil, usagef("--%s would overwrite the file of --%s; give it another path", flag, other)
			}
		}
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return nil, fmt.Errorf("cannot write --%s: %w", flag, err)
	}
	return &reservedFile{file: f, created: errors.Is(missing, fs.ErrNotExist)}, nil
}

func (r *reservedFile) Write(p []byte) (int, error) {
	if !r.written {
		r.written = true
		if info, err := r.file.Stat(); err == nil && info.Mode().IsRegular() {
			if err := r.file.Truncate(0); err != nil {
				return 0, err
			}
		}
	}
	return r.file.Write(p)
}

// abandon closes the file, and removes it if it was made for nothing.
func (r *reservedFile) abandon() {
	if r == nil {
		return
	}
	r.file.Close()
	if r.created && !r.written {
		os.Remove(r.file.Name())
	}
}
