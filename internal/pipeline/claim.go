package pipeline

import (
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/input/variable"
	"github.com/fcos-prep/fcos-prep/internal/model/identity"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

// Claim is a static address or the host name of a node. It has all that a finding about it needs, and keeps nothing
// else of the run in memory, as a build keeps the claims of all its nodes.
type Claim struct {
	identity.Claim
	// setAt is where the user can change it: the variable that gives it, or else its line.
	setAt diag.Position
	// isAccepted says that the spec or the caller accepts a finding about it. The inventory's comments are not asked.
	isAccepted bool
	// isSecret says that no message may show it.
	isSecret bool
}

func (c Claim) code() finding.Code {
	if c.IsAddress() {
		return finding.SharedAddress
	}
	return finding.SharedHostName
}

// Claims returns the addresses and the host name of a node of an inventory, each once. The run must not have failed.
func (r *Result) Claims() (claims []Claim) {
	isClaimed := map[string]bool{}
	for _, found := range identity.Of(r.Merged) {
		if isClaimed[found.Key()] {
			continue
		}
		isClaimed[found.Key()] = true
		found.Text = strings.Clone(found.Text) // a substring would keep the whole file in memory
		claim := Claim{Claim: found, setAt: r.run.originOf(found)}
		claim.isSecret = r.run.holdsSecretValue(claim)
		claim.isAccepted = r.Allows(claim.code()) || r.run.hasCommentFor(claim.code(), found.At.InFile(), claim.setAt)
		claims = append(claims, claim)
	}
	return claims
}

// hasCommentFor reports whether a comment in a spec or a local file accepts a code at one of some places.
func (r *run) hasCommentFor(code finding.Code, places ...diag.Position) bool {
	files := sources{}
	for _, doc := range r.files.Documents {
		files[doc.Name] = newSource(doc)
	}
	files.addEmbedded(r.embeds)
	return slices.ContainsFunc(places, func(at diag.Position) bool { return files.accept(code.Name, at) })
}

// holdsSecretValue reports whether a secret has gone into a claim's line.
func (r *run) holdsSecretValue(claim Claim) bool {
	return slices.ContainsFunc(r.files.Vars.Secrets().Uses, func(use variable.SecretUse) bool {
		return isOnSameLine(use.At, claim.At)
	})
}

func isOnSameLine(a, b finding.Position) bool { return a.File == b.File && a.Line == b.Line }

// originOf returns the place of the value that gives a claim, or else the claim's line.
//
// It follows the variables on that line, and the variables in their definitions, to the values that are a part of the
// claim. With address: "192.0.2.${number}", that is the value of number. Among several values, one that the node's own
// entry sets wins.
func (r *run) originOf(claim identity.Claim) diag.Position {
	var names []string
	for _, use := range r.uses {
		if isOnSameLine(use.At, claim.At) {
			names = slices.AppendSeq(names, variable.Mentions("${"+use.Source+"}"))
		}
	}
	origin := claim.At.InFile()
	isFound := false
	isSeen := map[string]bool{}
	for i := 0; i < len(names); i++ {
		name := names[i]
		if isSeen[name] || r.files.Vars.DefinedAt(name).File == "" {
			continue
		}
		isSeen[name] = true
		definition := r.files.Vars.Definition(name)
		names = slices.AppendSeq(names, variable.Mentions(definition.Text()))
		value := partOfClaim(definition, claim, r.node.Name)
		switch {
		case value == nil:
		case r.node.Sets(name):
			return value.Pos().InFile()
		case !isFound:
			origin = value.Pos().InFile()
			isFound = true
		}
	}
	return origin
}

// partOfClaim returns the first scalar in a value that holds a claim or is a part of it, or nil.
// In a map that has the node's name as a key, it looks only there.
func partOfClaim(value *yamldoc.Node, claim identity.Claim, node string) *yamldoc.Node {
	if own := value.Get(node); own != nil {
		return partOfClaim(own, claim, node)
	}
	if hasWord(value.Text(), claim.Text) || hasWord(claim.Text, value.Text()) {
		return value
	}
	inner := slices.Clone(value.Elements())
	for _, pair := range value.Entries() {
		inner = append(inner, pair.Value)
	}
	for _, item := range inner {
		if found := partOfClaim(item, claim, node); found != nil {
			return found
		}
	}
	return nil
}
