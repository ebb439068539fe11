package pipeline

import (
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

// settleNoLogin keeps the advice that nobody can log in, or drops it. That advice is about the whole config, so a
// comment on any line accepts it, and a node of an inventory gets it at the inventory, as all other nodes do.
//
// It is dropped for a running node, which has its way in already. It is also dropped if the config is refused or has
// an unknown key, as the login may be in the part that is at fault.
func (r *run) settleNoLogin(findings []diag.Finding, files sources) []diag.Finding {
	at := slices.IndexFunc(findings, func(found diag.Finding) bool { return found.Code == finding.NoLogin.Name })
	if at < 0 {
		return findings
	}
	mayBeConsequence := r.refuses(findings) || slices.ContainsFunc(findings, finding.IsUnusedKey)
	if r.purpose.isForRunningNode || mayBeConsequence || files.acceptAnywhere(finding.NoLogin.Name) {
		return slices.Delete(findings, at, at+1)
	}
	if r.inventory != nil {
		findings[at].File = r.inventory.Name
	}
	return findings
}

// acceptAnywhere reports whether any comment accepts a code.
func (s sources) acceptAnywhere(code diag.Code) bool {
	for _, file := range s {
		for _, comment := range file.comments {
			if slices.Contains(comment.Codes, code) {
				return true
			}
		}
	}
	return false
}
