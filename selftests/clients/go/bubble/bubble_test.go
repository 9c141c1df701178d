// SPDX-License-Identifier: MIT

//go:build go1.25

// The package under testing/synctest. ../../only_go.py runs it.
package bubble

import (
	"os"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	snowflake "snowflake-device"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// take has four goroutines take more than a millisecond's ids each.
func take(ids *snowflake.Generator) []snowflake.ID {
	all := make([]snowflake.ID, 4*5000)
	var group sync.WaitGroup
	for part := range slices.Chunk(all, 5000) {
		group.Go(func() {
			part[0] = must(ids.Next())
			must(0, ids.Fill(part[1:]))
		})
	}
	group.Wait()
	return all
}

func check(t *testing.T, all []snowflake.ID, from, to time.Time) {
	t.Helper()
	low, high, _ := must(snowflake.ParseLayout("twitter")).Bounds(from, to)
	slices.Sort(all)
	if all[0] < low || all[len(all)-1] > high {
		t.Errorf("%v to %v are not from %v to %v", all[0], all[len(all)-1], from, to)
	}
	if len(slices.Compact(all)) < len(all) {
		t.Error("an id repeats")
	}
}

func TestAFakeFollowsTheBubble(t *testing.T) {
	day := time.Date(2024, 3, 1, 0, 0, 0, 0, time.UTC)
	var all []snowflake.ID
	for range 2 {
		synctest.Test(t, func(t *testing.T) {
			ids := must(snowflake.Open(snowflake.WithDevice("/nonexistent")))
			t.Cleanup(ids.Fake(nil))
			time.Sleep(time.Until(day))
			all = append(all, take(ids)...)
			time.Sleep(time.Hour)
			if got := must(ids.Next()).Time(); got != day.Add(time.Hour).UnixMilli() {
				t.Errorf("an hour later, an id is from %v", time.UnixMilli(got))
			}
		})
	}
	check(t, all, day, day)
}

// A generator is opened in one bubble, and then used in another and outside.
func TestRealSourcesKeepTheRealClock(t *testing.T) {
	for _, device := range []string{"local", os.Getenv("SERVICE"), "loan+" + os.Getenv("SERVICE")} {
		ids := must(snowflake.Open(snowflake.WithDevice(device), snowflake.WithTimeout(time.Hour)))
		start := time.Now()
		var all []snowflake.ID
		for range 2 {
			synctest.Test(t, func(t *testing.T) {
				frozen := time.Now()
				all = append(all, take(ids)...)
				if time.Since(frozen) != 0 {
					t.Errorf("%s moved the bubble's clock", device)
				}
			})
		}
		all = append(all, take(ids)...)
		check(t, all, start, time.Now())
	}
}
