package simulate

import "time"

// A highWater is the largest value of a sliding window, in amortized constant time.
// For the smallest, give it negated values.
type highWater struct {
	span  time.Duration
	marks []mark // from head to tail: newer and smaller. It is a ring, whose length is a power of two
	head  int
	tail  int // the place after the newest
}

type mark struct {
	at    time.Duration
	value int
}

// add records a value and returns the largest of it and those added less than span before.
func (w *highWater) add(at time.Duration, value int) int {
	if w.tail-w.head == len(w.marks) {
		w.grow()
	}
	marks, head, tail := w.marks, w.head, w.tail
	ring := len(marks) - 1
	if value >= marks[head&ring].value {
		tail = head
	}
	for tail > head && marks[(tail-1)&ring].value <= value {
		tail--
	}
	for head < tail && marks[head&ring].at <= at-w.span {
		head++
	}
	marks[tail&ring] = mark{at, value}
	w.head, w.tail = head, tail+1
	return marks[head&ring].value
}

func (w *highWater) grow() {
	marks := make([]mark, max(8, 2*len(w.marks)))
	for i := w.head; i < w.tail; i++ {
		marks[i&(len(marks)-1)] = w.marks[i&(len(w.marks)-1)]
	}
	w.marks = marks
}
