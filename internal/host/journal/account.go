package journal

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/host"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/pkg/users"
)

// accounts has the account files before and after the run.
//
// Programs such as useradd change these files for the run, and people go on changing them after it. So they are not put
// back whole. An undo takes back each field that the run has changed, for the accounts that the run was about.
type accounts struct {
	// Names are the users and groups that the run may change.
	Names  []string          `json:"names,omitzero"`
	Before map[string][]byte `json:"before"`
	// After is nil while the run may still change the files.
	After map[string][]byte `json:"after,omitzero"`
}

func accountFiles() []string {
	return []string{"/etc/passwd", "/etc/shadow", "/etc/group", "/etc/gshadow", "/etc/subuid", "/etc/subgid"}
}

// IsAccountFile reports whether the journal restores a file line by line, as it does /etc/passwd.
// For such a file, call ExpectLines and not Save.
func IsAccountFile(place string) bool { return slices.Contains(accountFiles(), place) }

func readAccountFiles(node host.Observer) map[string][]byte {
	files := map[string][]byte{}
	for _, file := range accountFiles() {
		if text, err := node.ReadFile(file); err == nil {
			files[file] = []byte(text)
		}
	}
	return files
}

// ExpectAccounts notes that the run may change some users and groups from now on. WriteHeader stores that.
func (j *Journal) ExpectAccounts(names []string) {
	all := slices.Concat(j.Accounts.Names, names)
	slices.Sort(all)
	j.Accounts.Names = slices.Compact(all)
	j.Accounts.After = nil
}

// ExpectLines comes before an account file is replaced by a text. It notes the accounts whose lines that changes.
func (j *Journal) ExpectLines(file, text string) error {
	found, _ := j.node.ReadFile(file)
	before := parseAccountFile(file, found)
	after := parseAccountFile(file, text)
	var names []string
	for _, line := range slices.Concat(before.lines, after.lines) {
		if key := before.key(line); before.line(key) != after.line(key) {
			names = append(names, nameOf(line))
			names = append(names, before.membersOf(line)...)
		}
	}
	j.ExpectAccounts(names)
	return j.WriteHeader()
}

// NoteAccounts notes the account files as the run leaves them. WriteHeader stores that.
func (j *Journal) NoteAccounts() { j.Accounts.After = readAccountFiles(j.node) }

func (j *Journal) accountsAfter() map[string][]byte {
	if j.Accounts.After == nil {
		return readAccountFiles(j.node)
	}
	return j.Accounts.After
}

func (j *Journal) hasChangedAccounts() bool {
	return !maps.EqualFunc(j.Accounts.Before, j.accountsAfter(), slices.Equal)
}

// NewUsers returns the users that the run has created.
func (j *Journal) NewUsers() (created []users.User) {
	before := parseAccountFile("/etc/passwd", string(j.Accounts.Before["/etc/passwd"]))
	for _, line := range parseAccountFile("/etc/passwd", string(j.accountsAfter()["/etc/passwd"])).lines {
		user, err := users.ParseUser(line)
		if err == nil && before.line(user.Name) == "" && slices.Contains(j.Accounts.Names, user.Name) {
			created = append(created, user)
		}
	}
	return created
}

// restoreAccounts edits the files under the lock that the system's own tools take.
func (j *Journal) restoreAccounts(undo Undo) error {
	if !j.hasChangedAccounts() {
		return nil
	}
	staying := j.accountsThatOwnData(undo)
	if !undo.IsDry {
		unlock, err := j.node.LockAccounts()
		if err != nil {
			return err
		}
		defer unlock()
	}
	after := j.accountsAfter()
	var operations []host.Operation
	var changed []string
	for _, file := range accountFiles() {
		text, err := j.node.ReadFile(file)
		if err != nil {
			continue
		}
		current := parseAccountFile(file, text)
		r := reversal{
			before: parseAccountFile(file, string(j.Accounts.Before[file])),
			after:  parseAccountFile(file, string(after[file])),
			names:  j.Accounts.Names, staying: staying,
		}
		restored, names := r.applyTo(current)
		if len(names) > 0 {
			_, existed := j.Accounts.Before[file]
			operations = append(operations, j.rewrite(file, restored, existed))
			changed = append(changed, names...)
		}
	}
	if len(changed) == 0 {
		return nil
	}
	slices.Sort(changed)
	names := strings.Join(slices.Compact(changed), ", ")
	text := "restore the lines of " + names + " in the account files"
	return undo.Take(host.Step{Text: text, Verb: host.Changes, Subject: names}, operations...)
}

func (j *Journal) rewrite(file, text string, existed bool) host.Operation {
	if text == "" && !existed {
		return host.Unlink{Path: file}
	}
	found, _ := host.Describe(j.node, file)
	return host.Put{Path: file, Object: found, Label: j.node.Label(file), Contents: []host.Piece{{Text: text}}}
}

// accountsThatOwnData returns the new users and groups that own a directory which the run has made and which stays.
// They stay too, as the next new account would get their id, and so their data.
func (j *Journal) accountsThatOwnData(undo Undo) map[string]bool {
	directoryOf := map[users.ID]string{}
	stayingGIDs := map[users.ID]bool{}
	for _, place := range j.Places() {
		found, _ := host.Describe(j.node, place)
		if found.Kind == paths.Directory && !j.saved[place].Before.Exists() && !undo.gone[place] {
			directoryOf[found.UID] = cmp.Or(directoryOf[found.UID], place)
			stayingGIDs[found.GID] = true
		}
	}
	staying := map[string]bool{}
	for _, user := range j.NewUsers() {
		if place := directoryOf[user.UID]; place != "" && user.UID != 0 {
			staying[user.Name] = true
			stayingGIDs[user.GID] = true
			_ = undo.Take(host.Note("user %s stays, without keys, password or memberships, as it has data in %s",
				user.Name, place))
		}
	}
	for line := range strings.Lines(string(j.accountsAfter()["/etc/group"])) {
		if group, err := users.ParseGroup(strings.TrimSuffix(line, "\n")); err == nil && stayingGIDs[group.GID] {
			staying[group.Name] = true
		}
	}
	return staying
}
