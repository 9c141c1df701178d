// SPDX-License-Identifier: MIT

//go:build !(linux || darwin)

package snowflake

import "time"

func nap(ns int64) { time.Sleep(time.Duration(ns)) }
