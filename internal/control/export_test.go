package control

import "github.com/floorcast/floorcast/internal/boltfile"

// Writes counts the transactions that have changed the file.
func (f *File) Writes() (n int, err error) {
	err = f.db.View(func(tx boltfile.Tx) error {
		n = tx.Bolt.ID()
		return nil
	})
	return n, err
}
