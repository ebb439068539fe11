package change

import (
	"maps"
	"path"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/host"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/shell"
	"github.com/fcos-prep/fcos-prep/pkg/users"
)

const (
	// ignitionsKeys is the file, within a home, that Ignition writes a user's keys to.
	ignitionsKeys = ".ssh/authorized_keys.d/ignition"
	// keyMerger is the program by which Flatcar's first boot copies those keys to authorized_keys.
	// Its sshd reads no other file.
	keyMerger = "/usr/bin/update-ssh-keys"
)

// keyTargets returns the file of each user who has keys.
func (p *planning) keyTargets() (targets []*target) {
	for _, wanted := range p.whole.Config.Users {
		user, exists := p.accounts.user(wanted.Name)
		if !exists || wanted.Deleted || len(wanted.SSHKeys) == 0 {
			continue
		}
		var keys []string
		for _, key := range wanted.SSHKeys {
			keys = append(keys, key.Data)
		}
		entry := ignition.Entry{
			Origin: wanted.Origin, Kind: paths.File, Path: path.Join(user.Home, ignitionsKeys), Mode: new(0o600),
			User: ignition.Owner{ID: new(int(user.UID))}, Group: ignition.Owner{ID: new(int(user.GID))},
			Contents: &ignition.Text{Data: endLine(strings.Join(keys, "\n"))},
		}
		targets = append(targets, &target{Entry: entry, keysOf: wanted.Name})

		home, _ := host.Follow(p.node, user.Home)
		for directory := range paths.Upward(paths.Parent(path.Join(home, ignitionsKeys))) {
			if paths.Within(directory, home) {
				p.accounts.keyDirectories[directory] = user
			}
		}
	}
	return targets
}

// holdsOnlyLinesOf reports whether a file loses no line if it gets a text.
func (p *planning) holdsOnlyLinesOf(place, text string) bool {
	found, err := p.read(place)
	wanted := &lineFile{text: text}
	for line := range strings.Lines(found) {
		if !wanted.has(line) {
			return false
		}
	}
	return err == nil
}

// mergeKeysOf calls mergeKeys if a target is a user's key file, or was one in the last config. The keys that count are
// those of the whole new file, which storage.files may append to.
func (p *planning) mergeKeysOf(t *target, put host.Put) error {
	if t.keysOf == "" && p.old.Paths[t.place].KeysOf == "" {
		return nil
	}
	if isNotFetched := put.Contents == nil && t.Contents != nil; isNotFetched {
		return p.mergeKeys(t.place, t.Contents.Data)
	}
	wanted, err := p.join(put.Contents)
	if err != nil {
		return err
	}
	return p.mergeKeys(t.place, wanted)
}

// mergeKeys plans to change authorized_keys as Ignition's file is about to change, on a system that merges the two.
//
// The system's own program would write all of authorized_keys anew, and lose the keys that were added there by hand.
// A key that another file of authorized_keys.d has too, such as a cloud's, stays.
func (p *planning) mergeKeys(ignitionsFile, wanted string) error {
	if !host.Exists(p.node, keyMerger) {
		return nil
	}
	fragments := paths.Parent(ignitionsFile)
	merged := path.Join(paths.Parent(fragments), "authorized_keys")
	found, err := p.examine(merged)
	if err != nil || p.targets[merged] != nil {
		return err
	}
	if found.Exists() && found.Kind != paths.File {
		return &blocker{reason: merged + " is a " + string(found.Kind), cure: "move that away"}
	}
	old := p.readFuture(ignitionsFile)
	outgoing := keysIn(linesNotIn(old, wanted))
	for _, name := range p.node.List(fragments) {
		if other := path.Join(fragments, name); other != ignitionsFile {
			staying := keysIn(p.readFuture(other))
			outgoing = slices.DeleteFunc(outgoing, func(key string) bool { return slices.Contains(staying, key) })
		}
	}
	before := p.readFuture(merged)
	after := withKeys(before, outgoing, wanted)
	if after == before {
		return nil
	}
	object := found
	if !found.Exists() {
		owner, hasKeys := p.accounts.keyDirectories[fragments]
		if !hasKeys {
			directory, _ := p.describe(fragments)
			owner = users.User{UID: directory.UID, GID: directory.GID}
		}
		object = host.Object{Kind: paths.File, Mode: 0o600, UID: owner.UID, GID: owner.GID}
	}
	object.SHA256 = host.HashOf(after)
	p.write(found, host.Put{Path: merged, Object: object, Contents: []host.Piece{{Text: after}}}, false)
	return nil
}

