// SPDX-License-Identifier: MIT

// Package snowflake takes unique, time-ordered 64-bit ids from the source that SNOWFLAKE_DEVICE
// names: /dev/snowflake, "local", or the address of snowflake-httpd.
package snowflake

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	_ "unsafe" // for go:linkname
)

const defaultPath = "/dev/snowflake"

type source interface {
	fill(ids []ID) error
	layout() (*Layout, error)
	maxBatch() int
	close()
}

type settings struct {
	device, spec, tokenFile string
	maxAge, timeout         time.Duration
}

// An Option is an argument of Open.
type Option func(*settings)

// WithDevice stands in for SNOWFLAKE_DEVICE.
func WithDevice(name string) Option { return func(s *settings) { s.device = name } }

// WithLayout stands in for SNOWFLAKE_LAYOUT.
func WithLayout(spec string) Option { return func(s *settings) { s.spec = spec } }

// WithTokenFile stands in for SNOWFLAKE_TOKEN_FILE.
func WithTokenFile(path string) Option { return func(s *settings) { s.tokenFile = path } }

// WithMaxAge makes the Generator read ahead, so that an id's timestamp may be that old.
func WithMaxAge(age time.Duration) Option { return func(s *settings) { s.maxAge = age } }

// WithTimeout bounds each wait for the HTTP service, or for a slot of local. The default is 5 s.
func WithTimeout(limit time.Duration) Option { return func(s *settings) { s.timeout = limit } }

func (s *settings) isRemote() bool {
	name := strings.ToLower(s.device)
	return strings.HasPrefix(name, "http://") || strings.HasPrefix(name, "https://")
}

// batch has ids that were read ahead. Only taken changes once it is shared.
type batch struct {
	taken   atomic.Int64
	ids     []ID
	expires int64
}

// nanotime is the monotonic clock. time.Since would add a quarter to the cost of an id, and the Go
// runtime keeps this name for such uses.
//
//go:linkname nanotime runtime.nanotime
func nanotime() int64

// A Generator is a source of ids. Share one among goroutines.
type Generator struct {
	settings
	wanted *Layout

	source  atomic.Pointer[source]
	format  atomic.Pointer[Layout]
	batch   atomic.Pointer[batch]
	refusal atomic.Pointer[UnavailableError]
	closed  atomic.Bool

	// refill is held while a batch is read, and failure is the newest error of such a read.
	refill  sync.Mutex
	failure atomic.Pointer[error]
}

// Node is what bwmarrin/snowflake calls a Generator.
type Node = Generator

// Open checks the settings. The source itself is opened by the first call that needs it.
func Open(options ...Option) (*Generator, error) {
	g := &Generator{settings: settings{
		device:    os.Getenv("SNOWFLAKE_DEVICE"),
		spec:      os.Getenv("SNOWFLAKE_LAYOUT"),
		tokenFile: os.Getenv("SNOWFLAKE_TOKEN_FILE"),
		timeout:   5 * time.Second,
	}}
	for _, option := range options {
		option(&g.settings)
	}
	if g.maxAge < 0 || g.maxAge > time.Minute || 0 < g.maxAge && g.maxAge < time.Microsecond {
		return nil, errors.New("snowflake: the max age must be from 0 to 60000 ms, " +
			"as in 100*time.Millisecond")
	}
	if g.timeout < time.Millisecond || g.timeout > time.Hour {
		return nil, errors.New("snowflake: the timeout must be from 1 to 3600000 ms")
	}
	if g.spec != "" {
		var err error
		if g.wanted, err = ParseLayout(g.spec); err != nil {
			return nil, err
		}
	}
	return g, nil
}

func (g *Generator) newSource() (source, error) {
	switch {
	case g.device == "":
		return openDevice(defaultPath)
	case g.device == "local" && g.wanted == nil:
		known := *twitter
		return openLocal(&known, g.timeout)
	case g.device == "local":
		return openLocal(g.wanted, g.timeout)
	case strings.HasPrefix(g.device, "shm:"):
		return nil, errors.New("snowflake: only libsnowflake reads shm: files; run " +
			"snowflake-httpd on this one, and set SNOWFLAKE_DEVICE to its address")
	case g.isRemote():
		return openService(g.device, g.tokenFile, g.timeout)
	}
	return openDevice(g.device)
}

func (g *Generator) check(s source) error {
	if g.wanted == nil {
		return nil
	}
	actual, err := s.layout()
	if err == nil && !actual.matches(g.wanted) {
		return fmt.Errorf("snowflake: the source has the layout %s, not %s", actual, g.wanted)
	}
	return err
}

