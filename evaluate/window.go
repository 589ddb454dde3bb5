package evaluate

import "time"

// A highWater is the largest value of a sliding window, in amortized constant time.
// For the smallest, give it negated values.
type highWater struct {
	span  time.Duration
	marks []mark // from head on: newer and smaller
	head  int
}

type mark struct {
	at    time.Duration
	value int
}

// add records a value and returns the largest of it and those added less than span before.
func (w *highWater) add(at time.Duration, value int) int {
	n := len(w.marks)
	for n > w.head && w.marks[n-1].value <= value {
		n--
	}
	for w.head < n && w.marks[w.head].at <= at-w.span {
		w.head++
	}
	if w.head >= n-w.head {
		n, w.head = copy(w.marks, w.marks[w.head:n]), 0
	}
	w.marks = append(w.marks[:n], mark{at, value})
	return w.marks[w.head].value
}
