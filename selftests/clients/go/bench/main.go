// SPDX-License-Identifier: MIT

// Go's side of ../../bench/programs.py.
package main

import (
	"fmt"
	"time"

	"bench/peer"
	"github.com/google/uuid"
	snowflake "snowflake-device"
)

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
	p := peer.New()
	ids, err := snowflake.Open()
	check(err)
	loops := map[string]func(int){
		"peer": func(count int) {
			for ; count > 0; count-- {
				sink = snowflake.ID(p.Next())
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
