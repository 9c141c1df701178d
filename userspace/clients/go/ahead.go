// SPDX-License-Identifier: MIT

package snowflake

import (
	"sync/atomic"
	"time"
)

// batch has ids that were read ahead. Only taken changes once it is shared.
type batch struct {
	taken   atomic.Int64
	ids     []ID
	expires int64
}

// ahead keeps one batch. Any goroutine may take from it or drop it; refills go by turns.
type ahead struct {
	batch atomic.Pointer[batch]
	turns turns
}

func (a *ahead) fill(s source, maxAge time.Duration, ids []ID) error {
	return a.turns.run(func() error {
		size, wanted, now := int64(0), int64(len(ids)), nanotime()
		// A batch that ran out doubles; one that grew too old shrinks to what was used.
		if b := a.batch.Load(); b != nil && now < b.expires {
			if end := b.taken.Add(wanted); end <= int64(len(b.ids)) {
				copy(ids, b.ids[end-wanted:])
				return nil
			}
			size = 2 * int64(len(b.ids))
		} else if b != nil {
			size = b.taken.Load()
		}
		a.batch.Store(nil)
		size = most(least(size, int64(s.maxBatch())), wanted)
		b := &batch{ids: make([]ID, size), expires: now + int64(maxAge)}
		if err := s.fill(b.ids); err != nil {
			return err
		}
		b.taken.Store(int64(copy(ids, b.ids)))
		a.batch.Store(b)
		return nil
	})
}
