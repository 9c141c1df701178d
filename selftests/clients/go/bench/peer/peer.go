// SPDX-License-Identifier: MIT

// Package peer stands in for the usual Snowflake packages, of which Debian has none. Like them, it
// lies apart from its caller's code, which is most of what a rare call costs.
package peer

import (
	"sync"
	"time"
)

// A Node is a lock, the clock and a counter.
type Node struct {
	mu               sync.Mutex
	epoch            time.Time
	lastMs, sequence int64
}

// New returns a Node whose epoch is now.
func New() *Node { return &Node{epoch: time.Now()} }

// Next never waits.
func (n *Node) Next() int64 {
	n.mu.Lock()
	defer n.mu.Unlock()
	if ms := time.Since(n.epoch).Milliseconds(); ms > n.lastMs {
		n.lastMs, n.sequence = ms, 0
	}
	n.sequence++
	return n.lastMs<<22 | n.sequence
}
