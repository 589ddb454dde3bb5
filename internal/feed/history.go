package feed

import (
	"sync/atomic"
	"time"

	"github.com/floorcast/floorcast/forecast/series"
)

// mostHeld is the longest history that is read at once to be held, in steps: 2 MB.
const mostHeld = 250_000

// A MemberHistory reads the final samples of one member. It is safe for concurrent use.
type MemberHistory struct {
	feed   *Feed
	member string
	held   atomic.Pointer[heldHistory]
}

// heldHistory is all the samples before to.
type heldHistory struct {
	load series.Series
	to   time.Time
}

// HistoryOf returns the history of the named member, which need not exist.
func (f *Feed) HistoryOf(member string) *MemberHistory {
	return &MemberHistory{feed: f, member: member}
}

// Read is [Feed.History] for this member. Its result must not be changed.
func (h *MemberHistory) Read(from, to time.Time) (series.Series, error) {
	if held := h.held.Load(); held != nil && !to.After(held.to) {
		return held.load.Slice(from, to), nil
	}
	return h.feed.History(h.member, from, to)
}

// Holding calls work with the history of m in memory. A first fit would else decode most of it four times.
func (h *MemberHistory) Holding(m Member, work func()) {
	f := h.feed
	// How sums are spread depends on where a read ends.
	if m.Final.Sub(m.First)/f.Query.Step <= mostHeld && !f.terms.Load().source.sums(f.Query) {
		if load, err := f.History(h.member, time.Unix(0, 0), m.Final); err == nil { // else work meets the error itself
			h.held.Store(&heldHistory{load, m.Final})
			defer h.held.Store(nil)
		}
	}
	work()
}
