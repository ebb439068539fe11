package cli

import (
	"math"
	"runtime"
	"runtime/debug"
	"sync/atomic"
)

const (
	usualMemoryLimit = 400 << 20
	rarePercent      = 800
)

// collectsRarely is set by a command of which little outlives each step, so that its heap stays small.
var collectsRarely atomic.Bool

// putOffCollection lets most runs end before the first collection. One that gets there is collected as
// usual from then on, and takes little more than it holds on to once that is much.
func putOffCollection() {
	debug.SetGCPercent(rarePercent)
	afterNextCollection()
}

func afterNextCollection() {
	runtime.AddCleanup(new([64]byte), func(struct{}) {
		percent := rarePercent
		if !collectsRarely.Load() {
			percent = 100
		}
		debug.SetGCPercent(percent)
		// Under a limit below what is in use, the collector would never stop.
		debug.SetMemoryLimit(max(usualMemoryLimit, liveBytes(percent)*7/5))
		afterNextCollection()
	}, struct{}{})
}

// liveBytes goes by the collector's goal without a limit. runtime/metrics would tell it too, but slows each start.
func liveBytes(percent int) int64 {
	debug.SetMemoryLimit(math.MaxInt64)
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	return int64(memory.NextGC) * 100 / int64(100+percent)
}
