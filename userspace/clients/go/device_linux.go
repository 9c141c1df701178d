// SPDX-License-Identifier: MIT

package snowflake

import (
	"fmt"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"unsafe"
)

// info is struct snowflake_info of uapi/snowflake.h.
type info struct {
	_                                    [2]uint64
	epochMs, _, nowMs, _, resumeMs, _, _ int64
	_                                    [40]byte
	widths                               [4]uint8
	_                                    uint32
}

// device avoids os.File, which would make the descriptor non-blocking, put it in the runtime's
// poller and let only one goroutine read at a time.
type device struct {
	// Held for reading around each use of fd, so that close cannot give it to another file.
	mu     sync.RWMutex
	fd     int
	format *Layout
}

func openDevice(path string) (source, error) {
	// O_NONBLOCK, so that a FIFO or a terminal at that path cannot hang us.
	const flags = syscall.O_RDONLY | syscall.O_CLOEXEC | syscall.O_NOCTTY | syscall.O_NONBLOCK
	fd, err := syscall.Open(path, flags, 0)
	if err == syscall.ENOENT || err == syscall.ENXIO || err == syscall.ENODEV {
		return nil, noDevice(path)
	} else if err != nil {
		return nil, fmt.Errorf("snowflake: cannot open the device %q: %w", path, err)
	}
	d := &device{fd: fd}
	in, ok := d.info()
	if !ok || syscall.SetNonblock(fd, false) != nil {
		d.close()
		return nil, fmt.Errorf("snowflake: %q is not the binary snowflake device", path)
	}
	d.format = moduleLayout(in.widths, in.epochMs)
	runtime.SetFinalizer(d, (*device).close)
	return d, nil
}

func (d *device) info() (in info, ok bool) {
	read := uintptr(1 << 31)
	if strings.HasPrefix(runtime.GOARCH, "mips") || strings.HasPrefix(runtime.GOARCH, "ppc") {
		read = 1 << 30
	}
	_, _, errno := syscall.Syscall(syscall.SYS_IOCTL, uintptr(d.fd),
		read|unsafe.Sizeof(in)<<16|0xD7<<8, uintptr(unsafe.Pointer(&in)))
	return in, errno == 0
}

func (d *device) refusal(err error) error {
	switch err {
	case syscall.ESTALE:
		return &UnavailableError{"cloned", "the VM was cloned or restored", 0}
	case syscall.ENODATA:
		return &UnavailableError{"unconfigured", "no worker id is set", 0}
	case syscall.ERANGE:
		return outOfRange()
	case syscall.EKEYEXPIRED:
		return &UnavailableError{"expired", "the grant has expired", 0}
	case syscall.ETIME:
		if in, _ := d.info(); in.resumeMs > in.nowMs {
			return clockBehind(in.resumeMs - in.nowMs)
		}
		return clockBehind(1)
	}
	if d.fd < 0 {
		return ErrClosed
	}
	return fmt.Errorf("snowflake: cannot read the device: %w", err)
}

func (d *device) fill(ids []ID) error {
	d.mu.RLock()
	defer d.mu.RUnlock()
	for len(ids) > 0 {
		// Reading into the integers themselves gives host byte order.
		n, err := syscall.Read(d.fd, unsafe.Slice((*byte)(unsafe.Pointer(&ids[0])), 8*len(ids)))
		if err == nil {
			ids = ids[n/8:]
		} else if err != syscall.EINTR {
			return d.refusal(err)
		}
	}
	return nil
}

func (d *device) layout() (*Layout, error) { return d.format, nil }

func (d *device) maxBatch() int { return d.format.maxBatch() }

func (d *device) close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.fd >= 0 {
		syscall.Close(d.fd)
		d.fd = -1
	}
}
