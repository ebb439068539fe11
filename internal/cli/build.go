package cli

import (
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/fcos-prep/fcos-prep/internal/cli/build"
	"github.com/fcos-prep/fcos-prep/internal/cli/report"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

func buildCommand(in *invocation) error {
	if in.outDir == "" || len(in.args) == 0 || slices.Contains(in.args, "-") {
		return usagef("build needs --out DIR and at least one FILE, whose name it gives the output")
	}
	jobs, err := build.Jobs(in.args, in.outDir)
	if err == nil && !in.check {
		err = os.MkdirAll(in.outDir, 0o755)
	}
	if err != nil {
		return err
	}
	// Little outlives a job, so by default most of the time would go into collecting a tiny heap.
	debug.SetGCPercent(800)
	debug.SetMemoryLimit(1 << 30)
	progress, clearProgress := progressLine(len(jobs))
	build.Run(jobs, in.Options, in.check, progress)
	clearProgress()
	return in.concludeBuild(jobs)
}

func (in *invocation) concludeBuild(jobs []*build.Job) error {
	counts := map[build.State]int{}
	var stale strings.Builder
	for _, job := range jobs {
		counts[job.State]++
		if job.Err != nil {
			say("fcos-prep: %s\n", report.Printable(job.Err.Error()))
		}
		if job.State == build.Stale && in.report == "github" {
			stale.WriteString(report.Annotation(diag.Error, diag.Position{File: job.Input}, "stale",
				job.Output+" is stale: run fcos-prep build"))
		} else if job.State == build.Stale {
			stale.WriteString("stale: " + report.Printable(job.Output) + "\n")
		}
	}
	var parts []string
	for _, state := range []build.State{build.Written, build.Unchanged, build.Stale, build.Failed} {
		if counts[state] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[state], state))
		}
	}
	summary := report.Plural(len(jobs), "spec") + ": " + strings.Join(parts, ", ")

	if err := in.conclude(build.Findings(jobs), counts[build.Failed] > 0); err != nil {
		if in.report != "json" {
			say("%s%s\n", stale.String(), summary)
		}
		return err
	}
	if err := output(stale.String() + summary + "\n"); err != nil || counts[build.Stale] == 0 {
		return err
	}
	return difference
}

// progressLine counts finished jobs on a terminal, once a run turns out to be long.
func progressLine(total int) (update func(done int), erase func()) {
	if !isTerminal(os.Stderr) {
		return func(int) {}, func() {}
	}
	next, width := time.Now().Add(500*time.Millisecond), 0
	update = func(done int) {
		if now := time.Now(); now.After(next) {
			line := fmt.Sprintf("rendered %d of %d", done, total)
			next, width = now.Add(100*time.Millisecond), len(line)
			say("\r%s", line)
		}
	}
	return update, func() {
		if width > 0 {
			say("\r%*s\r", width, "")
		}
	}
}
