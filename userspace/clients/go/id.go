// SPDX-License-Identifier: MIT

package snowflake

import (
	"database/sql/driver"
	"fmt"
	"strconv"
	"sync/atomic"
)

// An ID has the methods of bwmarrin/snowflake's. In JSON it is a string, and in SQL a bigint.
type ID int64

// defaultLayout is twitter itself while that is only assumed, for lack of a source.
var defaultLayout atomic.Pointer[Layout]

// SetDefaultLayout sets the layout by which Time, Node and Step read every ID. Without it, their
// first call takes SNOWFLAKE_LAYOUT, and panics if that is no layout; else it asks the source that
// SNOWFLAKE_DEVICE names. If there is none, they assume Twitter's until a Generator gets ids.
func SetDefaultLayout(layout *Layout) { defaultLayout.Store(layout) }

func layoutOfIDs() *Layout {
	if layout := fakes.layout.Load(); layout != nil {
		return layout
	} else if layout := defaultLayout.Load(); layout != nil {
		return layout
	}
	g, err := Open()
	if err != nil {
		// Only a bad layout is a reason to panic.
		g, err = Open(WithMaxAge(0), WithTimeout(defaultTimeout))
	}
	if err != nil {
		panic(err)
	}
	defer g.Close()
	layout, err := g.Layout()
	if err != nil {
		layout = twitter
	}
	defaultLayout.CompareAndSwap(nil, layout)
	return layout
}

// Time returns when the id was made, in Unix milliseconds.
func (id ID) Time() int64 {
	l := layoutOfIDs()
	return l.epochMs + l.time.of(id)*l.tickMs
}

// Node returns every field but the time and the sequence as one number: by default, dc and worker.
func (id ID) Node() (node int64) {
	for _, f := range layoutOfIDs().fields {
		if f.name != "time" && !f.counts() {
			node = node<<f.bits | f.of(id)
		}
	}
	return node
}

// Step returns the sequence.
func (id ID) Step() int64 {
	for _, f := range layoutOfIDs().fields {
		if f.counts() {
			return f.of(id)
		}
	}
	return 0
}

// MarshalJSON writes a string, because JavaScript would round a number.
func (id ID) MarshalJSON() ([]byte, error) {
	return append(strconv.AppendInt(append(make([]byte, 0, 22), '"'), int64(id), 10), '"'), nil
}

// A JSONSyntaxError is JSON that is no id.
type JSONSyntaxError struct{ text string }

func (e JSONSyntaxError) Error() string {
	return fmt.Sprintf("snowflake: %.40q is not a whole number of 64 bits", e.text)
}

// UnmarshalJSON reads a string or a number. As usual, null leaves the value as it is.
func (id *ID) UnmarshalJSON(data []byte) error {
	text := string(data)
	if text == "null" {
		return nil
	}
	if last := len(text) - 1; last > 0 && text[0] == '"' && text[last] == '"' {
		text = text[1:last]
	}
	if id.set(text) != nil {
		return JSONSyntaxError{text}
	}
	return nil
}

func (id *ID) set(text string) error {
	value, err := ParseString(text)
	if err == nil {
		*id = value
	}
	return err
}

// Scan reads an integer or decimal text. For a column that may be NULL, scan into a *ID.
func (id *ID) Scan(value any) error {
	switch value := value.(type) {
	case int64:
		*id = ID(value)
		return nil
	case uint64:
		return id.set(strconv.FormatUint(value, 10))
	case string:
		return id.set(value)
	case []byte:
		return id.set(string(value))
	}
	return fmt.Errorf("snowflake: cannot scan %T into an ID", value)
}

// Value gives a database the id as an integer.
func (id ID) Value() (driver.Value, error) { return int64(id), nil }
