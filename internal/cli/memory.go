package cli

import (
	"runtime"
	"runtime/debug"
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
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		debug.SetMemoryLimit(max(usualMemoryLimit, int64(memory.HeapAlloc)*7/5))
		afterNextCollection()
	}, struct{}{})
}
