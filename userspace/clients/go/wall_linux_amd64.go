// SPDX-License-Identifier: MIT

package snowflake

import "syscall"

// loopMs is nowMs for a caller in a loop. It reads one clock and not two, but through code that
// the rest of a program does not keep in the cache. Only here is it no system call.
func loopMs() int64 {
	var now syscall.Timeval
	syscall.Gettimeofday(&now)
	return now.Sec*1000 + now.Usec/1000
}
