package change

import (
	"errors"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/host"
	"github.com/fcos-prep/fcos-prep/internal/host/inspect"
	"github.com/fcos-prep/fcos-prep/internal/host/record"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
)

// planSharedFile plans a file that the config appends to, or only makes sure of. The rest of the file is not the
// config's, and stays whatever it is.
func (p *planning) planSharedFile(t *target) (record.Path, error) {
	found, err := p.describe(t.place)
	if err != nil {
		return record.Path{}, err
	}
	old, isRecorded := p.old.Paths[t.place]
	wasWhole := isRecorded && !old.IsShared && !old.IsImplied
	if found.Kind != paths.File || wasWhole {
		return p.planSharedFileAnew(t)
	}
	wanted, err := p.sharedOwnership(t, found)
	if err != nil {
		return record.Path{}, err
	}
	recorded := p.newRecordOf(t, wanted)
	recorded.IsShared = true
	recorded.SHA256 = old.SHA256
	shipped, _ := p.originalOf(t.place)
	hasVendorsOwnership := shipped.Exists() && found.HasOwnershipOf(shipped.Object)
	given, err := p.ownershipToGive(recorded, t.place, found, hasVendorsOwnership)
	if err != nil {
		return recorded, err
	}
	if len(t.Appends) == 0 && len(old.Appended) == 0 {
		p.changeOwnership(t.place, found, given)
		return recorded, nil
	}
	appends, err := p.appendsOf(t)
	if err != nil {
		return recorded, err
	}
	recorded.Appended = toBytes(appends)
	written, err := p.editAppends(t.place, appendedOf(old), appends, given)
	if written != "" {
		recorded.SHA256 = written
	}
	return recorded, err
}

// planSharedFileAnew starts from the vendor's file, for a path that is missing or that was something else before.
func (p *planning) planSharedFileAnew(t *target) (record.Path, error) {
	found, err := p.examine(t.place)
	shipped, shippedErr := p.originalOf(t.place)
	if err = errors.Join(err, shippedErr); err != nil {
		return record.Path{}, err
	}
	text, err := p.originalText(shipped)
	if err != nil {
		return record.Path{}, err
	}
	appends, err := p.appendsOf(t)
	if err != nil {
		return record.Path{}, err
	}
	wanted, err := p.sharedOwnership(t, host.Object{})
	if err != nil {
		return record.Path{}, err
	}
	text += strings.Join(appends, "")
	wanted.SHA256 = host.HashOf(text)
	recorded := p.newRecordOf(t, wanted)
	recorded.IsShared = true
	recorded.Appended = toBytes(appends)
	if found.HasContentsOf(wanted) && !isStillLinked(p.node, t.place, p.old.Paths[t.place]) {
		p.changeOwnership(t.place, found, wanted)
		return recorded, nil
	}
	return recorded, p.replace(t, found, host.Put{Path: t.place, Object: wanted, Contents: []host.Piece{{Text: text}}})
}

// appendsOf returns the texts that a target appends. It fetches none that the record has.
func (p *planning) appendsOf(t *target) (appends []string, err error) {
	if old := p.old.Paths[t.place]; old.IsShared && old.Sources == t.sources() && len(old.Appended) > 0 {
		return appendedOf(old), nil
	}
	pieces, err := p.piecesOf(t.Appends)
	if errors.Is(err, errNotFetched) {
		p.showFetchedAppend(t)
		return nil, errLeftOut
	}
	if err != nil {
		return nil, err
	}
	for _, piece := range pieces {
		text, err := p.join([]host.Piece{piece})
		if err != nil {
			return nil, err
		}
		appends = append(appends, text)
	}
	return appends, nil
}

// showFetchedAppend adds the step for an append from a URL to a dry run, which fetches nothing. On a node without a
// record, Ignition may have appended the text already, so an existing file gets only a note.
func (p *planning) showFetchedAppend(t *target) {
	if p.isAdopting && host.Exists(p.node, t.place) {
		p.note("%s is not compared with its URL: %v", t.place, errNotFetched)
		return
	}
	step := host.Step{Text: "append to " + t.place, Verb: host.Writes, Subject: t.place}
	if len(p.old.Paths[t.place].Appended) > 0 {
		step.Text = "change what is appended to " + t.place
	}
	p.plan.Files = append(p.plan.Files, Action{Step: step})
	p.future.changed = append(p.future.changed, t.place)
}

// editAppends plans to give an existing file other appends, and an ownership.
// It returns the SHA256 of the new file, or "" if the text stays.
func (p *planning) editAppends(place string, old, wanted []string, ownership host.Object) (hash string, err error) {
	found, err := p.describe(place)
	if err != nil {
		return "", err
	}
	before, err := p.read(place)
	if err != nil {
		return "", err
	}
	after, isIntact := p.withAppends(place, before, old, wanted)
	if !isIntact && !p.options.Force {
		return "", edited("what was appended has been edited")
	}
	if after == before {
		p.changeOwnership(place, found, ownership)
		return "", nil
	}
	if inTheWay := p.blocked.mountFiles[place]; inTheWay != nil {
		return "", inTheWay
	}
	found.SHA256 = host.HashOf(before)
	ownership.SHA256 = host.HashOf(after)
	e := p.startEdit(host.Writes, place, found)
	e.Text = "append to " + place
	if !strings.HasPrefix(after, before) {
		e.Text = "change what is appended to " + place
	}
	if !isIntact {
		e.keepCopy(place, found)
	}
	e.put(host.Put{Path: place, Object: ownership, Contents: []host.Piece{{Text: after}}})
	e.finish()
	return ownership.SHA256, nil
}

// withAppends returns a file's text with the wanted appends in place of the old ones. isIntact is false if the text has
// neither all the old appends nor all the wanted ones, so that someone must have edited them.
func (p *planning) withAppends(place, text string, old, wanted []string) (after string, isIntact bool) {
	if inspect.IsEditedBySystem(place) {
		file := &lineFile{place: place, text: text}
		file.replaceLines(strings.Join(old, ""), strings.Join(wanted, ""), p.isVendorsLine(place))
		return file.text, true
	}
	shipped, _ := p.originalOf(place)
	vendorText, _ := p.originalText(shipped)
	file := &appendedFile{text: text, vendorText: vendorText}
	isIntact = file.replace(old, wanted)
	return file.text, isIntact
}

// isVendorsLine returns a test for the lines of an account file that only copy one of the vendor's accounts to /etc.
// Such a line stays, as a group may have gained members by it.
func (p *planning) isVendorsLine(place string) func(line string) bool {
	return func(line string) bool {
		name, _, _ := strings.Cut(line, ":")
		accounts := p.whole.System.Accounts
		return (place == "/etc/passwd" && accounts.Users.Line(name) != "") ||
			(place == "/etc/group" && accounts.Groups.Line(name) != "")
	}
}

func appendedOf(recorded record.Path) (appends []string) {
	for _, piece := range recorded.Appended {
		appends = append(appends, string(piece))
	}
	return appends
}

func toBytes(appends []string) (pieces [][]byte) {
	for _, text := range appends {
		pieces = append(pieces, []byte(text))
	}
	return pieces
}
