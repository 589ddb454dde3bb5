package forecast

import "sync"

// A scratch is the memory that a refit, or a long forecast, needs only while it runs. That is
// megabytes, which take longer to allocate and collect than to fill, so they are reused.
type scratch struct {
	loads   arena[float64]
	floats  arena[float32]
	cells   arena[int32]
	rows    arena[row]
	spectra arena[complex128]
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

func newScratch() *scratch { return scratches.Get().(*scratch) }

// release ends the life of every slice that was taken from m.
func (m *scratch) release() {
	m.loads.reset()
	m.floats.reset()
	m.cells.reset()
	m.rows.reset()
	m.spectra.reset()
	scratches.Put(m)
}

// An arena hands out slices of one block, or new ones where that is too small.
type arena[T any] struct {
	block []T
	used  int
	most  int // that the block should hold
}

// take returns n values, which are whatever an earlier use left there.
func (a *arena[T]) take(n int) []T {
	if a.used == 0 && a.most > len(a.block) { // not sooner, since a command may have only one use
		a.block = make([]T, a.most+a.most/4)
	}
	if a.used += n; a.used > len(a.block) {
		return make([]T, n)
	}
	return a.block[a.used-n : a.used : a.used]
}

func (a *arena[T]) reset() { a.used, a.most = 0, max(a.used, len(a.block)) }

func (a *arena[T]) clone(values []T) []T { return append(a.take(len(values))[:0], values...) }
