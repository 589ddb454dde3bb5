package simulate

// A queue is the work that arrives for a queue signal. Work is counted in replica-ticks, time in ticks.
type queue struct {
	arrived []float64 // arrived[i] is all the work that came before tick i
	maxWait float64
}

// A backlog is a queue being served, first in and first out.
type backlog struct {
	queue
	done   float64
	oldest int // the tick in which the oldest waiting work arrived
}

// workers returns the replicas that would clear the backlog at the start of tick i within the
// longest wait: 3,600 messages of 0.5 s need 30 to be done in 60 s.
func (b *backlog) workers(i int) float64 { return (b.arrived[i] - b.done) / b.maxWait }

// serve works through tick i. It returns the work done, and the age of the oldest work then left.
func (b *backlog) serve(i int, ready float64) (done, wait float64) {
	if waiting := b.arrived[i+1] - b.done; waiting <= ready+Slack {
		b.done, b.oldest = b.arrived[i+1], i
		return waiting, 0
	}
	b.done += ready
	for b.oldest < i && b.arrived[b.oldest+1] <= b.done {
		b.oldest++
	}
	from, to := b.arrived[b.oldest], b.arrived[b.oldest+1]
	return ready, float64(i+1-b.oldest) - (b.done-from)/max(to-from, Slack)
}
