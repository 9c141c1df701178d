// SPDX-License-Identifier: MIT

package snowflake

import (
	"sync"
	"sync/atomic"
	"time"
)

// Refuse is for an application's tests. Until restore is called, every call for an id fails with
// an *UnavailableError that has this state and time to wait.
func (g *Generator) Refuse(state string, retryAfter time.Duration) (restore func()) {
	outer := g.refusal.Swap(&UnavailableError{state, "refused for a test", retryAfter})
	g.slowDown()
	return func() { g.refusal.Store(outer) }
}

// Fake is for an application's tests. Until restore is called, the Generator needs no source, and
// makes ids itself at the time that now returns. They never wait, refuse or repeat; keep them out
// of real data. A nil now is time.Now, which follows the clock of testing/synctest.
func (g *Generator) Fake(now func() time.Time) (restore func()) {
	if now == nil {
		now = time.Now
	}
	f := &fake{g.ownLayout(), now}
	countFakes(1, f.layout)
	outer := g.fake.Swap(f)
	g.slowDown()
	var once sync.Once
	return func() {
		once.Do(func() {
			g.fake.Store(outer)
			countFakes(-1, nil)
		})
	}
}

type fake struct {
	layout *Layout
	now    func() time.Time
}

// fakes is what all fakes of the process share.
var fakes struct {
	// layout is the newest fake's while any lasts, for the methods of ID.
	layout atomic.Pointer[Layout]

	mu     sync.Mutex
	active int
	// given counts the ids of each value of the time field. A test may come back to any of them.
	given map[int64]uint64
	// start makes two test processes with one database and one date unlikely to collide.
	start uint64
}

func countFakes(change int, newest *Layout) {
	fakes.mu.Lock()
	defer fakes.mu.Unlock()
	if fakes.given == nil {
		fakes.given, fakes.start = map[int64]uint64{}, random()
	}
	if fakes.active += change; newest != nil || fakes.active == 0 {
		fakes.layout.Store(newest)
	}
}

func (f *fake) fill(ids []ID) {
	l := f.layout
	top, room := int64(1<<least(int64(l.time.bits), 63)-1), uint64(1)<<(l.bits-l.time.bits)
	tick := least(most(f.now().UnixMilli()-l.epochMs, 0)/l.tickMs, top)
	fakes.mu.Lock()
	defer fakes.mu.Unlock()
	for i := 0; i < len(ids); {
		number := fakes.start%((room+1)/2) + fakes.given[tick]
		if number >= room {
			tick = (tick + 1) & top
			continue
		}
		fakes.given[tick]++
		high, low := number>>l.time.shift, number&(1<<l.time.shift-1)
		ids[i] = ID((high<<l.time.bits|uint64(tick))<<l.time.shift | low)
		i++
	}
	sortIDs(ids)
}
