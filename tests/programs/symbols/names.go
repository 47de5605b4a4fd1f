// A method, an inlined function, and a function whose name looks like that of a cold part.
package main

import "os"

type counter struct{ value uint32 }

func mix(value uint32) uint32 {
	return value*2654435761 ^ value>>7
}

//go:noinline
func (c *counter) cold(rounds uint32) {
	for i := uint32(0); i < rounds; i++ {
		c.value = mix(c.value + i)
	}
}

func main() {
	var c counter
	c.cold(100000000)
	if c.value == 1 {
		os.Exit(1)
	}
}
