// SPDX-License-Identifier: MIT

package snowflake

import "time"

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
	span    *span

	// turns guards the fields below it, and the sealing and setting of span.
	turns  turns
	format *Layout
	held   []*rectangle
	// The rectangle of the span. Once that is sealed, newestMs is the millisecond of its last id.
	chosen   *rectangle
	spanning bool
	newestMs int64
	// The run of milliseconds in which callers waited: its length, its widest rectangle, and the
	// millisecond that would continue it.
	waits, filled, waitedFor int64
}

// fill gives up its turn after each millisecond, so that a large call holds up no other.
func (s *spender) fill(ids []ID) error {
	for len(ids) > 0 {
		wanted := int64(len(ids))
		first, count := s.span.take(wanted)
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

// serve gives at least one id, or an error.
func (s *spender) serve(wanted int64) (ID, int64, error) {
	if first, count := s.span.take(wanted); count > 0 {
		return first, count, nil
	} else if s.spanning {
		s.newestMs, s.spanning = s.span.seal(), false
	}
	deadline := nanotime() + int64(s.timeout)
	for asked := false; ; {
		now, waited, err := s.newMillisecond(deadline)
		if err != nil {
			return 0, 0, err
		}
		demand := most((wanted+patienceMs-1)/patienceMs, s.pressure(now, waited))
		if chosen, until := s.choose(now, demand); chosen != nil {
			s.chosen, s.spanning = chosen, true
			first, count := s.span.begin(chosen, now, until, wanted)
			return first, count, nil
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
		seconds, ns, _ := wallTime()
		now = seconds*1000 + int64(ns/1e6)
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
		sleep(int64(1e6 - ns%1e6))
	}
}

// pressure returns the demand that follows from how long callers have been waiting.
func (s *spender) pressure(now int64, waited bool) int64 {
	if !waited || s.chosen == nil {
		return 0
	}
	if s.waitedFor != s.newestMs {
		s.waits, s.filled = 0, 0
	}
	s.waits, s.filled, s.waitedFor = s.waits+1, most(s.filled, s.chosen.width), now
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

// choose returns the widest rectangle that covers now, if any does, and the end of its span.
func (s *spender) choose(now, demand int64) (chosen *rectangle, until int64) {
	s.hold(s.arrival())
	s.drop(func(r *rectangle) bool { return r.end <= now })
	for _, r := range s.held {
		if r.start <= now && (chosen == nil || r.width > chosen.width) {
			chosen = r
		}
	}
	if chosen == nil {
		return nil, 0
	}
	if until = s.review(chosen, now, demand); until == 0 {
		s.drop(func(r *rectangle) bool { return r == chosen })
		return nil, 0
	}
	return chosen, least(least(until, chosen.end), s.format.epochMs+1<<s.format.time.bits)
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
