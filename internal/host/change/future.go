package change

import (
	"path"
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/host"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
)

// future is how the actions planned so far change the node's paths. Later decisions see the node through it.
type future struct {
	// objects has each path that an action writes or removes. A removed path has the zero Object.
	objects map[string]host.Object
	// contents has the pieces of each file that an action writes.
	contents map[string][]host.Piece
	// changed lists the files and links among them, and those whose owner or mode changes, in the actions' order.
	changed []string
	// made lists, for each directory, the paths that an action puts in it.
	made map[string][]string
	// directories remembers the node's existing directories, as many paths share them.
	directories map[string]host.Object
}

func newFuture() future {
	return future{
		objects: map[string]host.Object{}, contents: map[string][]host.Piece{},
		made: map[string][]string{}, directories: map[string]host.Object{},
	}
}

// describe returns what is at a path once the actions so far are taken. A file of the node has no SHA256.
func (p *planning) describe(place string) (host.Object, error) {
	if object, isPlanned := p.future.objects[place]; isPlanned {
		return object, nil
	}
	if directory, isKnown := p.future.directories[place]; isKnown {
		return directory, nil
	}
	// What the plan makes is empty, and what it removes has nothing below it.
	if _, isBelowPlanned := paths.Closest(p.future.objects, place); isBelowPlanned {
		return host.Object{}, nil
	}
	object, err := host.Describe(p.node, place)
	if object.Kind == paths.Directory {
		p.future.directories[place] = object
	}
	return object, err
}

// examine is describe with the SHA256 of a file.
func (p *planning) examine(place string) (host.Object, error) {
	object, err := p.describe(place)
	if _, isPlanned := p.future.objects[place]; err == nil && !isPlanned && object.Kind == paths.File {
		object.SHA256, err = host.HashOfPieces(p.node, host.Piece{File: place})
	}
	return object, err
}

// readFuture returns the text that a file has once the actions so far are taken, or "" if it is no file then.
func (p *planning) readFuture(place string) string {
	pieces := []host.Piece{{File: place}}
	if _, isPlanned := p.future.objects[place]; isPlanned {
		pieces = p.future.contents[place]
	}
	text, _ := p.join(pieces)
	return text
}

func (p *planning) join(pieces []host.Piece) (text string, err error) {
	for _, piece := range pieces {
		if piece.File != "" {
			if piece.Text, err = p.read(piece.File); err != nil {
				return "", err
			}
		}
		text += piece.Text
	}
	return text, nil
}

// edit gathers the operations of one action on a path.
type edit struct {
	*planning
	Action
}

// startEdit starts an action on a path that holds found, which must still be there when the action is taken.
func (p *planning) startEdit(verb host.Verb, place string, found host.Object) *edit {
	e := &edit{planning: p}
	e.Step = host.Step{Text: string(verb) + " " + place, Verb: verb, Subject: place}
	if _, isPlanned := p.future.objects[place]; !isPlanned {
		e.Expects = map[string]host.Object{place: found}
	}
	return e
}

func (e *edit) finish() { e.plan.Files = append(e.plan.Files, e.Action) }

// put makes a path, and before it the directories that are missing above it. checkParents must have passed.
func (e *edit) put(operation host.Put) {
	e.makeDirectory(paths.Parent(operation.Path))
	e.Operations = append(e.Operations, operation)
	e.future.objects[operation.Path] = operation.Object
	e.future.contents[operation.Path] = operation.Contents
	parent := paths.Parent(operation.Path)
	e.future.made[parent] = append(e.future.made[parent], operation.Path)
	if operation.Kind != paths.Directory {
		e.future.changed = append(e.future.changed, operation.Path)
	}
}

func (e *edit) makeDirectory(place string) {
	if found, _ := e.describe(place); !found.Exists() {
		e.makeDirectory(paths.Parent(place))
		e.put(host.Put{Path: place, Object: e.defaultObject(place, paths.Directory)})
	}
}

// remove takes away a file, a link, or a directory that is known to hold only empty directories.
func (e *edit) remove(place string, found host.Object) {
	if found.Kind == paths.Directory {
		for _, name := range e.node.List(place) {
			if inner, _ := e.describe(path.Join(place, name)); inner.Exists() {
				e.remove(path.Join(place, name), inner)
			}
		}
	} else {
		e.future.changed = append(e.future.changed, place)
	}
	e.Operations = append(e.Operations, host.Unlink{Path: place})
	e.future.objects[place] = host.Object{}
	delete(e.future.contents, place)
}

func (e *edit) setOwnership(place string, wanted host.Object) {
	e.Operations = append(e.Operations, host.SetOwnership{Path: place, Object: wanted})
	if wanted.Kind == paths.Directory {
		e.future.directories[place] = wanted
	} else {
		e.future.changed = append(e.future.changed, place)
	}
}

// keepCopy saves a file or link in the directory for copies, under its own path, and says so in the step.
func (e *edit) keepCopy(place string, found host.Object) {
	copied := e.options.CopyDirectory + place
	e.Operations = append(e.Operations, host.Copy(place, found, copied)...)
	e.Text += ", and keep the old one as " + copied
}

// checkParents fails if something other than a directory is above a path.
func (p *planning) checkParents(place string) error {
	for directory := range paths.Upward(paths.Parent(place)) {
		found, err := p.describe(directory)
		if err != nil || found.Kind == paths.Directory {
			return err
		}
		if !found.Exists() {
			continue
		}
		inTheWay := &blocker{
			reason: directory + " is a " + string(found.Kind) + ", not a directory",
			cure:   "move it away",
		}
		if _, isRecorded := p.old.Paths[directory]; isRecorded && p.targets[directory] == nil && !p.options.Prune {
			inTheWay.cure = "use --prune, which removes it"
		}
		return inTheWay
	}
	return nil
}

// holdsNothing reports whether a directory has only empty directories in it, once the actions so far are taken.
func (p *planning) holdsNothing(directory string) bool {
	return !p.mountTable.Has(directory) && !slices.ContainsFunc(p.node.List(directory), func(name string) bool {
		inner := path.Join(directory, name)
		found, err := p.describe(inner)
		if found.Kind == paths.Directory {
			return !p.holdsNothing(inner)
		}
		return err != nil || found.Exists()
	})
}
