package boltfile

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"hash/crc32"

	bolt "go.etcd.io/bbolt"
)

// A Table is a bucket of checked values. What it returns is valid until its transaction ends.
type Table struct{ Bolt *bolt.Bucket }

// Table returns one of the tables of the format. Its Bolt is nil if the file's version is too old to have it.
func (tx Tx) Table(name string) Table { return Table{tx.Bolt.Bucket([]byte(name))} }

// AppendTable is a table whose keys mostly arrive in order, so that pages need no room to spare.
func (tx Tx) AppendTable(name string) Table {
	t := tx.Table(name)
	t.Bolt.FillPercent = 1
	return t
}

// Empty deletes every record of a table.
func (tx Tx) Empty(name string) error {
	if err := tx.Bolt.DeleteBucket([]byte(name)); err != nil {
		return err
	}
	_, err := tx.Bolt.CreateBucket([]byte(name))
	return err
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func checksum(key, value []byte) uint32 {
	return crc32.Update(crc32.Checksum(key, castagnoli), castagnoli, value)
}

// Checked returns a stored value without its checksum.
func Checked(key, stored []byte) ([]byte, error) {
	n := len(stored) - crc32.Size
	if n < 0 || checksum(key, stored[:n]) != binary.BigEndian.Uint32(stored[n:]) {
		return nil, Damaged(errors.New("a record fails its checksum"))
	}
	return stored[:n], nil
}

// Put stores a copy of value.
func (t Table) Put(key, value []byte) error {
	stored := append(make([]byte, 0, len(value)+crc32.Size), value...)
	return t.Bolt.Put(key, binary.BigEndian.AppendUint32(stored, checksum(key, value)))
}

// Get returns nil for a key that is absent.
func (t Table) Get(key []byte) ([]byte, error) {
	if stored := t.Bolt.Get(key); stored != nil {
		return Checked(key, stored)
	}
	return nil, nil
}

// Each visits every record in order.
func (t Table) Each(visit func(key, value []byte) error) error {
	return t.Bolt.ForEach(func(key, stored []byte) error {
		value, err := Checked(key, stored)
		if err != nil {
			return err
		}
		return visit(key, value)
	})
}

// Keys returns copies of the first keys in [from, to), up to limit of them.
func (t Table) Keys(from, to []byte, limit int) [][]byte {
	var keys [][]byte
	c := t.Bolt.Cursor()
	for key, _ := c.Seek(from); key != nil && bytes.Compare(key, to) < 0 && len(keys) < limit; key, _ = c.Next() {
		keys = append(keys, bytes.Clone(key))
	}
	return keys
}

// Delete ignores keys that are absent.
func (t Table) Delete(keys ...[]byte) error {
	for _, key := range keys {
		if err := t.Bolt.Delete(key); err != nil {
			return err
		}
	}
	return nil
}

// Seek moves c to the first record whose key is not less than wanted, and returns it as it is stored.
// A record with a damaged key would pass for one that is absent. It would lie on one side of this
// place, so unless the key is found, the records on both sides are checked.
func Seek(c *bolt.Cursor, wanted []byte) (key, stored []byte, err error) {
	if key, stored = c.Seek(wanted); bytes.Equal(key, wanted) {
		return key, stored, nil
	}
	if err := cmp.Or(CheckIfAny(key, stored), CheckIfAny(SeekBefore(c, wanted))); err != nil {
		return nil, nil, err
	}
	key, stored = c.Seek(wanted)
	return key, stored, nil
}

// SeekBefore moves c to the last record whose key is less than end, and returns it as it is stored.
func SeekBefore(c *bolt.Cursor, end []byte) (key, stored []byte) {
	if key, _ = c.Seek(end); key == nil {
		return c.Last()
	}
	return c.Prev()
}

// CheckIfAny checks the record that a cursor returned, unless it found none.
func CheckIfAny(key, stored []byte) error {
	if key == nil {
		return nil
	}
	_, err := Checked(key, stored)
	return err
}
