package boltfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"os"
	"slices"
	"syscall"
)

// ThoroughSize is the largest file whose bulk tables are checked on opening. In a larger
// one that would delay a restart by minutes, so they are checked as they are read.
var ThoroughSize int64 = 256 << 20

// The layout of bbolt's file format 2.
const (
	boltMagic    = 0xED0CDAED
	headerSize   = 16 // of a page, of an element and of a bucket alike
	metaSize     = 56 // without its checksum
	branchPage   = 0x01
	leafPage     = 0x02
	freelistPage = 0x10
	bucketFlag   = 0x01
	longFreelist = 0xffff
)

var native = binary.NativeEndian

// A verifier checks a bbolt file before bbolt sees it, for the damage that bbolt's Check and the
// checksums let through. With those two alone, of 2,000 bits flipped in the first 256 bytes of the
// pages of the store's testdata/v1.zip, 710 were refused, 1,096 did no harm, and the rest did this:
//
//	in a header        123 times the transaction before was opened, and the last one lost
//	in the free list    10 times the process crashed or hung
//	in a branch          8 times it crashed
//	in a leaf           52 times it crashed, hung or ran out of memory; once records were lost
//
// Check runs on a goroutine of its own, where a fault cannot be caught. It is not run after this,
// since it reads every page of however large a file. An index out of range here is a finding too,
// which the caller's guard reports.
type verifier struct {
	data    []byte
	claimed []bool   // by page
	skimmed []string // tables whose leaves are not read
}

func verify(path string, bulk []string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if info.Size() < 4*PageSize {
		return Damaged(fmt.Errorf("it has only %d bytes", info.Size()))
	}
	data, err := syscall.Mmap(int(file.Fd()), 0, int(info.Size()), syscall.PROT_READ, syscall.MAP_SHARED)
	if err != nil {
		return err
	}
	defer syscall.Munmap(data) //nolint:errcheck // fails only for memory that is not mapped
	v := verifier{data: data}
	if info.Size() > ThoroughSize {
		v.skimmed = bulk
	}
	if err := v.file(); err != nil {
		return Damaged(err)
	}
	return nil
}

func (v *verifier) file() error {
	var newest []byte
	for id := range 2 {
		meta := v.data[id*PageSize+headerSize:]
		sum := fnv.New64a()
		sum.Write(meta[:metaSize])
		if native.Uint32(meta) != boltMagic || sum.Sum64() != native.Uint64(meta[metaSize:]) || native.Uint32(meta[8:]) != PageSize {
			return errors.New("its header is not that of a store")
		}
		if newest == nil || native.Uint64(meta[48:]) > native.Uint64(newest[48:]) {
			newest = meta
		}
	}
	root, freelist, pages := native.Uint64(newest[16:]), native.Uint64(newest[32:]), native.Uint64(newest[40:])
	if pages > uint64(len(v.data)/PageSize) {
		return fmt.Errorf("it is cut short: %d of %d bytes", len(v.data), pages*PageSize)
	}
	v.claimed = make([]bool, pages)
	if err := errors.Join(v.claim(0, 2), v.freelist(freelist)); err != nil {
		return err
	}
	return v.tree(root, nil, everyLevel)
}

// claim notes that pages have a use. None has two, so no walk runs in a circle.
func (v *verifier) claim(first, count uint64) error {
	for i := range count {
		if id := first + i; id >= uint64(len(v.claimed)) || v.claimed[id] {
			return fmt.Errorf("page %d is out of range or used twice", id)
		}
		v.claimed[first+i] = true
	}
	return nil
}

// page claims a page with its overflow, and returns its bytes.
func (v *verifier) page(id uint64) ([]byte, error) {
	if id >= uint64(len(v.claimed)) || native.Uint64(v.data[id*PageSize:]) != id {
		return nil, fmt.Errorf("page %d is missing", id)
	}
	end := id + 1 + uint64(native.Uint32(v.data[id*PageSize+12:]))
	if err := v.claim(id, end-id); err != nil {
		return nil, err
	}
	return v.data[id*PageSize : end*PageSize : end*PageSize], nil
}

func kindAndCount(page []byte) (uint16, int) {
	return native.Uint16(page[8:]), int(native.Uint16(page[10:]))
}

func (v *verifier) freelist(id uint64) error {
	page, err := v.page(id)
	if err != nil {
		return err
	}
	kind, count := kindAndCount(page)
	if kind != freelistPage {
		return errors.New("the list of free pages is missing")
	}
	ids := page[headerSize:]
	if count == longFreelist {
		count, ids = int(native.Uint64(ids)), ids[8:]
	}
	for i := range count {
		if err := v.claim(native.Uint64(ids[8*i:]), 1); err != nil {
			return err
		}
	}
	return nil
}

const everyLevel = -1

// tree checks so many levels of the tree at id, whose least key is first unless that is nil.
func (v *verifier) tree(id uint64, first []byte, levels int) error {
	if levels == 0 {
		return v.claim(id, 1)
	}
	page, err := v.page(id)
	if err != nil {
		return err
	}
	return v.node(page, first, levels)
}

func (v *verifier) node(page, first []byte, levels int) error {
	kind, count := kindAndCount(page)
	next := headerSize * (1 + count) // Keys and values follow the elements without a gap
	malformed := errors.New("a page is malformed")
	// The first element of a page that is really empty is all zeros, or absent.
	if kind != leafPage && kind != branchPage || count == 0 && (first != nil || kind != leafPage || !blank(page[headerSize:])) {
		return malformed
	}
	for i := range count {
		at := headerSize * (1 + i)
		element := page[at:]
		var flags, valueSize uint32
		if kind == leafPage {
			flags, valueSize, element = native.Uint32(element), native.Uint32(element[12:]), element[4:]
		}
		key := page[next:][:native.Uint32(element[4:])]
		value := page[next+len(key):][:valueSize]
		if at+int(native.Uint32(element)) != next || i == 0 && first != nil && !bytes.Equal(key, first) {
			return malformed
		}
		next += len(key) + len(value)

		var err error
		switch {
		case kind == branchPage:
			err = v.tree(native.Uint64(element[8:]), key, levels-1)
		case flags == bucketFlag:
			err = v.bucket(string(key), value)
		default:
			if _, err := Checked(key, value); err != nil || flags != 0 {
				return errors.New("a record fails its checksum")
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func blank(b []byte) bool {
	return len(bytes.TrimLeft(b[:min(len(b), headerSize)], "\x00")) == 0
}

func (v *verifier) bucket(name string, value []byte) error {
	root := native.Uint64(value)
	if root == 0 {
		return v.node(value[headerSize:len(value):len(value)], nil, everyLevel)
	}
	if !slices.Contains(v.skimmed, name) {
		return v.tree(root, nil, everyLevel)
	}
	// All leaves are equally deep, so the path to the first tells how many levels are branches.
	branches := 0
	for id := root; branches < len(v.claimed); branches++ {
		page := v.data[id*PageSize:]
		if kind, _ := kindAndCount(page); kind != branchPage {
			break
		}
		id = native.Uint64(page[headerSize+8:])
	}
	return v.tree(root, nil, branches)
}
