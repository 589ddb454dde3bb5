package store

import (
	"encoding/binary"
	"errors"
	"math"
	"math/bits"
	"slices"
)

// A chunk is up to one window of codes:
//
//	header   one byte: wholeFlag, noisyFlag, and the order k of the Exp-Golomb code
//	size     uvarint: the length of the runs in bytes
//	runs     uvarints: steps<<2 | kind
//	literals for each step of a literal run, the zigzag difference from the literal before it, in
//	         the Exp-Golomb code of order k, most significant bit first
//
// Differences are between codes or, under wholeFlag, between the small whole numbers that they
// stand for. So noise costs its own entropy and little more, and a level that holds costs nothing.
// Under noisyFlag each difference carries 3/4 of the one stored before it, which makes it the
// difference from a moving average: for white noise, that saves 0.4 bits a sample.
const (
	runLiteral = iota
	runGap
	runZero
	runRepeat // of the latest literal

	wholeFlag = 0x80
	noisyFlag = 0x40
	maxOrder  = 25
	minRepeat = 6 // a shorter run is cheaper as literals than with two more run headers
)

var errChunk = errors.New("a chunk of samples is malformed")

// An encoder holds scratch memory. The zero value is ready.
type encoder struct {
	runs     []byte
	literals []int32
	averaged []int32
}

// append adds to dst the chunk in which codes start at step offset.
func (e *encoder) append(dst []byte, offset int, codes []code) []byte {
	whole := !slices.ContainsFunc(codes, func(c code) bool {
		v := c.value()
		return c != gap && (v < 0 || v > maxWhole || v != math.Trunc(v))
	})
	e.runs, e.literals = e.runs[:0], e.literals[:0]
	e.run(runGap, offset)
	e.split(codes, whole)

	literals, header := e.shortest()
	order := int(header &^ noisyFlag)
	if whole {
		header |= wholeFlag
	}
	dst = binary.AppendUvarint(append(dst, header), uint64(len(e.runs)))
	return appendGolomb(append(dst, e.runs...), literals, order)
}

// split sorts codes into runs and literals.
func (e *encoder) split(codes []code, whole bool) {
	previous, pending := origin(whole), 0
	for i := 0; i < len(codes); {
		if !whole {
			n := e.noise(codes[i:], previous)
			if i, pending = i+n, pending+n; n > 0 {
				previous = int32(codes[i-1])
			}
		}
		c, n := codes[i], 1
		for i+n < len(codes) && codes[i+n] == c {
			n++
		}
		i += n
		// Among fractions a zero is far from every neighbour, so it is never a literal.
		if c == gap || c == zero && (!whole || n >= minRepeat) {
			e.run(runLiteral, pending)
			e.run(runGap+int(c), n)
			pending = 0
			continue
		}
		symbol := int32(c)
		if whole {
			symbol = int32(c.value())
		}
		e.literals, previous = append(e.literals, symbol-previous), symbol
		if n > minRepeat {
			e.run(runLiteral, pending+1)
			e.run(runRepeat, n-1)
			pending = 0
			continue
		}
		for range n - 1 {
			e.literals = append(e.literals, 0)
		}
		pending += n
	}
	e.run(runLiteral, pending)
}

// noise is a shortcut for what most load is: it makes literals of the leading codes that each differ
// from the next, and counts them.
func (e *encoder) noise(codes []code, previous int32) (n int) {
	literals := slices.Grow(e.literals, len(codes))
	added := literals[len(literals):][:len(codes)]
	for n = 0; n+1 < len(codes) && codes[n] > zero && codes[n] != codes[n+1]; n++ {
		added[n], previous = int32(codes[n])-previous, int32(codes[n])
	}
	e.literals = literals[:len(literals)+n]
	return n
}

func (e *encoder) run(kind, steps int) {
	if steps > 0 {
		e.runs = binary.AppendUvarint(e.runs, uint64(steps<<2|kind))
	}
}