// withKeys returns a text of authorized_keys without the lines of some keys.
// It adds each wanted line whose key the text lacks.
func withKeys(text string, outgoing []string, wanted string) (result string) {
	for line := range strings.Lines(text) {
		if !slices.Contains(outgoing, keyOf(line)) {
			result += line
		}
	}
	present := keysIn(result)
	for line := range strings.Lines(wanted) {
		if key := keyOf(line); key != "" && !slices.Contains(present, key) {
			result = endLine(result) + line
			present = append(present, key)
		}
	}
	return result
}

func linesNotIn(text, other string) (lines string) {
	file := &lineFile{text: other}
	for line := range strings.Lines(text) {
		if !file.has(line) {
			lines += endLine(line)
		}
	}
	return lines
}

// keyOf returns the key of a line without its options and comment, or "" if the line has no key.
func keyOf(line string) string {
	key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line))
	if err != nil {
		return ""
	}
	return string(key.Marshal())
}

func keysIn(text string) (keys []string) {
	for line := range strings.Lines(text) {
		if key := keyOf(line); key != "" {
			keys = append(keys, key)
		}
	}
	return keys
}

// noteOtherAccess tells how a user who has left can still get in, or is still there.
func (p *planning) noteOtherAccess(user users.User, isSystemsOwnUser bool) {
	if isSystemsOwnUser {
		return
	}
	home, _ := host.Follow(p.node, user.Home)
	configsKeys := keysIn(p.readFuture(path.Join(home, ignitionsKeys)))
	isOwnKey := func(key string) bool { return !slices.Contains(configsKeys, key) || !host.Exists(p.node, keyMerger) }
	files := []string{path.Join(home, ".ssh/authorized_keys")}
	fragments := path.Join(home, path.Dir(ignitionsKeys))
	for _, name := range p.node.List(fragments) {
		files = append(files, path.Join(fragments, name))
	}
	for _, file := range files {
		_, isRecorded := p.old.Paths[file]
		if !isRecorded && slices.ContainsFunc(keysIn(p.readFuture(file)), isOwnKey) {
			p.note("%s can still log in with a key in %s, which no config has put there", user.Name, file)
		}
	}
	if host.Exists(p.node, "/run/user/"+user.UID.String()) {
		p.note("%s is logged in or has units running; to end that, run: loginctl terminate-user %s",
			user.Name, shell.Quote(user.Name))
	}
}

// findRevokedKeys names each user of the config who can still log in with a key that only the last config had.
// That is for verify alone: any apply removes such a key, with no need for --prune.
func (p *planning) findRevokedKeys() {
	for _, place := range slices.Sorted(maps.Keys(p.old.Paths)) {
		recorded := p.old.Paths[place]
		t := p.targets[place]
		isKeyFileOfConfigsUser := recorded.KeysOf != "" && p.hasUser(recorded.KeysOf)
		hasKeysFromURL := t != nil && t.isFetched()
		if !isKeyFileOfConfigsUser || hasKeysFromURL {
			continue
		}
		var wanted []string
		if t != nil {
			for _, text := range t.Texts() {
				wanted = append(wanted, keysIn(text.Data)...)
			}
		}
		// In a file that someone has edited, a key may be that person's own.
		text, err := p.read(place)
		isAsRecorded := err == nil && host.HashOf(text) == recorded.SHA256
		isRevoked := func(key string) bool { return !slices.Contains(wanted, key) }
		if isAsRecorded && slices.ContainsFunc(keysIn(text), isRevoked) {
			p.drop("an SSH key of "+recorded.KeysOf, "apply removes it")
		}
	}
}

// findForgottenKeys names each user who has keys from Ignition that neither the config nor the record knows of.
// The config that provisioned the node was never applied then, so --prune cannot tell what that config has lost.
func (p *planning) findForgottenKeys() {
	const cure = "first apply the config that provisioned this node"
	if !p.options.Prune {
		return
	}
	if p.isAdopting {
		p.note("this node has no record, so --prune knows only the generated files; for the rest, %s", cure)
	}
	passwd, _ := p.node.ReadFile(machine.Passwd.File())
	for line := range strings.SplitSeq(passwd, "\n") {
		user, err := users.ParseUser(line)
		if err != nil {
			continue
		}
		file, _ := host.Follow(p.node, path.Join(user.Home, ignitionsKeys))
		_, isRecorded := p.old.Paths[file]
		if !isRecorded && p.targets[file] == nil && len(keysIn(p.readFuture(file))) > 0 {
			p.block("the key file of "+user.Name, nil, &blocker{
				reason: "it lets the user log in, and is neither in the config nor in the node's record",
				cure:   cure + ", or remove " + file,
			})
		}
	}
}
