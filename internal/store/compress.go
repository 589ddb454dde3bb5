package store

import (
	"sync"

	"github.com/klauspost/compress/zstd"
)

// maxUnpacked bounds the memory that one compressed value can claim.
const maxUnpacked = 256 << 20

// A packer compresses values with Zstandard, whose frames carry a checksum. It is safe for
// concurrent use.
type packer struct {
	*zstd.Encoder
	*zstd.Decoder
}

// newPacker returns a packer on first use. A dictionary is text that the values resemble.
func newPacker(level zstd.EncoderLevel, dictionary string, options ...zstd.EOption) func() packer {
	return sync.OnceValue(func() packer {
		encoding := []zstd.EOption{zstd.WithEncoderLevel(level), zstd.WithEncoderConcurrency(2), zstd.WithWindowSize(128 << 10),
			zstd.WithAllLitEntropyCompression(true), zstd.WithZeroFrames(true)}
		encoding = append(encoding, options...)
		decoding := []zstd.DOption{zstd.WithDecoderMaxMemory(maxUnpacked)}
		if dictionary != "" {
			encoding = append(encoding, zstd.WithEncoderDictRaw(1, []byte(dictionary)))
			decoding = append(decoding, zstd.WithDecoderDictRaw(1, []byte(dictionary)))
		}
		// Both fail only on options that are out of range.
		e, _ := zstd.NewWriter(nil, encoding...)
		d, _ := zstd.NewReader(nil, decoding...)
		return packer{e, d}
	})
}

var (
	plain = newPacker(zstd.SpeedFastest, "")
	// dense is for values that are mostly chunks, whose bytes are all about as frequent.
	dense = newPacker(zstd.SpeedFastest, "", zstd.WithNoEntropyCompression(true))
)
