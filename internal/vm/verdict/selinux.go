package verdict

import (
	"cmp"
	"path"
	"strconv"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/syntax/lazyregexp"
)

// denial is one refusal of SELinux, as in
//
//	avc:  denied  { read } for  pid=1 comm="systemd" name="env" scontext=... tcontext=... tclass=file permissive=0
type denial struct {
	line        string
	permissions string
	// fields has the values by their keys, such as "pid".
	fields map[string]string
}

var (
	deniedPermissions = lazyregexp.New(`avc: +denied +\{ (.*?) \}.*`)
	auditField        = lazyregexp.New(`(\w+)="?([^"\s]*)`)
)

// parseDenial reports false for any other message, and for a denial that a permissive domain only logs.
func parseDenial(message string) (denial, bool) {
	match := deniedPermissions.FindStringSubmatch(message)
	if match == nil {
		return denial{}, false
	}
	found := denial{line: match[0], permissions: match[1], fields: map[string]string{}}
	for _, pair := range auditField.FindAllStringSubmatch(found.line, -1) {
		found.fields[pair[1]] = pair[2]
	}
	return found, found.fields["permissive"] != "1"
}

// typeOf returns the type in a context, such as init_t in system_u:system_r:init_t:s0.
func typeOf(context string) string {
	if parts := strings.Split(context, ":"); len(parts) > 2 {
		return parts[2]
	}
	return context
}

// reportDenials reports the first denial that concerns each item of the config. Stock systems have some of their own.
func (t *trial) reportDenials() {
	reported := map[finding.Position]bool{}
	var messages []quoted
	for _, logged := range t.journal {
		messages = append(messages, quoted{"journal", string(logged.Message)})
	}
	for _, logged := range append(messages, t.auditedInThisBoot()...) {
		denied, isDenial := parseDenial(logged.text)
		if !isDenial {
			continue
		}
		at, concernsConfig := t.itemDenied(denied)
		if !concernsConfig || reported[at] {
			continue
		}
		reported[at] = true
		object := cmp.Or(denied.fields["path"], denied.fields["name"], "a "+denied.fields["tclass"])
		message := "SELinux denies " + typeOf(denied.fields["scontext"]) + " the right to " + denied.permissions +
			" " + object + ", which has the type " + typeOf(denied.fields["tcontext"])
		t.report(finding.TestSELinuxDenial, at, message, quoted{logged.source, denied.line})
	}
}

// auditedInThisBoot returns the lines of auditd's file that were logged since this boot, or its update, began.
// Each line has its time, as in "msg=audit(1798677371.868:109):".
func (t *trial) auditedInThisBoot() (lines []quoted) {
	since := t.BootTime + int64(t.Update.began().Seconds())
	for line := range strings.Lines(t.AuditLog) {
		_, stamp, _ := strings.Cut(line, "audit(")
		wholeSeconds, _, _ := strings.Cut(stamp, ".")
		if seconds, err := strconv.ParseInt(wholeSeconds, 10, 64); err == nil && seconds >= since {
			lines = append(lines, quoted{"audit", line})
		}
	}
	return lines
}

// itemDenied finds the item of the config that a denial is about. In this order, that is
//
//   - the file with its path,
//   - the unit that the process belongs to, which the process's own entries tell,
//   - the file with its name, as the kernel often knows only the last part of a path, or
//   - for a container, the unit that gives a container a volume with that name.
func (t *trial) itemDenied(denied denial) (at finding.Position, isFound bool) {
	if file := t.Machine.EntryAt(denied.fields["path"]); file != nil {
		return file.At.Near("path").Pos(), true
	}
	for _, logged := range t.journal {
		isOwnEntry := string(logged.PID) == denied.fields["pid"] && logged.Transport != "audit"
		if key := logged.unit(); isOwnEntry && logged.PID != "1" && logged.FromUserUnit != "init.scope" {
			if unit := t.unitInConfig(key); unit != nil && unit.Defined {
				return unit.NamePos(), true
			}
		}
	}
	name := cmp.Or(denied.fields["name"], path.Base(denied.fields["path"]))
	// A bare word such as "config" is the name of many files. systemd itself opens only those that units name.
	isNameTelling := strings.Contains(name, ".") || typeOf(denied.fields["scontext"]) == "init_t"
	for _, file := range t.Machine.Entries {
		if isNameTelling && denied.fields["name"] == path.Base(file.Place) {
			return file.At.Near("path").Pos(), true
		}
	}
	if typeOf(denied.fields["scontext"]) != "container_t" {
		return at, false
	}
	return t.containerWith(name)
}

// containerWith returns the setting that gives a container a volume or device with a name. A stock system runs no
// container, so if there is no such setting, the first container of the config is blamed.
func (t *trial) containerWith(name string) (at finding.Position, isFound bool) {
	for _, unit := range t.Machine.Written() {
		isContainer := unit.Quadlet != nil
		for _, setting := range unit.Settings {
			runsContainer := containsAny(setting.Value, "podman run", "docker run")
			isContainer = isContainer || runsContainer
			if (unit.Quadlet != nil || runsContainer) && strings.Contains(setting.Value, "/"+name+":") {
				return setting.Pos(), true
			}
		}
		if isContainer && !isFound {
			at = unit.NamePos()
			isFound = true
		}
	}
	return at, isFound
}
