// SPDX-License-Identifier: MIT

package snowflake_test

import (
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	snowflake "snowflake-device"
)

// The example of docs/decoding.md.
const sample = snowflake.ID(1724551110972293162)

// The types that a program written for bwmarrin/snowflake relies on.
var (
	_ interface {
		Int64() int64
		String() string
		Base2() string
		Base32() string
		Base36() string
		Base58() string
		Base64() string
		Bytes() []byte
		IntBytes() [8]byte
		Time() int64
		Node() int64
		Step() int64
		json.Marshaler
		driver.Valuer
	} = sample
	_ interface {
		json.Unmarshaler
		sql.Scanner
	} = new(snowflake.ID)
	_ func(...snowflake.Option) (*snowflake.Node, error) = snowflake.Open
)

func same[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func parts(id snowflake.ID) [3]int64 { return [3]int64{id.Time(), id.Node(), id.Step()} }

func TestFields(t *testing.T) {
	defer snowflake.SetDefaultLayout(nil)
	t.Setenv("SNOWFLAKE_DEVICE", "/nonexistent")
	t.Setenv("SNOWFLAKE_LAYOUT", "")
	same(t, parts(sample), [3]int64{1700000000123, 36, 42})

	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		io.WriteString(w, `{"device": {"layout": "41,10,12@0"}, "ids": ["4194304"]}`)
	}))
	defer service.Close()
	t.Setenv("SNOWFLAKE_DEVICE", service.URL)
	g, _ := snowflake.Open(snowflake.WithTimeout(time.Minute))
	id, _ := g.Next()
	same(t, id.Time(), 1)

	snowflake.SetDefaultLayout(nil)
	t.Setenv("SNOWFLAKE_LAYOUT", "sonyflake")
	same(t, parts(3<<24|2<<16|1), [3]int64{1409529600030, 1, 2})

	seata, _ := snowflake.ParseLayout("seata")
	snowflake.SetDefaultLayout(seata)
	same(t, parts(2207391485099498761), [3]int64{1741674381629, 245, 2207391485099498761 % 4096})
}

func TestEncodings(t *testing.T) {
	same(t, sample.Base32(), "bx5ssdrzerobk")
	same(t, sample.Base36(), "d3omcj9upvze")
	same(t, sample.Base58(), "51bqimYMhE7")
	same(t, sample.Base64(), "MTcyNDU1MTExMDk3MjI5MzE2Mg==")
	same(t, sample.IntBytes(), [8]byte{0x17, 0xee, 0xd6, 0x19, 0x2e, 0x82, 0x40, 0x2a})
	for _, id := range []snowflake.ID{0, 1, 57, 58, sample, math.MaxInt64} {
		back := func(got snowflake.ID, err error) {
			t.Helper()
			same(t, got, id)
			same(t, err == nil, true)
		}
		back(snowflake.ParseInt64(id.Int64()), nil)
		back(snowflake.ParseIntBytes(id.IntBytes()), nil)
		back(snowflake.ParseString(id.String()))
		back(snowflake.ParseBytes(id.Bytes()))
		back(snowflake.ParseBase2(id.Base2()))
		back(snowflake.ParseBase32([]byte(id.Base32())))
		back(snowflake.ParseBase36(id.Base36()))
		back(snowflake.ParseBase58([]byte(id.Base58())))
		back(snowflake.ParseBase64(id.Base64()))
	}
	for _, text := range []string{"", "0", "l", "9999999999999"} {
		_, err := snowflake.ParseBase32([]byte(text))
		same(t, errors.Is(err, snowflake.ErrInvalidBase32), true)
		_, err = snowflake.ParseBase58([]byte(text))
		same(t, errors.Is(err, snowflake.ErrInvalidBase58), true)
	}
}

func TestJSON(t *testing.T) {
	text, _ := json.Marshal(map[snowflake.ID]snowflake.ID{7: sample})
	same(t, string(text), `{"7":"1724551110972293162"}`)
	for text, want := range map[string]snowflake.ID{
		`"1724551110972293162"`: sample, `1724551110972293162`: sample, `null`: 7,
	} {
		id := snowflake.ID(7)
		same(t, json.Unmarshal([]byte(text), &id) == nil, true)
		same(t, id, want)
	}
	for _, text := range []string{`""`, `"x"`, `1.7e18`, `9223372036854775808`, `true`, `[1]`} {
		id := snowflake.ID(7)
		same(t, errors.As(json.Unmarshal([]byte(text), &id), new(snowflake.JSONSyntaxError)), true)
		same(t, id, 7)
	}
}

func TestSQL(t *testing.T) {
	value, _ := sample.Value()
	same(t, value.(int64), int64(sample))
	for _, value := range []any{value, uint64(sample), sample.String(), sample.Bytes()} {
		var id snowflake.ID
		same(t, id.Scan(value) == nil, true)
		same(t, id, sample)
	}
	for _, value := range []any{nil, float64(sample), "x", uint64(1 << 63)} {
		same(t, new(snowflake.ID).Scan(value) == nil, false)
	}
}

func TestAfterAnErrorThereIsNoID(t *testing.T) {
	g, _ := snowflake.Open(snowflake.WithDevice("/nonexistent"))
	ids := [2]snowflake.ID{1, 2}
	same(t, errors.As(g.Fill(ids[:]), new(*snowflake.UnavailableError)), true)
	same(t, ids, [2]snowflake.ID{})
	g.Close()
	_, err := g.Next()
	same(t, errors.Is(err, snowflake.ErrClosed), true)
}
