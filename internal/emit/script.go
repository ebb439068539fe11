package emit

import (
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
)

const bash = "/usr/bin/bash"

// These scripts are the same for every spec, and serve all its units.
const (
	flagsScript = ScriptDirectory + "/bind-flags.sh"
	pathsScript = ScriptDirectory + "/paths.sh"
	bindScript  = ScriptDirectory + "/bind.sh"
	idMapScript = ScriptDirectory + "/idmap.sh"
)

// IsSharedScript reports whether a generated file is only there for the units that run it.
func IsSharedScript(file string) bool {
	return file == flagsScript || file == pathsScript || file == bindScript || file == idMapScript
}

// Runs reports whether a generated unit needs a shared script.
func Runs(unit, script string) bool {
	return strings.Contains(unit, bash+" "+script+" ") || script == pathsScript && Runs(unit, bindScript)
}

// Attaches reports whether a generated service makes its mount itself.
func Attaches(service string) bool {
	return slices.ContainsFunc(Commands(service), func(command Command) bool {
		_, matches := parseAttachCall(command)
		return matches
	})
}

func (e *emitter) sharedScripts() {
	firstToRun := func(script string) int {
		return slices.IndexFunc(e.config.Units, func(unit ignition.Unit) bool {
			return Runs(unit.Contents.Data, script)
		})
	}
	if i := firstToRun(pathsScript); i >= 0 {
		e.file(pathsScript, origin(e.config.Units[i].Source,
			"creates paths and sets owners, and follows no user's link"),
			pathsTemplate, nil)
	}
	if i := firstToRun(bindScript); i >= 0 {
		e.file(bindScript, origin(e.config.Units[i].Source, "binds a path, and follows no user's link"),
			bindTemplate, struct{ Paths, Label string }{pathsScript, ContainerFileLabel})
	}
	if i := firstToRun(idMapScript); i >= 0 {
		e.file(idMapScript, origin(e.config.Units[i].Source, "looks up the ids of a mapped mount"), idMapTemplate, nil)
	}
}
