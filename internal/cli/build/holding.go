package build

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/fcos-prep/fcos-prep/internal/input/load"
	"github.com/fcos-prep/fcos-prep/internal/pipeline"
)

// Past this, an output that is held back is rendered again when its turn comes.
const mostHeldBytes = 160 << 20

// holding keeps outputs from replacing files until every job has said which files it reads.
type holding struct {
	// readers has one job that reads each file or tree, by the name that the job gives it.
	readers map[string]*Job

	keeping sync.Mutex
	outputs []rendered
	size    int
}

func newHolding() *holding { return &holding{readers: map[string]*Job{}} }

func (h *holding) noteInputs(job *Job, files []string) {
	for _, file := range files {
		h.readers[file] = job
	}
}

func (h *holding) keep(output rendered) {
	h.keeping.Lock()
	defer h.keeping.Unlock()
	if h.size += len(output.bytes); h.size > mostHeldBytes {
		output.bytes = nil
	}
	h.outputs = append(h.outputs, output)
}

// release writes the outputs that are no input.
func (h *holding) release(options pipeline.Options, writers int) {
	if len(h.outputs) == 0 {
		return
	}
	byRealPath := map[string]*Job{}
	for name, job := range h.readers {
		byRealPath[load.RealPath(name)] = job
	}
	var writing sync.WaitGroup
	turns := make(chan struct{}, writers)
	options.Cache = pipeline.NewCache()
	for _, output := range h.outputs {
		if reader := readerOf(output.Output, byRealPath); reader != nil {
			output.Err = fmt.Errorf(
				"%s is an input of %s: write the outputs elsewhere, or build this one first, by itself",
				output.Output, reader.Input.File)
			continue
		}
		if output.bytes == nil {
			if output.bytes = output.render(options).Output; output.bytes == nil {
				continue
			}
		}
		turns <- struct{}{}
		writing.Go(func() {
			output.write()
			<-turns
		})
	}
	writing.Wait()
}

func readerOf(output string, byRealPath map[string]*Job) *Job {
	if _, err := os.Stat(output); err != nil {
		return nil
	}
	place := load.RealPath(output)
	for byRealPath[place] == nil && place != filepath.Dir(place) {
		place = filepath.Dir(place)
	}
	return byRealPath[place]
}

func holdsFile(directory, file string) bool {
	relative, err := filepath.Rel(load.RealPath(directory), load.RealPath(file))
	return err == nil && filepath.IsLocal(relative)
}
