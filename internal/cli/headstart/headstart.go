// Package headstart makes the libraries' start cheaper. It imports none of them, so it is initialised first.
package headstart

import "runtime"

//nolint:gochecknoinits // main would be too late
func init() {
	runtime.MemProfileRate = 0 // Butane links the profiler, which nothing here reads
	growStack(false)
}

// growStack makes room while the stack is shallow, as moving it under deep calls is slow. The frame
// is reserved whether it is used or not, and unused it costs no page.
//
//go:noinline
func growStack(use bool) {
	if use {
		runtime.KeepAlive(new([60 << 10]byte))
	}
}
