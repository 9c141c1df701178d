// SPDX-License-Identifier: MIT

//go:build !(linux && amd64)

package snowflake

func loopMs() int64 { return nowMs() }
