// SPDX-License-Identifier: MIT

package snowflake

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
)

const defaultTimeout = 5 * time.Second

type settings struct {
	device, spec, tokenFile string
	maxAge, timeout         time.Duration
	// What is wrong with the variables of those two, unless an option outranks them.
	badMaxAge, badTimeout error
}

// An Option is an argument of Open.
type Option func(*settings)

// WithDevice stands in for SNOWFLAKE_DEVICE.
func WithDevice(name string) Option { return func(s *settings) { s.device = name } }

// WithLayout stands in for SNOWFLAKE_LAYOUT.
func WithLayout(spec string) Option { return func(s *settings) { s.spec = spec } }

// WithTokenFile stands in for SNOWFLAKE_TOKEN_FILE.
func WithTokenFile(path string) Option { return func(s *settings) { s.tokenFile = path } }

// WithMaxAge stands in for SNOWFLAKE_MAX_AGE_MS. It makes the Generator read ahead, so that an id's
// timestamp may be that old.
func WithMaxAge(age time.Duration) Option {
	return func(s *settings) { s.maxAge, s.badMaxAge = age, nil }
}

// WithTimeout stands in for SNOWFLAKE_TIMEOUT_MS. It bounds each request to the HTTP service, and
// each wait for a slot of local or for the clock. The default is 5 s.
func WithTimeout(limit time.Duration) Option {
	return func(s *settings) { s.timeout, s.badTimeout = limit, nil }
}

func durationOf(variable string, low, high, unset time.Duration) (time.Duration, error) {
	text := strings.TrimSpace(os.Getenv(variable))
	if text == "" {
		return unset, nil
	}
	ms, err := strconv.ParseUint(text, 10, 32)
	if value := time.Duration(ms) * time.Millisecond; err == nil && low <= value && value <= high {
		return value, nil
	}
	return 0, fmt.Errorf("snowflake: %s must be from %d to %d, a number of milliseconds",
		variable, low.Milliseconds(), high.Milliseconds())
}

func (s *settings) read(options []Option) error {
	s.device = os.Getenv("SNOWFLAKE_DEVICE")
	s.spec = os.Getenv("SNOWFLAKE_LAYOUT")
	s.tokenFile = os.Getenv("SNOWFLAKE_TOKEN_FILE")
	s.maxAge, s.badMaxAge = durationOf("SNOWFLAKE_MAX_AGE_MS", 0, time.Minute, 0)
	s.timeout, s.badTimeout = durationOf("SNOWFLAKE_TIMEOUT_MS", time.Millisecond, time.Hour,
		defaultTimeout)
	for _, option := range options {
		option(s)
	}
	switch {
	case s.badMaxAge != nil:
		return s.badMaxAge
	case s.badTimeout != nil:
		return s.badTimeout
	case s.maxAge < 0 || s.maxAge > time.Minute || 0 < s.maxAge && s.maxAge < time.Microsecond:
		return errors.New("snowflake: the max age must be from 0 to 60000 ms, " +
			"as in 100*time.Millisecond")
	case s.timeout < time.Millisecond || s.timeout > time.Hour:
		return errors.New("snowflake: the timeout must be from 1 to 3600000 ms")
	}
	if s.borrows() {
		s.maxAge = 0
	}
	return nil
}

func (s *settings) isRemote() bool { return scheme.MatchString(s.device) }

func (s *settings) borrows() bool { return s.isRemote() && hasLoanPrefix(s.device) }
