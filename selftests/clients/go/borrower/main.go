// SPDX-License-Identifier: MIT

// Go's borrower in the soak test. ../../../stores/soak.h says what it does.
package main

// #include <sys/time.h>
// #include <time.h>
import "C"

import (
	"encoding/binary"
	"errors"
	"log"
	"math/rand"
	"os"
	"strconv"
	"time"
	_ "unsafe" // for go:linkname

	snowflake "snowflake-device"
)

// Go reads the clock past libc, and so past LD_PRELOAD, unless these lead there.
var (
	//go:linkname clockGettime runtime.vdsoClockgettimeSym
	clockGettime uintptr
	//go:linkname gettimeofday runtime.vdsoGettimeofdaySym
	gettimeofday uintptr
)

func report(ids []snowflake.ID, source int) {
	var runs []byte
	for start, end := 0, 1; start < len(ids); start, end = end, end+1 {
		for end < len(ids) && ids[end] == ids[end-1]+1 {
			end++
		}
		runs = binary.LittleEndian.AppendUint64(runs, uint64(ids[start]))
		runs = binary.LittleEndian.AppendUint64(runs, uint64(source<<32|(end-start)))
		if len(runs) == 4096 || end == len(ids) {
			if _, err := os.Stdout.Write(runs); err != nil {
				log.Fatal(err)
			}
			runs = runs[:0]
		}
	}
}

func main() {
	clockGettime, gettimeofday = uintptr(C.clock_gettime), uintptr(C.gettimeofday)
	source, _ := strconv.Atoi(os.Args[1])
	most, _ := strconv.Atoi(os.Args[2])
	pause, _ := strconv.Atoi(os.Args[3])
	generator, err := snowflake.Open()
	if err != nil {
		log.Fatal(err)
	}
	for room := make([]snowflake.ID, most); ; time.Sleep(time.Duration(pause) * time.Millisecond) {
		ids := room[:1]
		if rand.Intn(2) == 0 {
			ids[0], err = generator.Next()
		} else {
			ids = room[:1+rand.Intn(most)]
			err = generator.Fill(ids)
		}
		var refusal *snowflake.UnavailableError
		switch {
		case err == nil:
			report(ids, source)
		case errors.As(err, &refusal):
			time.Sleep(50 * time.Millisecond)
		default:
			log.Fatal(err)
		}
	}
}
