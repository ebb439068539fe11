package settings

import (
	"path"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/lint/check"
	"github.com/fcos-prep/fcos-prep/internal/lint/facts"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/syntax/lazyregexp"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/placeholder"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

var extensionName = finding.Code{
	Name: "extension-name", Severity: diag.Warning, Evidence: finding.Upstream,
	Effect: "systemd uses the image of a system extension only if the file's name ends in `.raw`. The part before " +
		"`.raw` must be the name that the image gives itself, which usually has no version.",
	Example: `
variant: flatcar
storage:
  files:
    - path: /etc/extensions/tailscale.img
      contents:
        source: https://example.com/tailscale.img`,
	Fix: "Name the file, or a link to it, `NAME.raw`.",
}

var extensionChecks = []check.Check{
	{
		Reports:  []finding.Code{extensionName},
		Requires: []check.Requirement{facts.UsedPaths},
		OnNode: func(p *check.Pass) {
			for _, entry := range p.Entries {
				if entry.Kind != paths.Directory && facts.IsExtensionDirectory(paths.Parent(entry.Place)) {
					checkExtensionName(p, entry)
				}
			}
		},
	},
}

// releaseSuffix finds where a version or an architecture starts in the name of a download.
var releaseSuffix = lazyregexp.New(`[-.](v?\d+\.\d|v\d+$|\d[\d-]*-(x86|arm64)|x86|amd64|arm64|aarch64|latest)`)

// checkExtensionName takes a file or link in a directory of extensions.
//
// An image NAME.raw must hold extension-release.NAME, where systemd leaves out all from the first _ or + of NAME
// (path_extract_image_name in its os-util.c). A link without that suffix may lead to a directory.
func checkExtensionName(p *check.Pass, entry machine.Entry) {
	file := path.Base(entry.Place)
	target := p.Resolve(entry.Place)
	if facts.IsSetAside(file) || placeholder.In(file) || target == "/dev/null" {
		return
	}
	name, isImage := strings.CutSuffix(file, ".raw")
	if !isImage && belongsToImage(p, entry.Place) {
		return
	}
	name = name[:strings.IndexAny(name+"_", "_+")]
	version := releaseSuffix.FindStringIndex(name)
	switch {
	case !isImage && p.KindAt(target) == paths.File && !facts.IsNamedInConfig(p, entry.Place):
		p.Report(extensionName, check.PathPos(entry.Entry), "systemd does not use %s as an extension", file).
			Hint("%s", hintForOtherSuffix(path.Ext(target)))
	case isImage && version != nil && version[0] > 0:
		p.Report(extensionName, check.PathPos(entry.Entry),
			"systemd merges this extension only if the image has a file extension-release.%s", name).
			Hint("name it %s.raw, as most images have extension-release.%[1]s", name[:version[0]]).AdviceIf(true)
	}
}

// belongsToImage reports whether a file holds an image's checksum or signature, as NAME.verity does.
func belongsToImage(p *check.Pass, place string) bool {
	suffix := path.Ext(place)
	stem := strings.TrimSuffix(strings.TrimSuffix(place, suffix), ".raw")
	isForVerity := slices.Contains([]string{".verity", ".roothash", ".usrhash", ".p7s"}, suffix)
	return isForVerity || strings.Contains(place, "SUMS") || p.EntryAt(stem+".raw") != nil
}

// hintForOtherSuffix is for an image whose name does not end in .raw. A packed image needs more than another name.
func hintForOtherSuffix(suffix string) string {
	switch suffix {
	case ".gz":
		return "give its contents compression: gzip, and end its name in .raw"
	case ".xz", ".zst", ".bz2":
		return "fetch an image that is not compressed, and end its name in .raw: Ignition unpacks only gzip"
	}
	return "end its name in .raw"
}
