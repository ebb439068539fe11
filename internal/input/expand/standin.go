package expand

import (
	"crypto/sha512"
	"encoding/binary"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/input/variable"
	"github.com/fcos-prep/fcos-prep/internal/syntax/jsonschema"
	"github.com/fcos-prep/fcos-prep/internal/syntax/lazyregexp"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// keysForAnyText are the keys for which Butane accepts the plain stand-in of an unset secret.
var keysForAnyText = []string{
	"inline", "contents", "password_hash", "ssh_authorized_keys", "value", "gecos", "groups", "primary_group", "shell",
	"home_dir", "target", "should_exist", "should_not_exist", "kernel_arguments", "options", "mount_options",
	"open_options", "no_proxy", "thumbprint",
}

// misfitStandInInChild matches a stand-in in an embedded config where Ignition wants a URL, a path, a number or
// a boolean. The config is only text here, so no other stand-in can be fitted to that key.
var misfitStandInInChild = lazyregexp.New(`(?:\b(?:source|url|hash|path|device|format|name)` +
	`"?\s*:\s*["']?(?:data:[^,]*,|sha\d+-)?|` +
	`"\s*:\s*|\b(?:[ug]?id|mode|enabled):\s*)__SECRET_`)

// fitStandIn takes a text that holds the stand-in of an unset secret, and returns a text that Butane accepts for the
// key: a number for uid, say, or a URL for source. ok is false if there is no such text. It is also false if any
// choice would mislead the checks, as a made-up format of a filesystem would.
func fitStandIn(text string, at place) (fitted string, ok bool) {
	standIn := variable.FirstStandIn(text)
	digest := sha512.Sum512([]byte(text))
	isWhole := strings.TrimSpace(text) == standIn
	switch {
	case at.key == "uid", at.key == "gid", at.key == "id":
		// These are above the ids of any account that is numbered by hand.
		const firstID = 1 << 29
		const ids = 1 << 29
		return strconv.Itoa(firstID + int(binary.BigEndian.Uint32(digest[:])%ids)), true
	case strings.HasSuffix(at.key, "mode"):
		return "0700", true
	case at.wants(jsonschema.Boolean):
		return strconv.FormatBool(at.key == "enabled" || at.key == "should_exist"), true
	case at.isChildText():
		return text, !isWhole && !misfitStandInInChild.MatchString(text)
	case slices.Contains(keysForAnyText, at.key):
		return text, true
	case at.key == "name":
		// A unit's name must end in its type.
		return text, at.file == "" || !variable.EndsInStandIn(text)
	case at.key == "path":
		return text, path.IsAbs(text)
	case at.key == "hash":
		return fmt.Sprintf("sha512-%x", digest), true
	case at.key == "source" && strings.HasPrefix(text, "data:"):
		return "data:," + standIn, !at.inChild
	case at.key == "source", at.key == "url", strings.HasSuffix(at.key, "_proxy"):
		if parsed, err := url.Parse(text); err == nil && strings.HasPrefix(parsed.Scheme, "http") {
			return text, true
		}
		return "https://" + standIn + ".invalid/", true
	}
	return text, false
}

// fit makes an expanded scalar with a stand-in acceptable for its key, or has its item left out.
func (e *Expander) fit(expanded *yamldoc.Node, at place) *yamldoc.Node {
	fitted, ok := fitStandIn(expanded.Value, at)
	if !ok {
		e.Vars.NoteUnknown(expanded.Pos())
		e.leavesItemOut = at.isInItem
		return &yamldoc.Node{Kind: yamldoc.Scalar, Tag: yamldoc.Null, Position: expanded.Position}
	}
	if fitted != expanded.Value || at.isChildText() {
		e.Vars.NoteUncertainItem(expanded.Pos())
	}
	if fitted != expanded.Value {
		expanded.Value = fitted
		e.noteWholeSecret(expanded, at, true)
	}
	if at.isTyped() {
		e.convert(expanded, at)
	}
	return expanded
}

// noteWholeSecret records that all of a scalar's text is a secret.
func (e *Expander) noteWholeSecret(scalar *yamldoc.Node, at place, isStandIn bool) {
	whole := variable.Hole{End: len(scalar.Value), IsStandIn: isStandIn}
	e.Vars.NoteFilled(variable.Filled{Key: at.key, Text: scalar.Value, Holes: []variable.Hole{whole}})
}

// withoutHashOfStandIn drops the hash and the compression of a resource whose data: URL holds a stand-in, as both
// describe the real contents. It returns any other map as it is.
func withoutHashOfStandIn(resource *yamldoc.Node) *yamldoc.Node {
	source := resource.Get("source").Text()
	if strings.HasPrefix(source, "data:") && variable.FirstStandIn(source) != "" {
		return resource.With("compression", nil).With("verification", nil)
	}
	return resource
}

// isLineOfItsOwn reports whether a value stands alone on its line, between the text before it and the text after it.
func isLineOfItsOwn(before, after string) bool {
	before = strings.TrimRight(before, " \t")
	after = strings.TrimLeft(after, " \t\r")
	return (before == "" || strings.HasSuffix(before, "\n")) && (after == "" || strings.HasPrefix(after, "\n"))
}
