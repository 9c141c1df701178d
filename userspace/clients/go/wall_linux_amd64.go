// SPDX-License-Identifier: MIT

package snowflake

import "syscall"

// nowMicros costs half of time.Now, which reads two clocks. Only here is it no system call.
func nowMicros() int64 {
	var now syscall.Timeval
	syscall.Gettimeofday(&now)
	return now.Sec*1e6 + now.Usec
}
