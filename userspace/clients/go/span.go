// SPDX-License-Identifier: MIT

package snowflake

import (
	"math"
	"sync/atomic"
)

// A span is the part of the chosen rectangle that may be spent with no lock and no review.
type span struct {
	// newest is the last id that was given, or sealed. Nothing else changes.
	newest atomic.Int64
	// It starts in the millisecond start, with the id first, and lasts length milliseconds.
	start, length, first, width int64
	shift                       uint8
}

const sealed = math.MaxInt64

// take gives up to wanted consecutive ids of this millisecond. It begins no millisecond for a call
// that one could not satisfy, so that the spender sees that call's demand.
func (s *span) take(wanted int64) (first ID, count int64) {
	ms := nowMs() - s.start
	if uint64(ms) >= uint64(s.length) {
		return 0, 0
	}
	low := s.first + ms<<(s.shift&63)
	high := low + s.width - 1
	for {
		newest := s.newest.Load()
		if newest >= high || newest < low && wanted > s.width {
			return 0, 0
		}
		id := most(newest+1, low)
		count = least(wanted, high-id+1)
		if s.newest.CompareAndSwap(newest, id+count-1) {
			return ID(id), count
		}
	}
}

// seal ends the span for every goroutine, and returns the millisecond of its last id.
func (s *span) seal() int64 { return s.start + (s.newest.Swap(sealed)-s.first)>>s.shift }