// open takes no lock, so that no goroutine waits out another's time-out.
func (g *Generator) open() (source, error) {
	for !g.closed.Load() {
		if s := g.source.Load(); s != nil {
			return *s, nil
		}
		s, err := g.newSource()
		if err != nil {
			return nil, err
		}
		err = g.check(s)
		if err != nil || !g.source.CompareAndSwap(nil, &s) || g.closed.Load() {
			s.close()
		}
		if err != nil {
			return nil, err
		}
	}
	return nil, ErrClosed
}

// Next returns one id. A refusal is an *UnavailableError.
func (g *Generator) Next() (ID, error) {
	if b := g.batch.Load(); b != nil && nanotime() < b.expires {
		if i := b.taken.Add(1) - 1; i < int64(len(b.ids)) {
			return b.ids[i], nil
		}
	}
	var id [1]ID
	err := g.Fill(id[:])
	return id[0], err
}

// Fill fills ids in increasing order. After an error, they are all 0.
func (g *Generator) Fill(ids []ID) error {
	err := g.fill(ids)
	if err != nil {
		for i := range ids {
			ids[i] = 0
		}
	} else if defaultLayout.Load() == twitter {
		defaultLayout.CompareAndSwap(twitter, nil)
	}
	return err
}

func (g *Generator) fill(ids []ID) error {
	if refusal := g.refusal.Load(); refusal != nil {
		return refusal
	}
	s, err := g.open()
	if err != nil {
		return err
	} else if g.maxAge == 0 {
		return s.fill(ids)
	}
	earlier := g.failure.Load()
	g.refill.Lock()
	defer g.refill.Unlock()
	// Otherwise each goroutine in the queue would wait for a time-out of its own.
	if failure := g.failure.Load(); failure != earlier {
		return *failure
	}
	if err := g.fillAhead(s, ids); err != nil {
		g.failure.Store(&err)
		return err
	}
	return nil
}

func (g *Generator) fillAhead(s source, ids []ID) error {
	size, now := 0, nanotime()
	// A batch that ran out doubles; one that grew too old shrinks to what was used.
	if b := g.batch.Load(); b != nil && now < b.expires {
		if end := b.taken.Add(int64(len(ids))); end <= int64(len(b.ids)) {
			copy(ids, b.ids[int(end)-len(ids):])
			return nil
		}
		size = 2 * len(b.ids)
	} else if b != nil {
		size = int(b.taken.Load())
	}
	if size > s.maxBatch() {
		size = s.maxBatch()
	}
	if size < len(ids) {
		size = len(ids)
	}
	g.batch.Store(nil)
	b := &batch{ids: make([]ID, size), expires: now + int64(g.maxAge)}
	if err := s.fill(b.ids); err != nil {
		return err
	}
	b.taken.Store(int64(copy(ids, b.ids)))
	g.batch.Store(b)
	return nil
}

// Layout returns the layout by which to decode this Generator's ids: that of WithLayout or
// SNOWFLAKE_LAYOUT, else the source's, else Twitter's. Only an HTTP service can make it fail.
func (g *Generator) Layout() (*Layout, error) {
	if g.wanted != nil {
		return g.wanted, nil
	} else if layout := g.format.Load(); layout != nil {
		return layout, nil
	}
	var layout *Layout
	s, err := g.open()
	if err == nil {
		layout, err = s.layout()
	}
	if err == nil {
		g.format.Store(layout)
	} else if !g.isRemote() && err != ErrClosed {
		// A service that is down still has a layout, which we must not guess.
		return twitter, nil
	}
	return layout, err
}

// Refuse is for an application's tests. Until restore is called, every call for an id fails with
// an *UnavailableError that has this state and time to wait.
func (g *Generator) Refuse(state string, retryAfter time.Duration) (restore func()) {
	g.refill.Lock()
	defer g.refill.Unlock()
	g.batch.Store(nil)
	outer := g.refusal.Swap(&UnavailableError{state, "refused for a test", retryAfter})
	return func() { g.refusal.Store(outer) }
}

// Close lets go of the source, and of ids read ahead. It may overlap other calls.
func (g *Generator) Close() error {
	g.closed.Store(true)
	g.refill.Lock()
	defer g.refill.Unlock()
	g.batch.Store(nil)
	if s := g.source.Load(); s != nil {
		(*s).close()
	}
	return nil
}
