// SPDX-License-Identifier: MIT

package snowflake

import (
	"errors"
	"time"
)

// UnavailableError says that the source gives no id now. Fail the work that needed one, and
// never make one up. Any other error from a Generator means that trying again will not help.
type UnavailableError struct {
	// State names the cause, such as "clock_behind".
	State  string
	Detail string
	// RetryAfter is how long to wait before trying again, or 0 if that is not known.
	RetryAfter time.Duration
}

func (e *UnavailableError) Error() string {
	return "snowflake: " + e.State + ": " + e.Detail
}

// ErrClosed is the error of a Generator after Close.
var ErrClosed = errors.New("snowflake: the generator is closed")

func outOfRange() error {
	return &UnavailableError{"out_of_range", "the clock is outside the range of the time field", 0}
}

func clockBehind(ms int64) error {
	return &UnavailableError{"clock_behind",
		"the clock is behind the newest id or the start of the grant",
		time.Duration(ms) * time.Millisecond}
}

func noDevice(path string) error {
	return &UnavailableError{"no_device", `"` + path + `" is missing, or the module is not ` +
		"loaded; for development, set SNOWFLAKE_DEVICE=local", 0}
}

func timedOut() error {
	return &UnavailableError{"busy", "no id could be made within the time-out", 0}
}

// stateOf returns "" for an error that is no refusal.
func stateOf(err error) string {
	if refusal, ok := err.(*UnavailableError); ok {
		return refusal.State
	}
	return ""
}
