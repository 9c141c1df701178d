// SPDX-License-Identifier: MIT

//go:build !linux

package snowflake

func openDevice(path string) (source, error) { return nil, noDevice(path) }
