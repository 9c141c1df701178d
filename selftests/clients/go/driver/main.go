// SPDX-License-Identifier: MIT

// Go's side of ../../drivers.py.
package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	snowflake "snowflake-device"
)

type invalid struct{ error }

var (
	ids     *snowflake.Generator
	restore func()
	unfake  func()
)

func number(text string) int64 {
	value, _ := strconv.ParseInt(text, 10, 64)
	return value
}

func ms(text string) time.Duration { return time.Duration(number(text)) * time.Millisecond }

func words(list []snowflake.ID) string { return strings.Trim(fmt.Sprint(list), "[]") }

func open(args []string) error {
	var options []snowflake.Option
	for _, arg := range args {
		key, value, _ := strings.Cut(arg, "=")
		options = append(options, map[string]snowflake.Option{
			"device":     snowflake.WithDevice(value),
			"layout":     snowflake.WithLayout(value),
			"token_file": snowflake.WithTokenFile(value),
			"max_age_ms": snowflake.WithMaxAge(ms(value)),
			"timeout_ms": snowflake.WithTimeout(ms(value)),
		}[key])
	}
	opened, err := snowflake.Open(options...)
	if err == nil {
		ids = opened
	}
	return err
}

func repeat(count string) (text string, err error) {
	list := make([]snowflake.ID, number(count))
	for i := 0; i < len(list) && err == nil; i++ {
		list[i], err = ids.Next()
	}
	return words(list), err
}

func threads(count int64, each string) (string, error) {
	texts, errs := make([]string, count), make([]error, count)
	var group sync.WaitGroup
	for i := range texts {
		group.Add(1)
		go func(i int) {
			defer group.Done()
			texts[i], errs[i] = repeat(each)
		}(i)
	}
	group.Wait()
	for _, err := range errs {
		if err != nil {
			return "", err
		}
	}
	return strings.Join(texts, "\t"), nil
}

func decode(layout *snowflake.Layout, text string) (string, error) {
	decoded, err := layout.Decode(snowflake.ID(number(text)))
	text = fmt.Sprint(decoded.UnixMs)
	for name, value := range decoded.Fields {
		text += fmt.Sprint(" ", name, "=", value)
	}
	return text, err
}

func run(command string, args []string) (text string, err error) {
	if ids == nil && command != "open" {
		if err := open(nil); err != nil {
			return "", err
		}
	}
	switch command {
	case "open":
		err = open(args)
	case "close":
		err = ids.Close()
	case "next":
		return repeat(args[0])
	case "take":
		list := make([]snowflake.ID, number(args[0]))
		err = ids.Fill(list)
		text = words(list)
	case "threads":
		return threads(number(args[0]), args[1])
	case "refuse":
		restore = ids.Refuse(args[0], ms(args[1]))
	case "restore":
		restore()
	case "fake":
		if unfake != nil {
			unfake()
		}
		unfake = ids.Fake(func() time.Time { return time.UnixMilli(number(args[0])) })
	case "unfake":
		unfake()
	default:
		var layout *snowflake.Layout
		if layout, err = ids.Layout(); err != nil {
			return "", err
		}
		if command == "decode" {
			text, err = decode(layout, args[0])
		} else {
			list := make([]snowflake.ID, 2)
			list[0], list[1], err = layout.Bounds(time.UnixMilli(number(args[0])),
				time.UnixMilli(number(args[1])))
			text = words(list)
		}
		if err != nil {
			err = invalid{err}
		}
	}
	return text, err
}

func main() {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		args := strings.Split(lines.Text(), "\t")
		text, err := run(args[0], args[1:])
		var refusal *snowflake.UnavailableError
		switch {
		case err == nil:
			text = "ok\t" + text
		case errors.As(err, &refusal):
			text = fmt.Sprint("unavailable\t", refusal.State, "\t",
				refusal.RetryAfter.Milliseconds(), "\t", err)
		case errors.As(err, new(invalid)):
			text = fmt.Sprint("invalid\t", err)
		default:
			text = fmt.Sprint("config\t", err)
		}
		fmt.Println(strings.ReplaceAll(text, "\n", " "))
	}
}
