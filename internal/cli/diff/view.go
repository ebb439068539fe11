package diff

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/fcos-prep/fcos-prep/internal/cli/report"
	"github.com/fcos-prep/fcos-prep/internal/config/secret"
	"github.com/fcos-prep/fcos-prep/internal/pipeline"
)

// view turns items into text. It numbers the secrets that it hides, so that a change of one still shows.
type view struct {
	showsSecrets bool
	secrets      secret.Set
	numbers      map[string]int
	// isInFile says that the items are those of a config that a file holds.
	isInFile bool
}

func newView(showSecrets bool) *view {
	return &view{showsSecrets: showSecrets, numbers: map[string]int{}}
}

// learn takes in the secrets of a config. Those of either side are hidden on both.
func (v *view) learn(config *pipeline.Result) {
	if !v.showsSecrets {
		config.AddSecretsTo(&v.secrets)
	}
}

const hiddenPrefix = "<hidden value"

var numbered = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(hiddenPrefix + ` \d+>`) })

func (v *view) hide(value string) string {
	if v.numbers[value] == 0 {
		v.numbers[value] = len(v.numbers) + 1
	}
	return fmt.Sprintf("%s %d>", hiddenPrefix, v.numbers[value])
}

func (v *view) withoutSecrets(text string) string {
	if v.showsSecrets {
		return text
	}
	return v.secrets.Replace(text, v.hide)
}

// show returns the name of an item and its text on each side. The two texts always differ.
func (v *view) show(changed difference) (name, before, after string) {
	name = v.withoutSecrets(changed.item)
	before = v.text(changed.before)
	after = v.text(changed.after)
	if !v.showsSecrets {
		before = v.hideCounterparts(before, after)
		after = v.hideCounterparts(after, before)
	}
	if before == after {
		after += "(differs in bytes that are not shown here)\n"
	}
	return name, before, after
}

func (v *view) text(fields []field) string {
	var text strings.Builder
	for _, each := range fields {
		text.WriteString(report.Printable(each.key) + ":")
		switch {
		case v.isSecret(each):
			text.WriteString(" " + v.hide(each.value) + "\n")
		case each.kind == setting, each.kind == secretValue && !strings.Contains(each.value, "\n"):
			text.WriteString(" " + report.Printable(v.withoutSecrets(each.value)) + "\n")
		default:
			text.WriteString(v.block(each.value))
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
func (v *view) block(contents string) string {
	switch {
	case !utf8.ValidString(contents) || strings.Contains(contents, "\x00"):
		return fmt.Sprintf(" %d bytes of binary data, sha256 %x\n", len(contents), sha256.Sum256([]byte(contents)))
	case !v.showsSecrets && strings.Contains(contents, `"ignition"`) && strings.Contains(contents, "data:"):
		contents = v.configInFile(contents)
	default:
		contents = v.withoutSecrets(contents)
	}
	var text strings.Builder
	text.WriteString("\n")
	for line := range strings.Lines(contents) {
		line, isEnded := strings.CutSuffix(line, "\n")
		text.WriteString("  " + report.Printable(line) + "\n")
		if !isEnded {
			text.WriteString("(no newline at the end)\n")
		}
	}
	return text.String()
}

// configInFile returns an Ignition config that a file holds as its items, since its data URLs would show its secrets.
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
		for line := range strings.Lines(v.text(inner.items[name])) {
			text.WriteString("  " + line)
		}
	}
	return text.String()
}

// hideCounterparts hides a word that stands where the other side has a secret.
//
// When a deployed config is compared with its spec, only the spec says that "--join X" is a secret, through the name
// of a variable. The deployed line has the previous secret in the same place.
func (v *view) hideCounterparts(text, other string) string {
	const mostPlaces = 100
	leads := leadsOf(other)
	for lead := range leadsOf(text) {
		delete(leads, lead)
	}
	if len(leads) == 0 {
		return text
	}
	isShared := map[string]bool{}
	for line := range strings.Lines(other) {
		isShared[line] = true
	}
	places := slices.Sorted(maps.Keys(leads))[:min(len(leads), mostPlaces)]
	var hidden strings.Builder
	for line := range strings.Lines(text) {
		for i := 0; i < len(places) && !isShared[line]; i++ {
			line = v.hideWordAfter(places[i], line)
		}
		hidden.WriteString(line)
	}
	return hidden.String()
}

// leadsOf returns what stands before the first hidden value in each line that has one.
func leadsOf(text string) map[string]bool {
	leads := map[string]bool{}
	for line := range strings.Lines(text) {
		if lead, _, hasSecret := strings.Cut(line, hiddenPrefix); hasSecret {
			leads[lead] = true
		}
	}
	return leads
}

func (v *view) hideWordAfter(lead, line string) string {
	rest, hasLead := strings.CutPrefix(line, lead)
	if !hasLead || strings.HasPrefix(rest, hiddenPrefix) {
		return line
	}
	word := rest[:strings.IndexAny(rest, " \t\n\"'")]
	// A secret that has a line to itself says nothing of the lines with several words.
	isOtherKindOfLine := strings.TrimSpace(lead) == "" && word+"\n" != rest
	if isOtherKindOfLine || !secret.IsSecretVariable("secret", word) {
		return line
	}
	return lead + v.hide(word) + rest[len(word):]
}

// unnumbered makes the lines of a change alike for nodes that each have a secret of their own.
func (v *view) unnumbered(change *Change) *Change {
	for _, lines := range [][]string{change.Removed, change.Added, change.before, change.after} {
		for i := 0; i < len(lines) && !v.showsSecrets; i++ {
			lines[i] = numbered().ReplaceAllString(lines[i], hiddenPrefix+">")
		}
	}
	return change
}
