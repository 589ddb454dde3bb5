package store

// ControlWrites counts the transactions that have changed the control file.
func (s *Store) ControlWrites() (n int, err error) {
	err = s.control.db.view(func(tx txn) error {
		n = tx.bolt.ID()
		return nil
	})
	return n, err
}
