// SPDX-License-Identifier: MIT

// Go's side of ../../bench/programs.py.
package main

import (
	"fmt"
	"sync"
	"time"

	"github.com/google/uuid"
	snowflake "snowflake-device"
)

// peer stands in for the usual packages, of which Debian has none. It never waits.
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

var (
	sink     snowflake.ID
	uuidSink uuid.UUID
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func timed(loop func(int), count int) time.Duration {
	start := time.Now()
	loop(count)
	return time.Since(start)
}

func sample(loop func(int), count int, pause time.Duration) time.Duration {
	if pause > 0 {
		time.Sleep(pause)
		timed(loop, 0)
	}
	return timed(loop, count) - timed(loop, 0)
}

func main() {
	p := &peer{epoch: time.Now()}
	ids, err := snowflake.Open()
	check(err)
	loops := map[string]func(int){
		"peer": func(count int) {
			for ; count > 0; count-- {
				sink = p.next()
			}
		},
		"uuid7": func(count int) {
			for ; count > 0; count-- {
				uuidSink = uuid.Must(uuid.NewV7())
			}
		},
		"ours": func(count int) {
			for ; count > 0; count-- {
				id, err := ids.Next()
				check(err)
				sink = id
			}
		},
	}
	for {
		var kind string
		var samples, count, pauseMs int
		if _, err := fmt.Scan(&kind, &samples, &count, &pauseMs); err != nil {
			return
		}
		times := make([]any, samples)
		for i := range times {
			times[i] = int64(sample(loops[kind], count, time.Duration(pauseMs)*time.Millisecond))
		}
		fmt.Println(times...)
	}
}
