// SPDX-License-Identifier: MIT

package snowflake

import (
	_ "unsafe" // for go:linkname
)

// The clocks and sleep here are the real ones, also in a bubble of testing/synctest.

// nanotime is the monotonic clock. time.Since would add a quarter to the cost of an id, and the Go
// runtime keeps this name for such uses.
//
//go:linkname nanotime runtime.nanotime
func nanotime() int64

// wallTime is what time.Now calls outside a bubble. The runtime keeps this name too.
//
//go:linkname wallTime time.now
func wallTime() (seconds int64, ns int32, monotonic int64)

func nowMs() int64 {
	seconds, ns, _ := wallTime()
	return seconds*1000 + int64(ns/1e6)
}

func sleep(ns int64) {
	for end := nanotime() + ns; ns > 0; ns = end - nanotime() {
		nap(ns)
	}
}

func least(a, b int64) int64 {
	if a < b {
		return a
	}
	return b
}

func most(a, b int64) int64 {
	if a > b {
		return a
	}
	return b
}
