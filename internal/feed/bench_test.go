package feed

import (
	"testing"
	"time"
)

// BenchmarkCycle fetches and stores a minute of 10,000 series, with what is read again for late samples.
func BenchmarkCycle(b *testing.B) {
	loads := manyMembers(10_000)
	for name, load := range loads {
		loads[name] = load.within(minute(-240), noon.Add(day))
	}
	r := newRig(b, loads).start(fleet)
	b.ReportAllocs()
	for b.Loop() {
		r.until(r.now.Add(time.Minute))
	}
}