// shortest returns the literals in their shorter form, with noisyFlag and the order to match. That
// is their mean length in bits, which unlike their mean size ignores spikes.
func (e *encoder) shortest() (literals []int32, header byte) {
	averaged := append(e.averaged[:0], e.literals...)
	e.averaged = averaged
	var plainBits, averagedBits int
	var carry int32
	for i, d := range averaged {
		averaged[i] = d + carry
		plainBits += bits.Len32(zigzag(d))
		averagedBits += bits.Len32(zigzag(d + carry))
		if i > 0 { // the first is a whole value, not noise
			carry = (d + carry) * 3 / 4
		}
	}
	if averagedBits < plainBits {
		return e.averaged, noisyFlag | byte(averagedBits/len(e.literals))
	}
	return e.literals, byte(plainBits / max(1, len(e.literals)))
}

func zigzag(d int32) uint32 { return uint32(d<<1 ^ d>>31) }

// origin is what the first literal differs from.
func origin(whole bool) int32 {
	if whole {
		return 0
	}
	return int32(one)
}

func appendGolomb(dst []byte, literals []int32, order int) []byte {
	end := len(dst)
	dst = slices.Grow(dst, 7*len(literals)+8)
	dst = dst[:cap(dst)]
	var word uint64 // its top `used` bits belong to dst[end]
	used := 0       // never 64 or more; the masks of the shifts spare the compiler its own checks
	for _, l := range literals {
		x := uint64(zigzag(l)) + 1<<(order&63)
		used += 2*bits.Len64(x) - 1 - order
		word |= x << (-used & 63)
		binary.BigEndian.PutUint64(dst[end:end+8], word)
		end += used >> 3
		word <<= used & 56
		used &= 7
	}
	return dst[:end+(used+7)>>3]
}

// decode writes the measured samples of chunk over dst, and leaves dst alone in the chunk's gaps.
func decode(dst []code, chunk []byte) error {
	if len(chunk) == 0 {
		return errChunk
	}
	f := fields{rest: chunk[1:]}
	runs := fields{rest: f.bytes()}
	r := literalReader{data: f.rest, order: int(chunk[0] &^ (wholeFlag | noisyFlag)), whole: chunk[0]&wholeFlag != 0, noisy: chunk[0]&noisyFlag != 0}
	if f.broken || r.order > maxOrder {
		return errChunk
	}
	r.symbol = origin(r.whole)
	for len(runs.rest) > 0 {
		run := runs.uvarint()
		if runs.broken || run>>2 > uint64(len(dst)) {
			return errChunk
		}
		steps := dst[:run>>2]
		dst = dst[len(steps):]
		switch run & 3 {
		case runLiteral:
			if !r.read(steps) {
				return errChunk
			}
		case runZero:
			fill(steps, zero)
		case runRepeat:
			fill(steps, r.code(r.symbol))
		}
	}
	return nil
}

func fill(dst []code, c code) {
	for i := range dst {
		dst[i] = c
	}
}

type literalReader struct {
	data   []byte
	bit    int
	order  int
	whole  bool
	noisy  bool
	symbol int32
	carry  int32
}

func (r *literalReader) code(symbol int32) code {
	if r.whole {
		return codeOf(float64(symbol))
	}
	return code(symbol)
}

// read fills dst with the next literals, and reports whether there were enough valid ones.
func (r *literalReader) read(dst []code) bool {
	bit, symbol, carry := r.bit, r.symbol, r.carry
	for i := range dst {
		var word uint64
		if rest := r.data[bit>>3:]; len(rest) >= 8 {
			word = binary.BigEndian.Uint64(rest)
		} else {
			var tail [8]byte
			copy(tail[:], rest)
			word = binary.BigEndian.Uint64(tail[:])
		}
		word <<= bit & 7
		size := 2*bits.LeadingZeros64(word) + 1 + r.order
		if bit += size; size > 57 || bit > 8*len(r.data) {
			return false
		}
		l := uint32(word>>(64-size) - 1<<r.order)
		d := int32(l>>1) ^ -int32(l&1)
		symbol += d - carry
		if r.noisy && bit > size {
			carry = d * 3 / 4
		}
		if dst[i] = r.code(symbol); dst[i]-1 >= maxCode {
			return false
		}
	}
	r.bit, r.symbol, r.carry = bit, symbol, carry
	return true
}
