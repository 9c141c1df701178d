// SPDX-License-Identifier: MIT

package snowflake

import (
	"sync/atomic"
	"time"
)

const (
	maxWaitMs = 10
	// Demand is reckoned so that nobody waits for more milliseconds than patienceMs.
	patienceMs = 4
	growth     = 8
)

// A rectangle is the right to width ids in each millisecond from start, up to but not with end.
type rectangle struct {
	layout     *Layout
	start, end int64
	// first is the slot and the first sequence number, as the low bits of an id.
	first, width int64
}

// A supplier has rectangles. The spender calls its first three methods by turns.
type supplier interface {
	// obtain waits for a rectangle. It may return none, to be asked again.
	obtain(now, demand int64, again bool, deadline int64) (*rectangle, error)
	// arrival returns a rectangle that came in the background, if any did.
	arrival() *rectangle
	// review returns the time until which chosen needs no other review, or 0 if it is lost.
	review(chosen *rectangle, now, demand int64) int64

	layout() (*Layout, error)
	maxBatch() int
	close()
}

// A spender makes ids in the process, for loans and local: "Spending rectangles" in
// docs/contract.md.
type spender struct {
	supplier
	timeout time.Duration
	span    atomic.Pointer[span]

	// turns guards the fields below it, and the replacing of span.
	turns    turns
	format   *Layout
	held     []*rectangle
	newestMs int64
	// The run of milliseconds in which callers waited: its length, its widest rectangle, and the
	// millisecond that would continue it.
	waits, filled, waitedFor int64
	chosenWidth              int64
}

// fill gives up its turn after each millisecond, so that a large call holds up no other.
func (s *spender) fill(ids []ID) error {
	for len(ids) > 0 {
		wanted := int64(len(ids))
		first, count := s.fromSpan(wanted)
		if count == 0 {
			if err := s.turns.run(func() (err error) {
				first, count, err = s.serve(wanted)
				return err
			}); err != nil {
				return err
			}
		}
		for i := range ids[:count] {
			ids[i] = first + ID(i)
		}
		ids = ids[count:]
	}
	return nil
}

func (s *spender) fromSpan(wanted int64) (ID, int64) {
	if current := s.span.Load(); current != nil {
		return current.take(wanted)
	}
	return 0, 0
}

// serve gives at least one id, or an error.
func (s *spender) serve(wanted int64) (ID, int64, error) {
	if first, count := s.fromSpan(wanted); count > 0 {
		return first, count, nil
	} else if old := s.span.Swap(nil); old != nil {
		s.newestMs = old.seal()
	}
	deadline := nanotime() + int64(s.timeout)
	for asked := false; ; {
		now, waited, err := s.newMillisecond(deadline)
		if err != nil {
			return 0, 0, err
		}
		demand := most((wanted+patienceMs-1)/patienceMs, s.pressure(now, waited))
		if next := s.enter(now, demand); next != nil {
			count := least(wanted, next.width)
			next.newest.Store(next.first + count - 1)
			s.span.Store(next)
			return ID(next.first), count, nil
		}
		switch {
		case len(s.held) > 0:
			err = s.awaitStart(now, deadline)
		case asked && nanotime() > deadline:
			err = timedOut()
		default:
			var got *rectangle
			got, err = s.obtain(now, demand, asked, deadline)
			s.hold(got)
			asked = true
		}
		if err != nil {
			return 0, 0, err
		}
	}
}

// newMillisecond returns the clock, once that is past the newest id.
func (s *spender) newMillisecond(deadline int64) (now int64, waited bool, err error) {
	for ; ; waited = true {
		micros := nowMicros()
		now = micros / 1000
		switch {
		case s.format != nil && (now-s.format.epochMs)>>s.format.time.bits != 0:
			return 0, false, outOfRange()
		case now > s.newestMs:
			return now, waited, nil
		case s.newestMs-now > maxWaitMs:
			return 0, false, clockBehind(s.newestMs - now)
		case waited && nanotime() > deadline:
			return 0, false, timedOut()
		}
		sleep((1000 - micros%1000) * 1000)
	}
}

// pressure returns the demand that follows from how long callers have been waiting.
func (s *spender) pressure(now int64, waited bool) int64 {
	if !waited {
		return 0
	}
	if s.waitedFor != s.newestMs {
		s.waits, s.filled = 0, 0
	}
	s.waits, s.filled, s.waitedFor = s.waits+1, most(s.filled, s.chosenWidth), now
	if s.waits < patienceMs {
		return 0
	}
	return growth * s.filled
}

func (s *spender) hold(r *rectangle) {
	if r != nil {
		s.held, s.format = append(s.held, r), r.layout
	}
}

func (s *spender) drop(unwanted func(*rectangle) bool) {
	kept := s.held[:0]
	for _, r := range s.held {
		if !unwanted(r) {
			kept = append(kept, r)
		}
	}
	s.held = kept
}

// enter returns a span that starts now, if a rectangle covers now.
func (s *spender) enter(now, demand int64) *span {
	s.hold(s.arrival())
	s.drop(func(r *rectangle) bool { return r.end <= now })
	var chosen *rectangle
	for _, r := range s.held {
		if r.start <= now && (chosen == nil || r.width > chosen.width) {
			chosen = r
		}
	}
	if chosen == nil {
		return nil
	}
	until := s.review(chosen, now, demand)
	if until == 0 {
		s.drop(func(r *rectangle) bool { return r == chosen })
		return nil
	}
	l := chosen.layout
	until = least(least(until, chosen.end), l.epochMs+1<<l.time.bits)
	s.chosenWidth = chosen.width
	return &span{start: now, length: until - now, width: chosen.width, shift: uint8(l.time.shift),
		first: (now-l.epochMs)<<l.time.shift | chosen.first}
}

func (s *spender) awaitStart(now, deadline int64) error {
	start := s.held[0].start
	for _, r := range s.held {
		start = least(start, r.start)
	}
	if start-now > (deadline-nanotime())/1e6 {
		return clockBehind(start - now)
	}
	sleep((start - now) * 1e6)
	return nil
}
