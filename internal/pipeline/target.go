package pipeline

import (
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/finding/suggest"
	"github.com/fcos-prep/fcos-prep/internal/model/distro"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// fallbackTarget returns the target for files that name none. It comes from the options, from the snapshot (see
// loadSnapshot), or else is the default variant.
func (r *run) fallbackTarget() distro.Target {
	if r.Target.Name == "" {
		return distro.Target{Variant: distro.Variants()[0]}
	}
	return r.Target
}

// withOneVariant lets files of different variants be joined where one beats another, as Terraform's ct_config does.
//
// The leader is the first file that no other includes, and its variant is the config's. Each file of another variant
// that beats the leader or is beaten by it loses its variant. Its version becomes the version of the leader's variant
// that has the same keys. Files for MachineConfigs take no part.
func (r *run) withOneVariant(roots []*yamldoc.Node) []*yamldoc.Node {
	variantOf := func(root *yamldoc.Node) (variant distro.Variant, takesPart bool) {
		variant, known := distro.FindVariant(root.Get("variant").Text())
		return variant, known && !variant.System().ManagedByOperator
	}
	var leader *yamldoc.Node
	for _, root := range roots {
		if _, takesPart := variantOf(root); takesPart && (leader == nil || r.files.Includes(root, leader)) {
			leader = root
		}
	}
	leaderVariant, _ := variantOf(leader)
	settled := slices.Clone(roots)
	for i, root := range roots {
		own, takesPart := variantOf(root)
		if !takesPart || own.Name == leaderVariant.Name {
			continue
		}
		if !r.files.Beats(root, leader) && !r.files.Beats(leader, root) {
			continue
		}
		settled[i] = root.With("variant", nil).With("version", nil)
		version := root.Get("version")
		if leaderVariant.MixesVersions && slices.Contains(own.Versions, version.Text()) {
			equivalent := *version
			equivalent.Value = leaderVariant.VersionLike(own, version.Text())
			settled[i] = settled[i].With("version", &equivalent)
		}
	}
	return settled
}

// settleTarget returns the variant and version of the joined config. fallback supplies what no file names.
func settleTarget(roots []*yamldoc.Node, fallback distro.Target, findings *finding.List) (distro.Target, bool) {
	before := findings.Len()
	target := fallback
	named := settleVariant(roots, findings)
	if named != nil && named.Text() != fallback.Name {
		variant, ok := distro.FindVariant(named.Text())
		if !ok {
			findings.Add(finding.TargetUnsupported, named.Pos(), "variant %s is not known", named.Describe()).
				Hint("%s", suggest.OneOf(named.Text(), distro.VariantNames()))
		}
		target = distro.Target{Variant: variant}
	}
	if findings.Len() > before {
		return target, false
	}
	if version := settleVersion(roots, target.Variant, findings); version != nil {
		target.Version = version.Text()
	} else if target.Version == "" {
		target.Version = target.DefaultVersion
	}
	if target.Version == "" && findings.Len() == before {
		if named == nil {
			named = roots[len(roots)-1]
		}
		findings.Add(finding.TargetUnsupported, named.Pos(), "variant %s needs its version", target.Name).
			Hint("add version: %s, or whichever your system runs", target.NewestStable())
	}
	return target, findings.Len() == before
}

// settleVariant returns the first variant that a file names, or nil. It reports each file that names another.
func settleVariant(roots []*yamldoc.Node, findings *finding.List) (first *yamldoc.Node) {
	for _, root := range roots {
		switch variant := root.Get("variant"); {
		case variant.IsNull():
		case first == nil:
			first = variant
		case variant.Text() != first.Text():
			findings.Add(finding.Conflict, variant.Pos(), "variant is %s here and %s in another file",
				variant.Describe(), first.Describe()).
				Also(first.Pos(), "the other variant").
				Hint("drop variant and version from the shared file, or add override: true where it is included")
		}
	}
	return first
}

// settleVersion returns the highest version that a file names, or nil. It reports each version that the variant lacks.
func settleVersion(roots []*yamldoc.Node, variant distro.Variant, findings *finding.List) (highest *yamldoc.Node) {
	for _, root := range roots {
		version := root.Get("version")
		rank := slices.Index(variant.Versions, version.Text())
		switch {
		case version.IsNull():
		case rank < 0:
			hint := "use one of: " + strings.Join(variant.Versions, ", ")
			if slices.Contains(variant.Versions, version.Text()+".0") {
				hint = "write " + version.Text() + ".0"
			}
			findings.Add(finding.TargetUnsupported, version.Pos(), "variant %s has no version %s",
				variant.Name, version.Describe()).
				Hint("%s", hint)
		case highest != nil && !variant.MixesVersions && version.Text() != highest.Text():
			findings.Add(finding.Conflict, version.Pos(), "version is %s here and %s in another file",
				version.Describe(), highest.Describe()).
				Also(highest.Pos(), "the other version").
				Hint("the files of one %s config need the same version", variant.Name)
		case rank > slices.Index(variant.Versions, highest.Text()):
			highest = version
		}
	}
	return highest
}
