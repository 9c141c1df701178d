// SPDX-License-Identifier: MIT

package snowflake

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"reflect"
	"time"
)

type field struct {
	name        string
	bits, shift int
}

func (f field) of(id ID) int64 { return int64(uint64(id) >> f.shift & (1<<f.bits - 1)) }

func (f field) counts() bool { return f.name == "sequence" || f.name == "seq" || f.name == "tail" }

// A Layout says what the bits of an id mean. An id does not reveal its own.
type Layout struct {
	name            string
	epochMs, tickMs int64
	fields          []field
	time            field
	bits            int
}

// Decoded is an id taken apart.
type Decoded struct {
	UnixMs int64
	// Fields has all but the time, by name: dc, worker, sequence and node in the default layout.
	Fields map[string]int64
}

var twitter = moduleLayout([4]uint8{41, 5, 5, 12}, 1288834974657)

func newLayout(name string, fields []field, epochMs, tickMs int64) *Layout {
	l := &Layout{name: name, epochMs: epochMs, tickMs: tickMs, fields: fields}
	for i := len(fields) - 1; i >= 0; i-- {
		fields[i].shift = l.bits
		l.bits += fields[i].bits
		if fields[i].name == "time" {
			l.time = fields[i]
		}
	}
	return l
}

func moduleLayout(widths [4]uint8, epochMs int64) *Layout {
	var fields []field
	for i, name := range usualNames[4] {
		fields = append(fields, field{name: name, bits: int(widths[i])})
	}
	name := fmt.Sprintf("%d,%d,%d,%d@%d", widths[0], widths[1], widths[2], widths[3], epochMs)
	return newLayout(name, fields, epochMs, 1)
}

// String returns the layout's name, or its widths and epoch.
func (l *Layout) String() string { return l.name }

func (l *Layout) last() field { return l.fields[len(l.fields)-1] }

// maxBatch is half of a millisecond's ids: a larger read would often have to sleep.
func (l *Layout) maxBatch() int {
	if l.last().bits > 13 {
		return 4096
	}
	return 1 << l.last().bits >> 1
}

func (l *Layout) suitsLocal() bool {
	return l.fields[0] == l.time && l.tickMs == 1 && l.bits < 64 && l.last().counts() &&
		l.time.shift > l.last().bits
}

func (l *Layout) shape() []int64 {
	shape := []int64{l.epochMs, l.tickMs, int64(l.time.shift)}
	for _, f := range l.fields {
		if f.bits > 0 {
			shape = append(shape, int64(f.bits))
		}
	}
	return shape
}

func (l *Layout) require(actual *Layout) error {
	if !reflect.DeepEqual(l.shape(), actual.shape()) {
		return fmt.Errorf("snowflake: the source has the layout %s, not %s", actual, l)
	}
	return nil
}

// Decode returns the time and fields of an id. In a layout of 64 bits, it may be negative.
func (l *Layout) Decode(id ID) (Decoded, error) {
	over, ms := bits.Mul64(uint64(l.time.of(id)), uint64(l.tickMs))
	if uint64(id)>>l.bits != 0 || over != 0 || ms > uint64(math.MaxInt64-l.epochMs) {
		return Decoded{}, fmt.Errorf("snowflake: %d does not fit the layout %s", id, l)
	}
	fields := map[string]int64{}
	if f := l.fields; len(f) == 4 && f[1].name == "dc" && f[2].name == "worker" {
		fields["node"] = f[1].of(id)<<f[2].bits | f[2].of(id)
	}
	for _, f := range l.fields {
		if f != l.time {
			fields[f.name] = f.of(id)
		}
	}
	return Decoded{l.epochMs + int64(ms), fields}, nil
}

// Bounds returns the lowest id of from and the highest of to, for SQL's BETWEEN. The range is cut
// to the ids that the layout has and that are not negative.
func (l *Layout) Bounds(from, to time.Time) (low, high ID, err error) {
	if l.fields[0] != l.time {
		return 0, 0, fmt.Errorf("snowflake: ids of the layout %s do not sort by time", l)
	}
	if to.UnixMilli() < from.UnixMilli() {
		return 0, 0, errors.New("snowflake: the range ends before it starts")
	}
	first, last := (from.UnixMilli()-l.epochMs)/l.tickMs, (to.UnixMilli()-l.epochMs)/l.tickMs
	if first < 0 {
		first = 0
	}
	if top := l.time.of(math.MaxInt64); last > top {
		last = top
	}
	if to.UnixMilli() < l.epochMs || last < first {
		return 0, 0, fmt.Errorf("snowflake: no id of the layout %s is from that time", l)
	}
	return ID(first << l.time.shift), ID(last<<l.time.shift | (1<<l.time.shift - 1)), nil
}
