package file

import "errors"

// errReread means that an assumption proved wrong and was corrected: the rows must be read anew.
var errReread = errors.New("read again")

// A choice is one of two readings that holds for a whole file, such as day or month first. Most
// cells fit both. The first that fits only one settles it.
type choice[T comparable] struct {
	value   T
	settled bool
	line    int    // of the first cell that fitted both; 0 if none has
	cell    string // that cell
}

// newChoice is settled on given, unless that is empty.
func newChoice[T comparable](given, assumed T) choice[T] {
	var none T
	if given == none {
		return choice[T]{value: assumed}
	}
	return choice[T]{value: given, settled: true}
}

// doubt records a cell that was read by assumption.
func (c *choice[T]) doubt(line int, cell string) {
	if !c.settled && c.line == 0 {
		c.line, c.cell = line, cell
	}
}

// settle fixes the reading, and returns errReread if earlier cells were read the other way.
func (c *choice[T]) settle(value T) error {
	wrong := value != c.value && c.line != 0
	*c = choice[T]{value: value, settled: true}
	if wrong {
		return errReread
	}
	return nil
}

// open reports whether the result rests on an assumption.
func (c *choice[T]) open() bool { return c.line != 0 }
