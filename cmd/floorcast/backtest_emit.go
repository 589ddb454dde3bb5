package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/floorcast/floorcast/evaluate/report"
)

// emit writes the files of a pull request into dir. It removes the patches of an earlier run, which
// would otherwise be applied with settings that they were not made for.
func emit(dir string, all report.Report) error {
	stale, err := fs.Glob(os.DirFS(dir), report.PatchFiles)
	for _, name := range stale {
		err = errors.Join(err, os.Remove(filepath.Join(dir, name)))
	}
	for _, f := range report.PullRequest(all) {
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, f.Name), []byte(f.Body), 0o666)
		}
	}
	if err != nil {
		return fmt.Errorf("cannot write --emit: %w", err)
	}
	return nil
}
