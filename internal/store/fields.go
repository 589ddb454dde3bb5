package store

import (
	"encoding/binary"
	"errors"
	"math"
	"time"

	"github.com/floorcast/floorcast/internal/boltfile"
)

var errRecord = errors.New("a record is malformed")

// fields reads a binary record. Past the first fault it gives zeros, and broken is set.
type fields struct {
	rest   []byte
	broken bool
}

func (f *fields) uvarint() uint64 {
	v, n := binary.Uvarint(f.rest)
	if n <= 0 {
		*f = fields{broken: true}
		return 0
	}
	f.rest = f.rest[n:]
	return v
}

func (f *fields) varint() int64 {
	v := f.uvarint()
	return int64(v>>1) ^ -int64(v&1)
}

func (f *fields) take(n uint64) []byte {
	if n > uint64(len(f.rest)) {
		*f = fields{broken: true}
		return nil
	}
	b := f.rest[:n]
	f.rest = f.rest[n:]
	return b
}

func (f *fields) bytes() []byte { return f.take(f.uvarint()) }

func (f *fields) int64() int64 {
	if b := f.take(8); !f.broken {
		return int64(binary.BigEndian.Uint64(b)) ^ math.MinInt64
	}
	return 0
}

func (f *fields) serial() uint64 {
	if b := f.take(5); !f.broken {
		return uint64(b[0])<<32 | uint64(binary.BigEndian.Uint32(b[1:]))
	}
	return 0
}

// damage is nil unless f is broken.
func (f *fields) damage() error {
	if f.broken {
		return boltfile.Damaged(errRecord)
	}
	return nil
}

const maxSerial = 1<<40 - 1

// appendSerial uses five bytes, which last for centuries at a million new numbers a day.
func appendSerial(dst []byte, number uint64) []byte {
	return binary.BigEndian.AppendUint32(append(dst, byte(number>>32)), uint32(number))
}

func appendBytes[T string | []byte](dst []byte, b T) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(b))), b...)
}

// appendInt64 encodes numbers so that their bytes sort as they do.
func appendInt64(dst []byte, numbers ...int64) []byte {
	for _, v := range numbers {
		dst = binary.BigEndian.AppendUint64(dst, uint64(v^math.MinInt64))
	}
	return dst
}

// Times are stored as Unix nanoseconds. These bounds leave room for a window at either end.
var (
	earliest = time.Date(1900, 1, 1, 0, 0, 0, 0, time.UTC)
	latest   = time.Date(2150, 1, 1, 0, 0, 0, 0, time.UTC)
)

// nanos returns t in Unix nanoseconds, moved within the bounds.
func nanos(t time.Time) int64 {
	switch {
	case t.Before(earliest):
		t = earliest
	case t.After(latest):
		t = latest
	}
	return t.UnixNano()
}

func timeOf(nanos int64) time.Time { return time.Unix(0, nanos).UTC() }
