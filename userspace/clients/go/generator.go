// SPDX-License-Identifier: MIT

// Package snowflake takes unique, time-ordered 64-bit ids from the source that SNOWFLAKE_DEVICE
// names: /dev/snowflake, "local", or the addresses of snowflake-httpd, with or without loans.
package snowflake

import (
	"errors"
	"strings"
	"sync/atomic"
)

const defaultPath = "/dev/snowflake"

type source interface {
	fill(ids []ID) error
	layout() (*Layout, error)
	maxBatch() int
	close()
}

// A Generator is a source of ids. Share one among goroutines.
type Generator struct {
	// Next serves from the batch or, while spending is set, from the span. It takes no lock.
	span     span
	spending atomic.Bool
	ahead    ahead

	settings
	wanted *Layout

	source  atomic.Pointer[source]
	format  atomic.Pointer[Layout]
	refusal atomic.Pointer[UnavailableError]
	fake    atomic.Pointer[fake]
	closed  atomic.Bool
}

// Node is what bwmarrin/snowflake calls a Generator.
type Node = Generator

// Open checks the settings. The source itself is opened by the first call that needs it.
func Open(options ...Option) (*Generator, error) {
	g := &Generator{}
	g.span.newest.Store(sealed)
	err := g.settings.read(options)
	if err == nil && g.spec != "" {
		g.wanted, err = ParseLayout(g.spec)
	}
	if err != nil {
		return nil, err
	}
	return g, nil
}

// ownLayout is that of ids which have no source to take one from.
func (g *Generator) ownLayout() *Layout {
	if g.wanted != nil {
		return g.wanted
	}
	known := *twitter
	return &known
}

func (g *Generator) newSource() (source, error) {
	switch {
	case g.device == "":
		return openDevice(defaultPath)
	case g.device == "local":
		return openLocal(g.ownLayout(), g.timeout, &g.span)
	case strings.HasPrefix(g.device, "shm:"):
		return nil, errors.New("snowflake: only libsnowflake reads shm: files; run " +
			"snowflake-httpd on this one, and set SNOWFLAKE_DEVICE to its address")
	case g.borrows():
		return openLoans(&g.settings, g.wanted, &g.span)
	case g.isRemote():
		return openService(&g.settings)
	}
	return openDevice(g.device)
}

func (g *Generator) check(s source) error {
	if g.wanted == nil {
		return nil
	}
	actual, err := s.layout()
	if err != nil {
		return err
	}
	return g.wanted.require(actual)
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
	if g.spending.Load() {
		s, now := &g.span, int64(0)
		if s.isBusy() {
			now = loopMs()
		} else {
			now = nowMs()
		}
		// This is s.take(1) in line, since a rare call pays for each page of code that it runs.
		for {
			newest, low := s.newest.Load(), s.lowest(now)
			if low < 0 || newest >= low+s.width.Load()-1 {
				break
			} else if id := most(newest+1, low); s.newest.CompareAndSwap(newest, id) {
				return ID(id), nil
			}
		}
	} else if b := g.ahead.batch.Load(); b != nil && nanotime() < b.expires {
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
	} else if fake := g.fake.Load(); fake != nil {
		fake.fill(ids)
		return nil
	}
	s, err := g.open()
	if err != nil {
		return err
	}
	if g.maxAge > 0 {
		err = g.ahead.fill(s, g.maxAge, ids)
	} else if _, ok := s.(*spender); ok {
		err = s.fill(ids)
		g.spending.Store(true)
	} else {
		return s.fill(ids)
	}
	// One of these may have begun during the call.
	if g.refusal.Load() != nil || g.fake.Load() != nil || g.closed.Load() {
		g.slowDown()
	}
	return err
}

// slowDown sends the next call of Next through fill.
func (g *Generator) slowDown() {
	g.spending.Store(false)
	g.ahead.batch.Store(nil)
}

// Layout returns the layout by which to decode this Generator's ids: that of WithLayout or
// SNOWFLAKE_LAYOUT, else the source's, else Twitter's. Only an HTTP service can make it fail.
func (g *Generator) Layout() (*Layout, error) {
	if g.wanted != nil || g.fake.Load() != nil {
		return g.ownLayout(), nil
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

// Close lets go of the source, and of ids read ahead. It may overlap other calls.
func (g *Generator) Close() error {
	g.closed.Store(true)
	g.slowDown()
	if s := g.source.Load(); s != nil {
		(*s).close()
	}
	return nil
}
