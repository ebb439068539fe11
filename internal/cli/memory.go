package cli

import (
	"runtime"
	"runtime/debug"
	"sync/atomic"
)

// collectsRarely is set by a command of which little outlives each step, so that its heap stays small.
var collectsRarely atomic.Bool

// putOffCollection lets most runs end before the first collection. One that gets there is collected as
// usual from then on, and takes little more than it holds on to once that is much.
func putOffCollection() {
	debug.SetGCPercent(800)
	runtime.AddCleanup(new([64]byte), func(struct{}) {
		debug.SetMemoryLimit(400 << 20)
		if !collectsRarely.Load() {
			debug.SetGCPercent(100)
		}
	}, struct{}{})
}
