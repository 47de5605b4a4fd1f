// Adds a spinner in C to runtime_calls.go.
package main

// __attribute__((noinline)) void c_spin(void) { for (volatile int i = 0; i < 30000; i++) {} }
import "C"

//go:noinline
func foreign() { C.c_spin() }

func init() { works = append(works, foreign) }
