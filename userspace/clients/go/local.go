// SPDX-License-Identifier: MIT

package snowflake

import (
	"errors"
	"fmt"
	"hash/maphash"
	"os"
	"path/filepath"
	"sync"
	"time"
)

const maxWaitMs = 10

// local is SNOWFLAKE_DEVICE=local. "How local works" in docs/languages.md is the protocol.
type local struct {
	format  *Layout
	timeout time.Duration

	mu                             sync.Mutex
	second, slot, lastMs, sequence int64
}

func openLocal(layout *Layout, timeout time.Duration) (source, error) {
	if _, err := os.Lstat(defaultPath); err == nil {
		return nil, errors.New("snowflake: local is for development, and this host has " +
			defaultPath + "; unset SNOWFLAKE_DEVICE")
	}
	if !layout.suitsLocal() {
		return nil, errors.New("snowflake: local needs a layout of at most 63 bits: the time " +
			"in milliseconds, at least 1 bit of slot, and then the sequence")
	}
	return &local{format: layout, timeout: timeout, second: -1, lastMs: -1}, nil
}

func touch(path string, flags int) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|flags, 0o600)
	if err != nil {
		return err
	}
	return file.Close()
}

// sweep only tidies up, so it passes over what it cannot do.
func sweep(claims, newFolder string) {
	made, err := os.Stat(newFolder)
	if err != nil {
		return
	}
	entries, _ := os.ReadDir(claims)
	for _, entry := range entries {
		path := filepath.Join(claims, entry.Name())
		old, err := entry.Info()
		if err == nil && old.IsDir() && made.ModTime().Sub(old.ModTime()) > time.Hour &&
			touch(path+".swept", 0) == nil {
			os.RemoveAll(path)
		}
	}
}

// claim returns a slot that is ours alone for that second, or -1 if all are taken.
func claim(second, slots int64) (int64, error) {
	own, err := ownFolder()
	if err != nil {
		return -1, err
	}
	hour, claims := second/3600, filepath.Join(own, "claims-1")
	folder := filepath.Join(claims, fmt.Sprint(hour))
	if err := os.MkdirAll(claims, 0o700); err != nil {
		return -1, err
	}
	if os.Mkdir(folder, 0o700) == nil {
		sweep(claims, folder)
	}
	// A new Hash has a random seed, which math/rand lacks before Go 1.20.
	first := int64(new(maphash.Hash).Sum64() % uint64(slots))
	for step := int64(0); step < slots; step++ {
		slot := (first + step) % slots
		err := touch(filepath.Join(folder, fmt.Sprint(second, "-", slot)), os.O_EXCL)
		if os.IsExist(err) {
			continue
		} else if err != nil {
			return -1, err
		}
		// Only after the claim: a sweep that deleted an earlier one has left its mark by now.
		if _, err := os.Lstat(folder + ".swept"); err == nil {
			return -1, clockBehind(((hour+1)*3600 - second) * 1000)
		}
		return slot, nil
	}
	return -1, nil
}

// claimFrom takes the first second with a free slot, so that those who wait are served in turn.
func (l *local) claimFrom(second int64, deadline time.Time) error {
	slots := int64(1)<<(l.format.time.shift-l.format.last().bits) - 1
	for {
		slot, err := claim(second, slots)
		if isRefusal(err) {
			return err
		} else if err != nil {
			return fmt.Errorf("snowflake: local cannot claim a slot: %w", err)
		}
		if slot >= 0 {
			l.second, l.slot = second, slot
			if wait := time.Until(time.Unix(second, 0)); wait < l.timeout {
				time.Sleep(wait)
			}
			return nil
		}
		second++
		if time.Until(time.Unix(second, 0)) > time.Until(deadline) {
			return &UnavailableError{"busy", "other processes hold all of local's slots",
				time.Second}
		}
	}
}

func (l *local) fill(ids []ID) error {
	layout, sequenceBits := l.format, l.format.last().bits
	deadline := time.Now().Add(l.timeout)
	l.mu.Lock()
	defer l.mu.Unlock()
	for len(ids) > 0 {
		clock := time.Now()
		now := clock.UnixMilli()
		switch {
		case (now-layout.epochMs)>>layout.time.bits != 0:
			return outOfRange()
		case l.lastMs-now > maxWaitMs:
			return clockBehind(l.lastMs - now)
		case now < l.lastMs || now == l.lastMs && l.sequence>>sequenceBits != 0:
			time.Sleep(200 * time.Microsecond)
		case now/1000 != l.second:
			if err := l.claimFrom(now/1000, deadline); err != nil {
				return err
			}
		default:
			if now > l.lastMs {
				l.lastMs, l.sequence = now, 0
			}
			base := (now-layout.epochMs)<<layout.time.shift | l.slot<<sequenceBits
			for ; len(ids) > 0 && l.sequence>>sequenceBits == 0; l.sequence++ {
				ids[0], ids = ID(base|l.sequence), ids[1:]
			}
			deadline = clock.Add(l.timeout)
		}
	}
	return nil
}

func (l *local) layout() (*Layout, error) { return l.format, nil }

func (l *local) maxBatch() int { return l.format.maxBatch() }

func (l *local) close() {}
