// SPDX-License-Identifier: MIT

//go:build !(linux && amd64)

package snowflake

import (
	_ "unsafe" // for go:linkname
)

// realNow is what time.Now calls outside a bubble. The Go runtime keeps this name too.
//
//go:linkname realNow time.now
func realNow() (seconds int64, ns int32, monotonic int64)

func nowMicros() int64 {
	seconds, ns, _ := realNow()
	return seconds*1e6 + int64(ns/1000)
}
