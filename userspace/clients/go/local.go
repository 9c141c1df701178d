// SPDX-License-Identifier: MIT

package snowflake

import (
	"errors"
	"fmt"
	"hash/maphash"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"
)

// settleNs is longer than the millisecond in which the holder of a deleted claim may issue ids.
const settleNs = 2e6

var warning sync.Once

// local is SNOWFLAKE_DEVICE=local. docs/contract.md has the protocol.
type local struct {
	format *Layout
	// The file of the claim that is held, and what we wrote in it.
	path, token string
}

// random uses the seed of a new Hash, since math/rand has none before Go 1.20.
func random() uint64 { return new(maphash.Hash).Sum64() }

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func warnOfProduction() {
	cause := "this is a Kubernetes pod"
	if exists("/run/snowflaked") || exists("/run/snowflake/ids") {
		cause = "this host runs snowflaked"
	} else if os.Getenv("KUBERNETES_SERVICE_HOST") == "" {
		return
	}
	fmt.Fprintf(os.Stderr, "snowflake: SNOWFLAKE_DEVICE=local is for development, but %s; its ids "+
		"can equal those of other hosts, containers and users\n", cause)
}

func openLocal(layout *Layout, timeout time.Duration, s *span) (source, error) {
	if exists(defaultPath) {
		return nil, errors.New("snowflake: local is for development, and this host has " +
			defaultPath + "; unset SNOWFLAKE_DEVICE")
	}
	if !layout.suitsLocal() {
		return nil, errors.New("snowflake: local needs a layout of at most 63 bits: the time " +
			"in milliseconds, at least 1 bit of slot, and then the sequence")
	}
	warning.Do(warnOfProduction)
	return &spender{supplier: &local{format: layout}, timeout: timeout, span: s, format: layout}, nil
}

func create(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = file.WriteString(text)
	return err
}

// sweep only tidies up, so it passes over what it cannot do.
func sweep(claims, newFolder string) {
	made, err := os.Stat(newFolder)
	if err != nil {
		return
	}
	entries, _ := os.ReadDir(claims)
	for _, entry := range entries {
		hour, notHour := strconv.ParseInt(entry.Name(), 10, 64)
		old, err := entry.Info()
		if notHour != nil || err != nil || made.ModTime().Sub(old.ModTime()) <= time.Hour {
			continue
		}
		// A folder far from its own hour is the work of a faked clock, which may return.
		off, path := old.ModTime().Unix()/3600-hour, filepath.Join(claims, entry.Name())
		if -1 <= off && off <= 1 && os.WriteFile(path+".swept", nil, 0o600) == nil {
			os.RemoveAll(path)
		}
	}
}

func hourFolder(hour int64) (string, error) {
	own, err := ownFolder()
	if err != nil {
		return "", err
	}
	claims := filepath.Join(own, "claims-1")
	// Not MkdirAll, which could make the user's own folder anew, unchecked.
	if err := os.Mkdir(claims, 0o700); err != nil && !os.IsExist(err) {
		return "", err
	}
	folder := filepath.Join(claims, fmt.Sprint(hour))
	if err = os.Mkdir(folder, 0o700); err == nil {
		sweep(claims, folder)
	} else if !os.IsExist(err) {
		return "", err
	}
	return folder, nil
}

// claim returns a slot that is ours alone for that second, or -1 if all are taken.
func (l *local) claim(second int64) (int64, error) {
	folder, err := hourFolder(second / 3600)
	if err != nil {
		return -1, err
	}
	slots := int64(1)<<(l.format.time.shift-l.format.last().bits) - 1
	first := int64(random() % uint64(slots))
	l.token = fmt.Sprintf("%016x", random())
	for step := int64(0); step < slots; step++ {
		slot := (first + step) % slots
		l.path = filepath.Join(folder, fmt.Sprint(second, "-", slot))
		if err := create(l.path, l.token); os.IsExist(err) {
			continue
		} else if err != nil {
			return -1, err
		}
		// Only after the claim: a sweep that deleted an earlier one has left its mark by now.
		made, err := os.Stat(l.path)
		mark, noMark := os.Stat(folder + ".swept")
		if err == nil && noMark == nil && mark.ModTime().After(made.ModTime()) {
			err = clockBehind((3600 - second%3600) * 1000)
		}
		return slot, err
	}
	return -1, nil
}

// obtain takes the first second with a free slot, so that those who wait are served in turn.
func (l *local) obtain(now, _ int64, _ bool, deadline int64) (*rectangle, error) {
	for second := now / 1000; ; second++ {
		slot, err := l.claim(second)
		switch {
		case stateOf(err) != "":
			return nil, err
		case os.IsNotExist(err):
			sleep(settleNs)
			return nil, nil
		case err != nil:
			return nil, fmt.Errorf("snowflake: local cannot claim a slot: %w", err)
		case slot >= 0:
			sleep(settleNs)
			bits := l.format.last().bits
			return &rectangle{l.format, second * 1000, (second + 1) * 1000, slot << bits, 1 << bits}, nil
		case (second+1)*1000-nowMs() > (deadline-nanotime())/1e6:
			return nil, &UnavailableError{"busy", "other processes hold all of local's slots",
				time.Second}
		}
	}
}

func (l *local) arrival() *rectangle { return nil }

func (l *local) review(_ *rectangle, now, _ int64) int64 {
	if text, _ := os.ReadFile(l.path); string(text) != l.token {
		return 0
	}
	return now + 1
}

func (l *local) layout() (*Layout, error) { return l.format, nil }

func (l *local) maxBatch() int { return l.format.maxBatch() }

func (l *local) close() {}
