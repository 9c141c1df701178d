// SPDX-License-Identifier: MIT

package snowflake

import (
	"sync"
	"sync/atomic"
)

// turns lets one goroutine work at a time. Those that queue behind a failure share it, or each
// would wait for a time-out of its own.
type turns struct {
	mu      sync.Mutex
	failure atomic.Pointer[error]
}

func (t *turns) run(work func() error) error {
	earlier := t.failure.Load()
	t.mu.Lock()
	defer t.mu.Unlock()
	if failure := t.failure.Load(); failure != earlier {
		return *failure
	}
	if err := work(); err != nil {
		failure := err
		t.failure.Store(&failure)
		return err
	}
	return nil
}
