// Waits for a mutex, a channel and a system call, and says for how long. The goroutine keeps the
// first thread to itself, so that thread's waits are the goroutine's.
package main

import (
	"fmt"
	"runtime"
	"sync"
	"syscall"
	"time"
)

const length = 200 * time.Millisecond

func init() { runtime.LockOSThread() }

//go:noinline
func inCall(fd int) {
	if _, err := syscall.Read(fd, make([]byte, 1)); err != nil {
		panic(err)
	}
}

func main() {
	var mutex sync.Mutex
	channel := make(chan int)
	ends := make([]int, 2)
	if err := syscall.Pipe(ends); err != nil {
		panic(err)
	}
	mutex.Lock()
	go func() {
		time.Sleep(length)
		mutex.Unlock()
		time.Sleep(length)
		channel <- 1
		time.Sleep(length)
		syscall.Write(ends[1], []byte{0})
	}()
	start := time.Now()
	mutex.Lock()
	<-channel
	parked := time.Since(start)
	inCall(ends[0])
	fmt.Println("truth parked", parked.Seconds())
	fmt.Println("truth inCall", (time.Since(start) - parked).Seconds())
}
