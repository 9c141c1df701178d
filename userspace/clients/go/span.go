// SPDX-License-Identifier: MIT

package snowflake

import (
	"math"
	"sync/atomic"
)

// A span is the part of the chosen rectangle that may be spent with no lock and no review. It is
// set anew in place, which saves a rare call a cache miss.
type span struct {
	// newest is the last id that was given, and never comes back to an earlier one. The other fields
	// change only while it is sealed, so a swap that succeeds shows that they were read whole.
	newest atomic.Int64
	// It starts in the millisecond start, with the id first, and lasts length milliseconds.
	start, length, first, width, shift atomic.Int64
}

const sealed = math.MaxInt64

// begin sets a sealed span. It gives the first ids at once, whatever other goroutines want.
func (s *span) begin(r *rectangle, start, end, wanted int64) (ID, int64) {
	first := (start-r.layout.epochMs)<<r.layout.time.shift | r.first
	s.start.Store(start)
	s.length.Store(end - start)
	s.first.Store(first)
	s.width.Store(r.width)
	s.shift.Store(int64(r.layout.time.shift))
	count := least(wanted, r.width)
	s.newest.Store(first + count - 1)
	return ID(first), count
}

// seal ends the span for every goroutine, and returns the millisecond of its last id.
func (s *span) seal() int64 {
	return s.start.Load() + (s.newest.Swap(sealed)-s.first.Load())>>s.shift.Load()
}

// isBusy says whether the newest id was not the first of its millisecond.
func (s *span) isBusy() bool {
	return (s.newest.Load()-s.first.Load())<<(-s.shift.Load()&63) != 0
}

// lowest returns the first id of the millisecond now, or -1 if that is outside the span.
func (s *span) lowest(now int64) int64 {
	if ms := now - s.start.Load(); uint64(ms) < uint64(s.length.Load()) {
		return s.first.Load() + ms<<(s.shift.Load()&63)
	}
	return -1
}

// take gives up to wanted consecutive ids of this millisecond. It begins no millisecond for a call
// that one could not satisfy, so that the spender sees that call's demand.
func (s *span) take(wanted int64) (first ID, count int64) {
	for now := nowMs(); ; {
		newest, low, width := s.newest.Load(), s.lowest(now), s.width.Load()
		if low < 0 || newest >= low+width-1 || newest < low && wanted > width {
			return 0, 0
		}
		id := most(newest+1, low)
		count = least(wanted, low+width-id)
		if s.newest.CompareAndSwap(newest, id+count-1) {
			return ID(id), count
		}
	}
}
