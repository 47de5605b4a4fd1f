// Spends its time in plain Go code, on the system stack and in the vDSO, in quick turns. Each kind
// of work lies at a depth of its own, so that a stale or skipped caller shows.
package main

import (
	"runtime"
	"time"
)

var sink uint64

//go:noinline
func spin() {
	for i := uint64(0); i < 20000; i++ {
		sink += i * i
	}
}

//go:noinline
func trace() {
	var frames [32]uintptr
	for i := 0; i < 50; i++ {
		sink += uint64(runtime.Callers(0, frames[:]))
	}
}

//go:noinline
func clock() {
	for i := 0; i < 500; i++ {
		sink += uint64(time.Now().Nanosecond())
	}
}

//go:noinline
func descend(depth int, work func()) {
	if depth > 0 {
		descend(depth-1, work)
	} else {
		work()
	}
}

var works = []func(){spin, trace, clock}

func main() {
	for round := 0; round < 2000; round++ {
		for depth, work := range works {
			descend(depth, work)
		}
	}
}
