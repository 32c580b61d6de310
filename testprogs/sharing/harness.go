// What harness.h is to the C programs. The linker sets variant to make a program's twin.
package main

import (
	"fmt"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"
)

const line = 64

var variant string

var control struct {
	_       [line]byte
	stopped uint32
	_       [line]byte
}

// Go aligns an allocation whose size is a power of two to that size.
type twoLines [2 * line / 8]uint64

var kept *twoLines

func newLines() *twoLines {
	kept = new(twoLines)
	return kept
}

func expect(verdict string, place *uint64) {
	fmt.Printf("expect %s %#x\n", verdict, uintptr(unsafe.Pointer(place))/line*line)
}

// Each goroutine sleeps between spells of work, and wakes on whichever thread is free.
func runGoroutines(count int, spell func(worker int)) {
	seconds := 1.0
	if len(os.Args) > 1 {
		var err error
		if seconds, err = strconv.ParseFloat(os.Args[1], 64); err != nil {
			panic(err)
		}
	}
	var group sync.WaitGroup
	for worker := 0; worker < count; worker++ {
		group.Add(1)
		go func(worker int) {
			defer group.Done()
			for atomic.LoadUint32(&control.stopped) == 0 {
				spell(worker)
				time.Sleep(time.Microsecond)
			}
		}(worker)
	}
	time.Sleep(time.Duration(seconds * float64(time.Second)))
	atomic.StoreUint32(&control.stopped, 1)
	group.Wait()
}

//go:noinline
func count(counter *uint64) {
	for i := 0; i < 500000; i++ {
		atomic.AddUint64(counter, 1)
	}
}
