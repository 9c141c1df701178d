// SPDX-License-Identifier: MIT

//go:build linux || darwin

package snowflake

import "syscall"

// nap may end early. It holds a thread, but time.Sleep would often miss a whole millisecond.
func nap(ns int64) {
	limit := syscall.NsecToTimeval(ns)
	syscall.Select(0, nil, nil, nil, &limit)
}
