package diff

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/fcos-prep/fcos-prep/internal/cli/report"
	"github.com/fcos-prep/fcos-prep/internal/config/secret"
	"github.com/fcos-prep/fcos-prep/internal/pipeline"
	"github.com/fcos-prep/fcos-prep/internal/syntax/lazyregexp"
)

// view turns items into text. It numbers the secrets that it hides, as in "<hidden value 2>", so that a changed
// secret still shows as a change.
type view struct {
	showsSecrets bool
	secrets      secret.Set
	// numbers has the number of each value that has been hidden, from 1.
	numbers map[string]int
	// isStandIn has the texts that stand in for unset secrets.
	isStandIn map[string]bool
	// isInFile is set while configInFile writes the items of a config that is the contents of a file.
	isInFile bool
}

func newView(showSecrets bool) *view {
	return &view{showsSecrets: showSecrets, numbers: map[string]int{}, isStandIn: map[string]bool{}}
}

// learnSecrets adds the secrets of a config to the view. A secret of either side is hidden on both sides.
func (v *view) learnSecrets(config *pipeline.Result) {
	if !v.showsSecrets {
		config.AddSecretsTo(&v.secrets)
	}
}

// learnOtherValues adds the values that fill the holes of the differences. Such a value may be the previous value of
// a declared secret, and may stand in other items too.
func (v *view) learnOtherValues(differences []difference) {
	learn := func(fields []field, holes fieldHoles) {
		for i, each := range fields {
			for _, hole := range holes[i] {
				if value := each.value[hole.Start:hole.End]; hole.IsStandIn {
					v.isStandIn[value] = true
				} else {
					v.secrets.AddGuess(value)
				}
			}
		}
	}
	for _, changed := range differences {
		learn(changed.before, changed.holesBefore)
		learn(changed.after, changed.holesAfter)
	}
}

const unsetSecret = "<unset secret>"

const hiddenPrefix = "<hidden value"

var hiddenPattern = lazyregexp.New(hiddenPrefix + ` \d+>`)

// HasHiddenValue reports whether the text of a diff has a placeholder for a secret that it hides.
func HasHiddenValue(text string) bool { return strings.Contains(text, hiddenPrefix) }

// hide returns the placeholder for a secret.
func (v *view) hide(value string) string {
	if v.isStandIn[value] {
		return unsetSecret
	}
	if v.numbers[value] == 0 {
		v.numbers[value] = len(v.numbers) + 1
	}
	return fmt.Sprintf("%s %d>", hiddenPrefix, v.numbers[value])
}

// withoutSecrets returns a text with placeholders for its secrets. If the view shows secrets, only the stand-ins of
// unset secrets are replaced.
func (v *view) withoutSecrets(text string, holes ...secret.Hole) string {
	if !v.showsSecrets {
		return v.secrets.ReplaceWithHoles(text, holes, v.hide)
	}
	standIns := slices.DeleteFunc(slices.Clone(holes), func(hole secret.Hole) bool { return !hole.IsStandIn })
	return strings.Join(textsAround(text, standIns), unsetSecret)
}

// name returns the name of an item, such as "file /etc/motd", without secrets. The name contains the item's field path
// or name, so the holes of that field are hidden in it too.
func (v *view) name(changed difference) string {
	var inName []secret.Hole
	for _, item := range []itemVersion{
		{fields: changed.after, holes: changed.holesAfter}, {fields: changed.before, holes: changed.holesBefore},
	} {
		index := slices.IndexFunc(item.fields, field.isName)
		if inName != nil || len(item.holes[index]) == 0 {
			continue
		}
		if start := strings.LastIndex(changed.item, " "+item.fields[index].value); start >= 0 {
			inName = shifted(item.holes[index], start+1)
		}
	}
	return v.withoutSecrets(changed.item, inName...)
}

// show returns the name of an item and its text on each side. The two texts always differ.
func (v *view) show(changed difference) (name, before, after string) {
	name = v.name(changed)
	before = v.text(changed.before, changed.holesBefore)
	after = v.text(changed.after, changed.holesAfter)
	if !v.showsSecrets {
		before = v.hideCounterparts(before, after)
		after = v.hideCounterparts(after, before)
	}
	if before == after {
		after += "(differs in bytes that are not shown here)\n"
	}
	return name, before, after
}

func (v *view) text(fields []field, holes fieldHoles) string {
	var text strings.Builder
	for i, each := range fields {
		text.WriteString(report.Printable(each.key) + ":")
		isOneLineSecret := each.kind == secretValue && !strings.Contains(each.value, "\n")
		switch {
		case v.isSecret(each):
			text.WriteString(" " + v.hide(each.value) + "\n")
		case each.kind == setting, isOneLineSecret:
			text.WriteString(" " + report.Printable(v.withoutSecrets(each.value, holes[i]...)) + "\n")
		default:
			text.WriteString(v.block(each.value, holes[i]))
		}
	}
	return text.String()
}

