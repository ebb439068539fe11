// Package build renders many specs in one process.
package build

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"github.com/fcos-prep/fcos-prep/internal/cli/atomicfile"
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

// Job is one spec and its output file.
type Job struct {
	Input, Output string
	State         State
	Findings      []diag.Finding
	// Err is a failure that is not the spec's fault.
	Err error
}

// Jobs names the output of each input. It refuses two inputs with one output.
func Jobs(inputs []string, directory string) ([]*Job, error) {
	var jobs []*Job
	byOutput := map[string]*Job{}
	for _, input := range inputs {
		base := filepath.Base(input)
		job := &Job{
			Input:  filepath.Clean(input),
			Output: filepath.Join(directory, strings.TrimSuffix(base, filepath.Ext(base))+".ign"),
		}
		// Outputs get committed, and then checked out where case does not count.
		switch other := byOutput[strings.ToLower(job.Output)]; {
		case other == nil:
			byOutput[strings.ToLower(job.Output)], jobs = job, append(jobs, job)
		case other.Input != job.Input:
			return nil, fmt.Errorf("%s and %s would both be written to %s: rename one",
				other.Input, job.Input, job.Output)
		}
	}
	return jobs, nil
}

// Run does the jobs in parallel, and calls progress, one call at a time, after each.
func Run(jobs []*Job, options pipeline.Options, onlyCheck bool, progress func(done int)) {
	queue := make(chan *Job)
	var workers sync.WaitGroup
	var counting sync.Mutex
	done := 0
	// More workers than cores, because some are always waiting for the disk.
	for range min(4*runtime.GOMAXPROCS(0), len(jobs)) {
		workers.Go(func() {
			for job := range queue {
				job.run(options, onlyCheck)
				counting.Lock()
				done++
				progress(done)
				counting.Unlock()
			}
		})
	}
	for _, job := range jobs {
		queue <- job
	}
	close(queue)
	workers.Wait()
}

func (j *Job) run(options pipeline.Options, onlyCheck bool) {
	j.State = Failed
	result, err := pipeline.Run([]load.Source{{Name: j.Input}}, options)
	if err != nil {
		j.Err = fmt.Errorf("%s: %w", j.Input, err)
		return
	}
	if j.Findings = result.Findings; result.Failed {
		return
	}
	switch {
	case holds(j.Output, result.Output):
		j.State = Unchanged
	case onlyCheck:
		j.State = Stale
	default:
		if j.Err = Save(j.Output, result.Output, result.Files); j.Err == nil {
			j.State = Written
		}
	}
}

func holds(name string, want []byte) bool {
	if info, err := os.Stat(name); err != nil || info.Size() != int64(len(want)) {
		return false
	}
	have, err := os.ReadFile(name)
	return err == nil && bytes.Equal(have, want)
}

// Save writes an output, unless the file is one of the inputs.
func Save(name string, data []byte, inputs []string) error {
	if output, err := os.Stat(name); err == nil && output.Mode().IsRegular() {
		for _, input := range inputs {
			if info, err := os.Stat(input); err == nil && os.SameFile(info, output) {
				return fmt.Errorf("%s is an input: choose another name for the output", name)
			}
		}
	}
	if err := atomicfile.Write(name, data); err != nil {
		// The error's own path may be that of the temporary file.
		if pathErr := new(fs.PathError); errors.As(err, &pathErr) {
			err = pathErr.Err
		}
		return fmt.Errorf("cannot write %s: %w", name, err)
	}
	return nil
}

// Findings returns those of all jobs. One in a file that several include is there once.
func Findings(jobs []*Job) []diag.Finding {
	var all []diag.Finding
	seen := map[string]bool{}
	for _, job := range jobs {
		for _, found := range job.Findings {
			identity := found
			identity.File = load.RealPath(found.File)
			if key := identity.String(); !seen[key] {
				seen[key], all = true, append(all, found)
			}
		}
	}
	return all
}
