// SPDX-License-Identifier: MIT

// Go's side of ../../bench.py.
package main

import (
	"fmt"
	"sync"
	"time"

	snowflake "snowflake-device"
)

// peer is an in-process generator of the usual kind, except that it never waits.
type peer struct {
	mu               sync.Mutex
	epoch            time.Time
	lastMs, sequence int64
}

func (p *peer) next() snowflake.ID {
	p.mu.Lock()
	defer p.mu.Unlock()
	if ms := time.Since(p.epoch).Milliseconds(); ms > p.lastMs {
		p.lastMs, p.sequence = ms, 0
	}
	p.sequence++
	return snowflake.ID(p.lastMs<<22 | p.sequence)
}

var sink snowflake.ID

func loopOn(options ...snowflake.Option) func(int) {
	ids, err := snowflake.Open(options...)
	if err != nil {
		panic(err)
	}
	return func(count int) {
		for ; count > 0; count-- {
			var err error
			if sink, err = ids.Next(); err != nil {
				panic(err)
			}
		}
	}
}

func timed(loop func(int), count int) time.Duration {
	start := time.Now()
	loop(count)
	return time.Since(start)
}

func main() {
	p := &peer{epoch: time.Now()}
	loops := map[string]func(int){
		"baseline": func(count int) {
			for ; count > 0; count-- {
				sink = p.next()
			}
		},
		"plain": loopOn(),
		"ahead": loopOn(snowflake.WithMaxAge(100 * time.Millisecond)),
	}
	for {
		var pace, name string
		var count int
		var total time.Duration
		if _, err := fmt.Scan(&pace, &name, &count); err != nil {
			return
		}
		if pace == "tight" {
			loops[name](count)
		}
		for ; pace == "paced" && count > 0; count-- {
			time.Sleep(time.Millisecond)
			total += timed(loops[name], 1) - timed(loops[name], 0)
		}
		fmt.Println(total.Nanoseconds())
	}
}
