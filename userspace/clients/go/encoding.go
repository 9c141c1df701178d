// SPDX-License-Identifier: MIT

package snowflake

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"math"
	"strconv"
	"strings"
)

const (
	zbase32Digits = "ybndrfg8ejkmcpqxot1uwisza345h769"
	base58Digits  = "123456789abcdefghijkmnopqrstuvwxyzABCDEFGHJKLMNPQRSTUVWXYZ"
)

// The errors for text that is empty, too large, or outside the alphabet.
var (
	ErrInvalidBase32 = errors.New("snowflake: not an id in z-base-32")
	ErrInvalidBase58 = errors.New("snowflake: not an id in base58")
)

func (id ID) format(digits string) string {
	var text [13]byte
	at, base := len(text), uint64(len(digits))
	for rest := uint64(id); rest > 0 || at == len(text); rest /= base {
		at--
		text[at] = digits[rest%base]
	}
	return string(text[at:])
}

func parseDigits(text []byte, digits string, invalid error) (id ID, err error) {
	if len(text) == 0 {
		return -1, invalid
	}
	for _, c := range text {
		digit, base := ID(strings.IndexByte(digits, c)), ID(len(digits))
		if digit < 0 || id > (math.MaxInt64-digit)/base {
			return -1, invalid
		}
		id = id*base + digit
	}
	return id, nil
}

func parseBase(text string, base int) (ID, error) {
	value, err := strconv.ParseInt(text, base, 64)
	return ID(value), err
}

// Int64 returns the id as a plain integer.
func (id ID) Int64() int64 { return int64(id) }

// ParseInt64 undoes Int64.
func ParseInt64(value int64) ID { return ID(value) }

// String returns the id in decimal.
func (id ID) String() string { return strconv.FormatInt(int64(id), 10) }

// ParseString undoes String.
func ParseString(text string) (ID, error) { return parseBase(text, 10) }

// Bytes returns the decimal digits.
func (id ID) Bytes() []byte { return []byte(id.String()) }

// ParseBytes undoes Bytes.
func ParseBytes(text []byte) (ID, error) { return ParseString(string(text)) }

// IntBytes returns the id in big-endian order, in which the bytes sort as ids do.
func (id ID) IntBytes() (bytes [8]byte) {
	binary.BigEndian.PutUint64(bytes[:], uint64(id))
	return bytes
}

// ParseIntBytes undoes IntBytes.
func ParseIntBytes(bytes [8]byte) ID { return ID(binary.BigEndian.Uint64(bytes[:])) }

// Base2 returns the id in binary.
func (id ID) Base2() string { return strconv.FormatInt(int64(id), 2) }

// ParseBase2 undoes Base2.
func ParseBase2(text string) (ID, error) { return parseBase(text, 2) }

// Base32 returns the id in the digits of z-base-32, which snowflakectl calls zbase32.
func (id ID) Base32() string { return id.format(zbase32Digits) }

// ParseBase32 undoes Base32.
func ParseBase32(text []byte) (ID, error) {
	return parseDigits(text, zbase32Digits, ErrInvalidBase32)
}

// Base36 returns the id in the digits 0-9 and a-z.
func (id ID) Base36() string { return strconv.FormatInt(int64(id), 36) }

// ParseBase36 undoes Base36.
func ParseBase36(text string) (ID, error) { return parseBase(text, 36) }

// Base58 returns the id in Flickr's 58 digits.
func (id ID) Base58() string { return id.format(base58Digits) }

// ParseBase58 undoes Base58.
func ParseBase58(text []byte) (ID, error) {
	return parseDigits(text, base58Digits, ErrInvalidBase58)
}

// Base64 returns the decimal digits in standard Base64.
func (id ID) Base64() string { return base64.StdEncoding.EncodeToString(id.Bytes()) }

// ParseBase64 undoes Base64.
func ParseBase64(text string) (ID, error) {
	digits, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return -1, err
	}
	return ParseBytes(digits)
}
