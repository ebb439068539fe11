// Package build renders many specs in one process.
package build

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/fcos-prep/fcos-prep/internal/cli/atomicfile"
	"github.com/fcos-prep/fcos-prep/internal/config/secret"
	"github.com/fcos-prep/fcos-prep/internal/input/inventory"
	"github.com/fcos-prep/fcos-prep/internal/input/load"
	"github.com/fcos-prep/fcos-prep/internal/pipeline"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

// State is what became of one spec's output.
type State string

// The states.
const (
	Written   State = "written"
	Unchanged State = "unchanged"
	// Stale outputs differ or are missing, and were only checked.
	Stale  State = "stale"
	Failed State = "failed"
)

// Suffix ends the name of each output.
const Suffix = ".ign"

// Job is one spec, or one node of an inventory, and its output file.
type Job struct {
	// Input is the spec, or the node's place in its inventory.
	Input  diag.Position
	Node   *inventory.Node
	Output string
	State  State
	// MadePrivate says that others could read the output before it got its first secret.
	MadePrivate bool
	// Err is a failure that is not the spec's fault.
	Err error
}

// NodeJobs names the output of each node.
func NodeJobs(nodes []*inventory.Node, directory string) []*Job {
	jobs := make([]*Job, len(nodes))
	for i, node := range nodes {
		// A name that is no host name fails before anything is written.
		jobs[i] = &Job{Input: node.Pos(), Node: node, Output: OutputFile(directory, node.Name)}
	}
	return jobs
}

// Outputs returns the names of those in a folder, without their suffix, sorted.
func Outputs(directory string) ([]string, error) {
	entries, err := os.ReadDir(directory)
	if err != nil {
		return nil, fmt.Errorf("cannot read the folder %s: %w", directory, errors.Unwrap(err))
	}
	var names []string
	for _, entry := range entries {
		if name, isOutput := strings.CutSuffix(entry.Name(), Suffix); isOutput && !entry.IsDir() {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, nil
}

// Orphans returns the outputs in a folder that belong to none of the nodes.
func Orphans(nodes []*inventory.Node, directory string) (files []string) {
	has := map[string]bool{}
	for _, node := range nodes {
		has[node.Name] = true
	}
	names, _ := Outputs(directory) // without the folder, every output is stale instead
	for _, name := range names {
		if !has[name] {
			files = append(files, OutputFile(directory, name))
		}
	}
	return files
}

// Jobs names the output of each input. It refuses two inputs with one output.
func Jobs(inputs []string, directory string) ([]*Job, error) {
	var jobs []*Job
	byOutput := map[string]*Job{}
	for _, input := range inputs {
		base := filepath.Base(input)
		job := &Job{
			Input:  diag.Position{File: tidy(input)},
			Output: OutputFile(directory, strings.TrimSuffix(base, filepath.Ext(base))),
		}
		// Outputs get committed, and then checked out where case does not count.
		switch other := byOutput[strings.ToLower(job.Output)]; {
		case other == nil:
			byOutput[strings.ToLower(job.Output)], jobs = job, append(jobs, job)
		case other.Input != job.Input && !isSameFile(other.Input.File, job.Input.File):
			return nil, fmt.Errorf("%s and %s would both be written to %s: rename one",
				other.Input, job.Input, job.Output)
		}
	}
	return jobs, nil
}

func isSameFile(one, other string) bool {
	first, firstErr := os.Stat(one)
	second, secondErr := os.Stat(other)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

// Run does the jobs in parallel, and calls progress, one call at a time, after each. It returns their findings.
func Run(jobs []*Job, options pipeline.Options, onlyCheck bool, progress func(done int)) []diag.Finding {
	// Rendering gets one worker for each core, as each has a cache to fill. The disk is waited for by more.
	writers := 8 * runtime.GOMAXPROCS(0)
	writer := atomicfile.NewWriter()
	defer writer.Close()
	outputs := make(chan rendered, writers)
	var rendering, writing sync.WaitGroup
	var next atomic.Int64
	var telling sync.Mutex
	found, done, held := newCollection(), 0, newHolding()
	for range min(runtime.GOMAXPROCS(0), len(jobs)) {
		rendering.Go(func() {
			own := options
			own.Cache = pipeline.NewCache()
			var detector secret.Detector
			for i := int(next.Add(1)) - 1; i < len(jobs); i = int(next.Add(1)) - 1 {
				result := jobs[i].render(own)
				telling.Lock()
				found.add(i, jobs[i], result.Findings)
				held.noteInputs(jobs[i], result.Files)
				done++
				progress(done)
				telling.Unlock()
				if !result.Failed {
					holdsSecret := !onlyCheck && result.HoldsSecret(&detector)
					outputs <- rendered{jobs[i], Contents{result.Output, holdsSecret}}
				}
			}
		})
	}
	for range min(writers, len(jobs)) {
		writing.Go(func() {
			for r := range outputs {
				// With local files, even an output that does not exist yet may be one that another job reads.
				if r.isSettled(onlyCheck) {
					continue
				} else if _, err := os.Lstat(r.Output); err == nil || options.FilesDir != "" {
					held.keep(r)
				} else {
					r.write(writer)
				}
			}
		})
	}
	rendering.Wait()
	close(outputs)
	writing.Wait()
	held.release(options, writer, writers)
	return found.findings(jobs)
}

func (j *Job) render(options pipeline.Options) *pipeline.Result {
	j.State = Failed
	var sources []load.Source
	if options.Node = j.Node; j.Node == nil {
		sources = []load.Source{{Name: j.Input.File}}
	}
	result, err := pipeline.Run(sources, options)
	if err != nil {
		j.Err = fmt.Errorf("%s: %w", j.Input, err)
		return &pipeline.Result{Failed: true}
	}
	return result
}

// rendered is a job with its output's bytes.
type rendered struct {
	*Job
	Contents
}

// isSettled reports whether the output is to stay as it is.
func (r rendered) isSettled(onlyCheck bool) bool {
	if holds(r.Output, r.Bytes) {
		r.State = Unchanged
	} else if onlyCheck {
		r.State = Stale
	}
	return r.State != Failed
}

func (r rendered) write(writer *atomicfile.Writer) {
	if r.MadePrivate, r.Err = save(writer, r.Output, r.Contents); r.Err == nil {
		r.State = Written
	}
}

func holds(name string, want []byte) bool {
	if info, err := os.Stat(name); err != nil || info.Size() != int64(len(want)) {
		return false
	}
	have, err := os.ReadFile(name)
	return err == nil && bytes.Equal(have, want)
}
