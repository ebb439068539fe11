package journal

import (
	"path"
	"slices"
	"strings"
)

// accountFile is the lines of an account file, without their line ends.
type accountFile struct {
	name  string
	lines []string
	byKey map[string]string
}

func parseAccountFile(file, text string) accountFile {
	parsed := accountFile{name: path.Base(file), byKey: map[string]string{}}
	for line := range strings.Lines(text) {
		line = strings.TrimSuffix(line, "\n")
		parsed.lines = append(parsed.lines, line)
		if key := parsed.key(line); parsed.byKey[key] == "" {
			parsed.byKey[key] = line
		}
	}
	return parsed
}

// key returns the account's name or, where an account may have several lines, the whole line.
func (f accountFile) key(line string) string {
	if f.name == "subuid" || f.name == "subgid" {
		return line
	}
	return nameOf(line)
}

func (f accountFile) line(key string) string { return f.byKey[key] }

// isMemberList reports whether a field, counted from 0, lists users: a group's members or administrators (gshadow(5)).
func (f accountFile) isMemberList(field int) bool {
	return (f.name == "group" && field == 3) || (f.name == "gshadow" && (field == 2 || field == 3))
}

// membersOf returns the users that a group's line lists.
func (f accountFile) membersOf(line string) (members []string) {
	for i, field := range strings.Split(line, ":") {
		if f.isMemberList(i) {
			members = append(members, splitMembers(field)...)
		}
	}
	return members
}

func splitMembers(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' })
}

func nameOf(line string) string {
	name, _, _ := strings.Cut(line, ":")
	return name
}

// reversal takes back what a run has changed in one account file.
type reversal struct {
	before, after accountFile
	// names are the accounts that the run was about, and staying the new ones that must not be removed.
	names   []string
	staying map[string]bool
}

// applyTo returns the text of the file without the run's changes, and the accounts whose lines that changes.
func (r reversal) applyTo(current accountFile) (text string, changed []string) {
	var lines []string
	for _, line := range current.lines {
		restored, isKept := r.restoreLine(line)
		if isKept {
			lines = append(lines, restored)
		}
		if !isKept || restored != line {
			changed = append(changed, nameOf(line))
		}
	}
	for i, line := range r.before.lines {
		key := current.key(line)
		isRemovedByRun := line != "" && r.after.line(key) == "" && r.isAbout(nameOf(line))
		if isRemovedByRun && current.line(key) == "" {
			lines = slices.Insert(lines, min(i, len(lines)), line)
			changed = append(changed, nameOf(line))
		}
	}
	if len(lines) == 0 {
		return "", changed
	}
	return strings.Join(lines, "\n") + "\n", changed
}

func (r reversal) isAbout(name string) bool {
	_, isListed := slices.BinarySearch(r.names, name)
	return isListed
}

// restoreLine takes back the fields of a line that are still as the run has left them.
// A new account that stays loses its password and its members.
func (r reversal) restoreLine(line string) (restored string, isKept bool) {
	key := r.before.key(line)
	before := r.before.line(key)
	after := r.after.line(key)
	if after == "" || before == after {
		return line, true
	}
	isOurs := r.isAbout(nameOf(line))
	fields := strings.Split(line, ":")
	afterFields := strings.Split(after, ":")
	beforeFields := strings.Split(before, ":")
	if before == "" {
		beforeFields = r.withoutAccess(afterFields)
	}
	if len(fields) == len(afterFields) && len(fields) == len(beforeFields) {
		for i := range fields {
			if r.before.isMemberList(i) {
				fields[i] = r.restoreMembers(fields[i], beforeFields[i], afterFields[i])
			} else if isOurs && fields[i] == afterFields[i] {
				fields[i] = beforeFields[i]
			}
		}
	}
	// A new group that someone has joined since stays.
	hasMembers := r.before.isMemberList(len(fields)-1) && fields[len(fields)-1] != ""
	isCreatedByRun := before == "" && isOurs
	return strings.Join(fields, ":"), !isCreatedByRun || r.staying[nameOf(line)] || hasMembers
}

// withoutAccess returns the fields of a new account's line without its members and its password.
func (r reversal) withoutAccess(fields []string) []string {
	fields = slices.Clone(fields)
	for i := range fields {
		if r.before.isMemberList(i) {
			fields[i] = ""
		} else if i == 1 && r.before.name == "shadow" {
			fields[i] = "*"
		}
	}
	return fields
}

// restoreMembers takes the users out of a group's member list that the run has added, and puts back the users that the
// run has removed. Anyone else's changes to the list stay.
func (r reversal) restoreMembers(current, before, after string) string {
	members := slices.DeleteFunc(splitMembers(current), func(name string) bool {
		hasJoined := slices.Contains(splitMembers(after), name) && !slices.Contains(splitMembers(before), name)
		return r.isAbout(name) && hasJoined
	})
	for i, name := range splitMembers(before) {
		if r.isAbout(name) && !slices.Contains(splitMembers(after), name) && !slices.Contains(members, name) {
			members = slices.Insert(members, min(i, len(members)), name)
		}
	}
	return strings.Join(members, ",")
}
