// Package journal saves what a run of apply replaces, so that the run can be undone.
//
// Each path is saved, and is on the disk, before it is changed. So a journal is complete at whichever point its run is
// killed. The next run goes on in the same journal, and an undo then goes back to before both.
//
// A journal is a directory, with header.json and, in saved/, a description and a copy of each path. Users' nodes store
// it, under the format version of the record.
package journal

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"

	"github.com/fcos-prep/fcos-prep/internal/host"
	"github.com/fcos-prep/fcos-prep/internal/host/change"
	"github.com/fcos-prep/fcos-prep/internal/host/record"
)

const (
	// openDirectory has the journal of a run that is under way, was cut short, or awaits confirmation.
	openDirectory = host.DataDirectory + "/run"
	// lastDirectory has the journal of the last run that ended and had changed something.
	lastDirectory = host.DataDirectory + "/last"
)

// Journal has all that it takes to undo one run.
type Journal struct {
	Header
	node      host.Node
	directory string
	saved     map[string]*savedPath
}

// Header is the part of a journal that is not about one path. WriteHeader stores it.
type Header struct {
	Format int    `json:"format"`
	Run    string `json:"run"`
	// Rollout is when the command was given. The nodes that one command has changed share it.
	Rollout string `json:"rollout"`
	// IsUnconfirmed says that the node undoes the run by itself, unless someone confirms it.
	IsUnconfirmed bool `json:"unconfirmed,omitzero"`
	// Intended is the record that the run is working towards.
	Intended *record.Record `json:"intended,omitzero"`
	Jobs     []change.Job   `json:"jobs,omitzero"`
	// MayHaveBeenRead says that running programs may have taken up the new files.
	MayHaveBeenRead bool     `json:"activated,omitzero"`
	Accounts        accounts `json:"accounts"`
}

// Open returns the journal of a run that has not ended, or nil.
func Open(node host.Node) (*Journal, error) { return read(node, openDirectory) }

// Last returns the journal of the last run that changed something, or nil.
func Last(node host.Node) (*Journal, error) { return read(node, lastDirectory) }

// UnconfirmedRun returns the id of the run that awaits confirmation, or "". It reads only the header.
func UnconfirmedRun(node host.Observer) string {
	var header Header
	if readJSON(node, openDirectory+"/header.json", &header) != nil || !header.IsUnconfirmed {
		return ""
	}
	return header.Run
}

func read(node host.Node, directory string) (*Journal, error) {
	j := &Journal{node: node, directory: directory, saved: map[string]*savedPath{}}
	err := readJSON(node, j.headerFile(), &j.Header)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case errors.Is(err, fs.ErrPermission):
		return nil, err
	case j.Format > record.FormatVersion:
		return nil, fmt.Errorf("%s was written by a newer fcos-prep: use that one", directory)
	}
	for _, name := range node.List(j.savedDirectory()) {
		if err == nil && path.Ext(name) == ".json" {
			saved := new(savedPath)
			err = readJSON(node, path.Join(j.savedDirectory(), name), saved)
			j.saved[saved.Path] = saved
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%s is damaged (%w): move it away, which gives up the undo of that run", directory, err)
	}
	return j, nil
}

func readJSON(node host.Observer, file string, into any) error {
	text, err := node.ReadFile(file)
	if err != nil {
		return err
	}
	return json.Unmarshal([]byte(text), into)
}

func (j *Journal) headerFile() string     { return j.directory + "/header.json" }
func (j *Journal) savedDirectory() string { return j.directory + "/saved" }

// New returns an empty journal, which has the account files as they are now. It counts once its header is written.
func New(node host.Node) (*Journal, error) {
	j := &Journal{node: node, directory: openDirectory, saved: map[string]*savedPath{}}
	j.Format = record.FormatVersion
	j.Accounts.Before = readAccountFiles(node)
	return j, j.do(host.RemoveTree{Path: j.directory}, host.MakePrivateDirectory{Path: j.savedDirectory()})
}

func (j *Journal) do(operations ...host.Operation) error {
	for _, operation := range operations {
		if err := j.node.Do(operation); err != nil {
			return err
		}
	}
	return nil
}

func (j *Journal) writeJSON(file string, value any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return j.node.Do(host.PrivateFile(file, string(text)))
}

// WriteHeader stores the header.
func (j *Journal) WriteHeader() error { return j.writeJSON(j.headerFile(), j.Header) }

// AddJobs notes jobs that the run may do. A unit keeps the WasRunning of its first job, and a command keeps its first
// UndoCommand, because an undo goes back to before the first.
func (j *Journal) AddJobs(jobs []change.Job) {
	wasRunning := map[change.Unit]bool{}
	isNoted := map[string]bool{}
	for _, job := range j.Jobs {
		wasRunning[job.Unit] = job.WasRunning
		isNoted[job.Key()] = true
	}
	for _, job := range jobs {
		if before, isKnown := wasRunning[job.Unit]; isKnown {
			job.WasRunning = before
		}
		if !isNoted[job.Key()] {
			isNoted[job.Key()] = true
			j.Jobs = append(j.Jobs, job)
		}
	}
}

// HasChanges reports whether there is anything to undo, beside the record.
func (j *Journal) HasChanges() bool {
	for place, saved := range j.saved {
		if place != record.File && !saved.IsByproduct {
			return true
		}
	}
	for _, job := range j.Jobs {
		if job.Verb == host.Stops {
			return true
		}
	}
	return j.hasChangedAccounts()
}

// IsUnfinished reports whether the run, or its undo, has been cut short after a change.
// A run that has made all its changes and awaits confirmation is finished.
func (j *Journal) IsUnfinished() bool {
	awaitsConfirmation := j.IsUnconfirmed && j.Accounts.After != nil
	return j.directory == openDirectory && !awaitsConfirmation && j.HasChanges()
}

// Close ends the run. Its journal becomes the last one, unless the run has changed nothing.
func (j *Journal) Close() error {
	if !j.HasChanges() {
		return j.Discard()
	}
	last := &Journal{node: j.node, directory: lastDirectory}
	if err := last.Discard(); err != nil {
		return err
	}
	return j.moveTo(lastDirectory)
}

// Reopen makes the last journal the open one, so that an undo that is cut short can be finished.
func (j *Journal) Reopen() error {
	if j.directory == openDirectory {
		return nil
	}
	// Nothing is written unless it has to be: a full disk must not keep a run from being undone.
	if j.IsUnconfirmed {
		j.IsUnconfirmed = false
		if err := j.WriteHeader(); err != nil {
			return err
		}
	}
	if err := j.do(host.RemoveTree{Path: openDirectory}); err != nil {
		return err
	}
	return j.moveTo(openDirectory)
}

func (j *Journal) moveTo(directory string) error {
	err := j.do(host.Rename{From: j.directory, To: directory})
	if err == nil {
		j.directory = directory
	}
	return err
}

// Discard removes the journal. Its header goes first, as the rest is nothing without it.
func (j *Journal) Discard() error {
	return j.do(host.Unlink{Path: j.headerFile()}, host.RemoveTree{Path: j.directory})
}
