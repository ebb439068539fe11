package cli

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
)

const usualMemoryLimit = 400 << 20

// collectsRarely is set by a command of which little outlives each step, so that its heap stays small.
var collectsRarely atomic.Bool

// putOffCollection lets most runs end before the first collection. One that gets there is collected as
// usual from then on, and takes little more than it holds on to once that is much.
func putOffCollection() {
	debug.SetGCPercent(800)
	afterNextCollection()
}

func afterNextCollection() {
	runtime.AddCleanup(new([64]byte), func(struct{}) {
		if !collectsRarely.Load() {
			debug.SetGCPercent(100)
		}
		// Under a limit below what is in use, the collector would never stop.
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(live)
		debug.SetMemoryLimit(max(usualMemoryLimit, int64(live[0].Value.Uint64())*7/5))
		afterNextCollection()
	}, struct{}{})
}

// growStack makes room while the stack is shallow. Moving it under Butane's deep calls costs a small run 3%.
//
//go:noinline
func growStack() {
	var frame [40 << 10]byte
	runtime.KeepAlive(&frame)
}