// isSecret reports whether a field is hidden as a whole.
func (v *view) isSecret(f field) bool {
	// A hash would let a short secret be guessed.
	tellsContents := f.kind == contents || strings.HasSuffix(f.key, "verification.hash")
	isPrivate := f.file != "" && tellsContents && v.secrets.IsPrivateFile(f.file)
	return !v.showsSecrets && (f.kind == secretValue || isPrivate)
}

// block returns contents as indented lines, to follow their key.
func (v *view) block(contents string, holes []secret.Hole) string {
	isBinary := !utf8.ValidString(contents) || strings.Contains(contents, "\x00")
	if !v.showsSecrets && len(holes) > 0 && (isBinary || mayBeConfigWithData(contents)) {
		return " " + v.hide(contents) + "\n"
	}
	if isBinary {
		return fmt.Sprintf(" %d bytes of binary data, sha256 %x\n", len(contents), sha256.Sum256([]byte(contents)))
	}
	if !v.showsSecrets && mayBeConfigWithData(contents) {
		contents = v.configInFile(contents)
	} else {
		contents = v.withoutSecrets(contents, holes...)
	}
	var text strings.Builder
	text.WriteString("\n")
	for line := range strings.Lines(contents) {
		line, hasNewline := strings.CutSuffix(line, "\n")
		text.WriteString("  " + report.Printable(line) + "\n")
		if !hasNewline {
			text.WriteString("(no newline at the end)\n")
		}
	}
	return text.String()
}

// mayBeConfigWithData reports whether a file's contents may be an Ignition config with data URLs.
func mayBeConfigWithData(contents string) bool {
	return strings.Contains(contents, `"ignition"`) && strings.Contains(contents, "data:")
}

// configInFile returns the text for a file that holds an Ignition config. The config's data URLs would show its
// secrets in encoded form, so the text lists its decoded items. A config that cannot be read is hidden as a whole,
// and so is a config in a file of such a config.
func (v *view) configInFile(contents string) string {
	inner := newDescriber()
	if v.isInFile || !inner.child([]byte(contents), scope{}) {
		return v.hide(contents) + "\n"
	}
	v.isInFile = true
	defer func() { v.isInFile = false }()
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(inner.items)) {
		text.WriteString(v.withoutSecrets(name) + "\n")
		for line := range strings.Lines(v.text(inner.items[name], nil)) {
			text.WriteString("  " + line)
		}
	}
	return text.String()
}

// hideCounterparts hides each word of text that stands where the other side has a secret.
//
// When a deployed config is compared with its spec, only the spec says that X in "--join X" is a secret, through the
// name of a variable. The deployed line has the previous secret in the same place. That place is recognised by the
// start of the line, up to the hidden value. A line that both sides have is left alone.
func (v *view) hideCounterparts(text, other string) string {
	const maxPrefixes = 100 // each is tried on every line
	onlyInOther := prefixesOfSecrets(other)
	for prefix := range prefixesOfSecrets(text) {
		delete(onlyInOther, prefix)
	}
	if len(onlyInOther) == 0 {
		return text
	}
	prefixes := slices.Sorted(maps.Keys(onlyInOther))[:min(len(onlyInOther), maxPrefixes)]
	isShared := map[string]bool{}
	for line := range strings.Lines(other) {
		isShared[line] = true
	}
	var hidden strings.Builder
	for line := range strings.Lines(text) {
		for _, prefix := range prefixes {
			if isShared[line] {
				break
			}
			line = v.hideWordAfter(prefix, line)
		}
		hidden.WriteString(line)
	}
	return hidden.String()
}

// prefixesOfSecrets returns the start of each line that has a hidden value, up to the first such value.
func prefixesOfSecrets(text string) map[string]bool {
	prefixes := map[string]bool{}
	for line := range strings.Lines(text) {
		if prefix, _, hasSecret := strings.Cut(line, hiddenPrefix); hasSecret {
			prefixes[prefix] = true
		}
	}
	return prefixes
}

// hideWordAfter hides the word that follows the prefix, if the line has that prefix and the word could be a secret.
// The line ends in a newline.
func (v *view) hideWordAfter(prefix, line string) string {
	rest, hasPrefix := strings.CutPrefix(line, prefix)
	if !hasPrefix || strings.HasPrefix(rest, hiddenPrefix) || strings.Contains(rest, unsetSecret) {
		return line
	}
	word := rest[:strings.IndexAny(rest, " \t\n\"'")]
	// A blank prefix fits every line. It stands for a secret on a line of its own, so it only counts for a lone word.
	isLoneWord := rest == word+"\n"
	if strings.TrimSpace(prefix) == "" && !isLoneWord {
		return line
	}
	couldBeSecret := secret.IsSecretVariable("secret", word)
	if !couldBeSecret {
		return line
	}
	return prefix + v.hide(word) + rest[len(word):]
}

// dropNumbers takes the numbers out of the hidden values of a change. Nodes that each have a secret of their own
// then share the change.
func (v *view) dropNumbers(change *Change) {
	if v.showsSecrets {
		return
	}
	for _, lines := range [][]string{change.Removed, change.Added, change.above, change.below} {
		for i, line := range lines {
			lines[i] = hiddenPattern.ReplaceAllString(line, hiddenPrefix+">")
		}
	}
}
