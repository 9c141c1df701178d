// SPDX-License-Identifier: MIT

package snowflake

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const pasted = " \t\r\n\v\f\u00a0\u2009\u200b\u200e\u200f\u202a\u202c\u202f\u2060\u3000\ufeff" +
	"\"'`\u2018\u2019\u201c\u201d,;"

var builtIn = [][2]string{
	{"twitter", "41,5,5,12@1288834974657"},
	{"discord", "time:42,worker:5,process:5,sequence:12@1420070400000"},
	{"instagram", "time:41,shard:13,sequence:10@1314220021721"},
	{"mastodon", "time:48,tail:16@0"},
	{"sonyflake", "time:39x10ms,sequence:8,machine:16@1409529600000"},
	{"sonyflake2", "time:39x10ms,sequence:8,machine:16@1735689600000"},
	{"tsid", "42,10,12@1577836800000"},
	{"seata", "worker:10,time:41,sequence:12@1588435200000"},
}

var usualNames = map[int][]string{
	2: {"time", "sequence"},
	3: {"time", "node", "sequence"},
	4: {"time", "dc", "worker", "sequence"},
}

// Compiled on use, which most programs do once or never.
const (
	takenPattern   = `id|unix_ms|age_ms|layout|sign|unused|count|error|kind`
	signPattern    = `(?:0*1|(?:sign|unused) *: *(\d{1,9})) *[,/](.*)`
	fieldPattern   = ` *(?:([a-z][a-z0-9_]{0,14}) *: *)?(\d{1,9})(?:x(\d{1,9})(m?s))? *`
	numberPattern  = `0+|\d{12,13}`
	dateAsNumber   = `(19[7-9]\d|2[01]\d\d)(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])\d{4}`
	secondsPattern = `@(\d{1,10})(?:[.,](\d+))?`
	datePattern    = `(\d{4}-\d\d-\d\d)(?:[t ]([01]\d|2[0-3]):([0-5]\d)` +
		`(?::([0-5]\d|60)(?:[.,](\d+))?)? ?(?:z|utc|gmt|([+-])([01]\d|2[0-3])(?::?([0-5]\d))?))?`
)

func match(pattern, text string) []string {
	return regexp.MustCompile("^(?:" + pattern + ")$").FindStringSubmatch(text)
}

// number reads digits that a pattern has checked. None are 0.
func number(digits string) int64 {
	value, _ := strconv.ParseInt(digits, 10, 64)
	return value
}

func parseEpoch(text string) (int64, error) {
	ms := int64(-1)
	if match(numberPattern, text) != nil && match(dateAsNumber, text) == nil {
		ms = number(text)
	} else if m := match(secondsPattern, text); m != nil {
		ms = number(m[1] + (m[2] + "000")[:3])
	} else if m := match(datePattern, text); m != nil {
		if day, err := time.Parse("2006-01-02", m[1]); err == nil {
			zone := number(m[6]+m[7])*60 + number(m[6]+m[8])
			ms = day.UnixMilli() + (number(m[2])*60+number(m[3])-zone)*60_000 +
				number(m[4]+(m[5] + "000")[:3])
		}
	}
	if ms < 0 {
		return 0, errors.New("the epoch must be Unix milliseconds, 2020-01-01 or 2020-01-01T09:30:00Z")
	}
	return ms, nil
}

func nameFields(fields []field) error {
	bare := true
	for _, f := range fields[1:] {
		bare = bare && f.name == ""
	}
	if fields[0].name == "" {
		if len(fields) > 1 && fields[1].name == "" && fields[0].bits < 28 && fields[1].bits >= 28 {
			return errors.New("the time seems not to be first; name the fields")
		}
		fields[0].name = "time"
	}
	if bare && fields[0].name == "time" {
		for i, name := range usualNames[len(fields)] {
			fields[i].name = name
		}
	}
	seen := map[string]bool{}
	for _, f := range fields {
		if f.name != "" && seen[f.name] || match(takenPattern, f.name) != nil {
			return errors.New("a field's name is taken")
		}
		seen[f.name] = true
	}
	if len(fields) < 2 || len(fields) > 8 || seen[""] || !seen["time"] {
		return errors.New("give 2 to 4 widths, or name up to 8, as in time:41,shard:13,sequence:10")
	}
	return nil
}

func parseLayout(name string) (*Layout, error) {
	spec, choices := name, ""
	for _, known := range builtIn {
		if choices += known[0] + ", "; name == known[0] {
			spec = known[1]
		}
	}
	spec, epoch, hasEpoch := strings.Cut(spec, "@")
	unused := int64(0)
	if m := match(signPattern, spec); m != nil {
		if spec, unused = m[2], 1; m[1] != "" {
			unused = number(m[1])
		}
	}
	var fields []field
	var found [][]string
	for _, part := range strings.Split(strings.ReplaceAll(spec, "/", ","), ",") {
		m := match(fieldPattern, part)
		if m == nil || !hasEpoch {
			return nil, errors.New("choose " + choices +
				"or give widths and an epoch, as in 41,5,5,12@2020-01-01")
		}
		if m[1] == "timestamp" || m[1] == "" && m[3] != "" {
			m[1] = "time"
		}
		fields, found = append(fields, field{name: m[1], bits: int(number(m[2]))}), append(found, m)
	}
	if err := nameFields(fields); err != nil {
		return nil, err
	}
	tickMs, total := int64(1), unused
	for i, m := range found {
		if total += number(m[2]); total > 64 || fields[i].name == "time" && fields[i].bits == 0 {
			return nil, errors.New("the widths must add up to at most 64 bits, with some for the time")
		}
		if m[3] == "" {
			continue
		}
		tickMs = number(m[3]) * map[string]int64{"ms": 1, "s": 1000}[m[4]]
		if fields[i].name != "time" || tickMs < 1 || tickMs > 86_400_000 {
			return nil, errors.New("only the time has a tick, of 1 ms to a day, as in 39x10ms")
		}
	}
	epochMs, err := parseEpoch(strings.Trim(epoch, pasted))
	return newLayout(name, fields, epochMs, tickMs), err
}

// ParseLayout takes what SNOWFLAKE_LAYOUT takes: a name such as "discord", or widths and an epoch
// such as "41,10,12@2020-01-01". docs/decoding.md has the grammar.
func ParseLayout(text string) (*Layout, error) {
	layout, err := parseLayout(strings.ToLower(strings.Trim(text, pasted)))
	if err != nil {
		return nil, fmt.Errorf("snowflake: layout %q: %w", text, err)
	}
	return layout, nil
}
