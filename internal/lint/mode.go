package lint

import (
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

var modeChecks = []check{
	{
		Code: finding.Code{
			Name: "mode-decimal", Severity: diag.Warning, Evidence: finding.AtDesk,
			Effect: "The mode lacks its leading zero, so it is read as a decimal number and gives other bits. It " +
				"is advice where the owner can still read the file.",
			Fix: "Write `0644`; in JSON, the decimal `420`.",
		},
		onNode: func(p *pass) {
			for _, entry := range p.Entries {
				at := modePos(entry.Entry)
				if looksDecimal(entry.Entry) && !p.findings.Has(finding.Butane, at) &&
					!p.findings.Has(finding.Ignition, at) {
					p.report(at, "the mode %d is decimal, and means %04o", *entry.Mode, *entry.Mode).
						Hint("write 0%d", *entry.Mode).AdviceIf(*entry.Mode&0o400 != 0)
				}
			}
		},
	},
	{
		Code: finding.Code{
			Name: "mode-unusable", Severity: diag.Warning, Evidence: finding.Booted,
			Effect: "A directory has no execute bit, so nobody but root can enter it. It is advice for one that " +
				"root owns, or that only keeps a user from a file of theirs below it.",
			Fix: "Give a directory a mode such as `0755` or `0700`.",
		},
		onNode: closedDirectories,
	},
}

func looksDecimal(entry *ignition.Entry) bool {
	typed := entry.At.Get("mode").Text()
	return entry.Mode != nil && typed != "" && typed[0] != '0' && slices.Contains([]int{
		400, 440, 444, 500, 550, 555, 600, 640, 644, 660, 664, 666, 700, 740, 744, 750, 754, 755, 770, 775, 777,
	}, *entry.Mode)
}

func closedDirectories(p *pass) {
	told := map[*ignition.Entry]bool{}
	for _, entry := range p.Entries {
		mode := modeOf(entry.Entry)
		if entry.Kind == paths.Directory && mode&0o111 == 0 && mode&0o444 != 0 && !looksDecimal(entry.Entry) &&
			!entry.Generated {
			told[entry.Entry] = true
			p.report(modePos(entry.Entry), "only root can enter %s, which has mode %04o", entry.Path, mode).
				Hint("use %04o", mode|mode&0o444>>2).
				AdviceIf(machine.IsRootsOwn(entry.User) || p.mayChangeMode(entry.Place))
		}
	}
	for _, entry := range p.Entries {
		// An owner given by id is most often one in a container, which reaches the file through a volume.
		if entry.User.Name == "" || machine.IsRootsOwn(entry.User) || entry.Generated {
			continue
		}
		for ancestor := range paths.Upward(paths.Parent(entry.Place)) {
			above := p.EntryAt(ancestor)
			if above != nil && !told[above] && above.Kind == paths.Directory && modeOf(above)&0o001 == 0 &&
				machine.IsRootsOwn(above.User) && machine.IsRootsOwn(above.Group) && !looksDecimal(above) &&
				!p.mayChangeMode(ancestor) &&
				!p.mayChangeOwner(ancestor) {
				told[above] = true
				p.report(modePos(above), "%s cannot reach %s: only root can enter %s", entry.User.Name, entry.Path,
					above.Path).
					Hint("give the directory that owner too, or mode 0711").AdviceIf(true)
			}
		}
	}
}

func modeOf(entry *ignition.Entry) int {
	switch {
	case entry.Mode != nil:
		return *entry.Mode
	case entry.Kind == paths.Directory:
		return 0o755
	}
	return 0o644
}

func modePos(entry *ignition.Entry) diag.Position { return entry.At.Near("mode", "path").Pos() }
