package homes

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/finding/suggest"
	"github.com/fcos-prep/fcos-prep/internal/lint/check"
	"github.com/fcos-prep/fcos-prep/internal/lint/facts"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

var (
	homeParentRoot = finding.Code{
		Name: "home-parent-root", Severity: diag.Warning, Evidence: finding.Booted,
		Effect: "Ignition creates missing parents as root. With `~/.config` or `~/.local` root's, the user's " +
			"programs cannot write there, and rootless Podman refuses to run. It is advice for other " +
			"directories, and where another config may declare them.",
		Fix: "Name the user under `accounts.rootless`, or list each parent under `storage.directories`, with its " +
			"`user` and `group`.",
	}
	homeFileRoot = finding.Code{
		Name: "home-file-root", Severity: diag.Warning, Evidence: finding.Booted,
		Effect: "A file in a user's home names no owner, so it is root's. It is a warning where the user " +
			"needs it and cannot read it, and advice where they only cannot change it.",
		Fix: "Set `user` and `group`, or name the user under `accounts.rootless`.",
	}
	lingerMissing = finding.Code{
		Name: "linger-missing", Severity: diag.Warning, Evidence: finding.Upstream,
		Effect: "A user's units start at boot only if the user lingers; otherwise they run from login to " +
			"logout. It is advice unless the file for lingering has a misspelt name.",
		Fix: "Name the user under `accounts.rootless`, or write the empty file `/var/lib/systemd/linger/USER`.",
	}
	subIDMissing = finding.Code{
		Name: "subid-missing", Severity: diag.Warning, Evidence: finding.Booted,
		Effect: "The user runs containers but has no subordinate ids: useradd gives a system account none, " +
			"and overwriting `/etc/subuid` drops them. Podman cannot unpack most images.",
		Fix: "Name the user under `accounts.rootless`, or append `USER:START:65536` to `/etc/subuid` and " +
			"`/etc/subgid`.",
	}
	subIDInvalid = finding.Code{
		Name: "subid-invalid", Severity: diag.Warning, Evidence: finding.Upstream,
		Effect: "A line of `/etc/subuid` or `/etc/subgid` is not `USER:START:COUNT`, so it is ignored. It is " +
			"advice for ranges that overlap, with which one user's containers own the other's files.",
		Fix: "Give each user a range of its own.",
	}
	rootlessNoHome = finding.Code{
		Name: "rootless-no-home", Severity: diag.Error, Evidence: finding.Upstream,
		Effect: "A rootless user keeps its units and its containers' storage in its home, so it needs one of " +
			"its own that it can write to. root is never rootless.",
		Fix: "Give the user a `home_dir`, such as `/var/lib/NAME`.",
	}
	rootlessHomeLate = finding.Code{
		Name: "rootless-home-late", Severity: diag.Error, Assumed: true, Evidence: finding.Booted,
		Effect: "The rootless user's units are in a home that the boot does not wait for, so the user's systemd " +
			"may start first and find none. It can be made to wait only if the uid is known.",
		Fix: "Give the user a `uid`.",
	}
)

var homeChecks = []check.Check{
	{
		Reports:  []finding.Code{homeParentRoot},
		Requires: []check.Requirement{chownedPaths, facts.ChownTargets, facts.UsersByName},
		OnNode:   parentsLeftToRoot,
	},
	{
		Reports:  []finding.Code{homeFileRoot},
		Requires: []check.Requirement{facts.ChownTargets, facts.UsedPaths},
		OnNode:   filesLeftToRoot,
	},
	{
		Reports:  []finding.Code{lingerMissing},
		Requires: []check.Requirement{facts.Boot, facts.UsersByName},
		OnNode:   usersWithoutLinger,
	},
	{
		Reports:  []finding.Code{subIDMissing},
		Requires: []check.Requirement{facts.CommandsByProgram, facts.CommandsByUnit, facts.UsersByName, rootlessUsers},
		OnNode:   usersWithoutSubordinateIDs,
	},
	{
		Reports: []finding.Code{subIDInvalid},
		OnNode:  invalidSubordinateIDs,
	},
	{
		Reports: []finding.Code{rootlessNoHome},
		InPlan: func(p *check.Pass, planned *plan.Plan) {
			for _, user := range planned.Accounts.Rootless {
				if user.Name == "root" {
					p.Report(rootlessNoHome, user.At.Pos(), "root cannot be rootless").
						Hint("name another user; root's Quadlets go in %s", machine.QuadletDirectory)
				} else if user.Home == "" {
					p.Report(rootlessNoHome, user.At.Pos(), "%s has no home of its own to keep containers in",
						user.Name).
						Hint("give it a home_dir, such as /var/lib/%s", user.Name)
				}
			}
		},
	},
	{
		Reports: []finding.Code{rootlessHomeLate},
		InPlan:  lateHomes,
	},
}

func lateHomes(p *check.Pass, planned *plan.Plan) {
	isUnit := func(owned plan.Owned) bool { return strings.Contains(owned.Place, "/systemd/") }
	for _, user := range planned.Accounts.Rootless {
		if user.HomeIsLate && user.UID == nil && slices.ContainsFunc(user.Owned, isUnit) {
			p.Report(rootlessHomeLate, user.At.Pos(),
				"the units of %s may not start: the boot does not wait for its home, %s", user.Name, user.Home).
				Hint("give the user a uid, and its units will wait for the home")
		}
	}
}

// orRootless ends a hint with the key that does the same.
func orRootless(user string) string { return "; or add accounts: {rootless: [" + user + "]}" }

func isOwnedBy(p *check.Pass, entry *ignition.Entry, user string) bool {
	account := p.Users.Find(user)
	return entry.User.Name == user ||
		(entry.User.ID != nil && account != nil && account.ID != nil && int(*account.ID) == *entry.User.ID)
}

func parentsLeftToRoot(p *check.Pass) {
	type left struct {
		entry machine.Entry
		home  *machine.Home
		harms bool
	}
	found := map[string]*left{}
	var order []string
	for _, entry := range p.Entries {
		home := p.HomeHolding(entry.Place)
		if home == nil || entry.Generated {
			continue
		}
		owned := isOwnedBy(p, entry.Entry, home.User)
		forContainers := strings.Contains(entry.Place, "/containers/")
		top := topmostRootOwned(p, entry, home)
		isShared := slices.Contains([]string{"/.config", "/.local", "/.local/share", "/.cache", "/.config/containers"},
			strings.TrimPrefix(top, home.Place))
		if top == "" || (!owned && !isShared) {
			continue
		}
		if found[top] == nil {
			found[top] = &left{entry: entry, home: home}
			order = append(order, top)
		}
		harms := isShared && ((owned && entry.Kind == paths.Directory && !p.Config.Partial) ||
			(forContainers && facts.ConfiguresUser(p, home.User)))
		if harms && !found[top].harms {
			*found[top] = left{entry, home, true}
		}
	}
	for _, top := range order {
		if l := found[top]; !isChownedAtBoot(p, top) {
			p.Report(homeParentRoot, check.PathPos(l.entry.Entry), "%s will belong to root, so %s cannot write in it",
				top, l.home.User).
				Hint("list it, and each directory below it, under storage.directories with user: {name: %s} and "+
					"group: {name: %[1]s}%s", l.home.User, orRootless(l.home.User)).
				AdviceIf(!l.harms || facts.IsPlaceholder(top) || facts.MayChangeOwner(p, top))
		}
	}
}

// isChownedAtBoot reports whether tmpfiles.d names a directory, or a chown names it or a directory above it.
// Unlike facts.MayChangeOwner, it counts only literal, absolute paths.
func isChownedAtBoot(p *check.Pass, directory string) bool {
	_, isChowned := paths.Closest(chownedPaths.Of(p), directory)
	return isChowned || len(p.TmpfilesAt(directory)) > 0
}

// chownedPaths holds each literal, absolute path in a chown command, resolved.
var chownedPaths = &check.Analysis[map[string]bool]{
	Requires: []check.Requirement{facts.CommandsByProgram},
	Compute: func(p *check.Pass) map[string]bool {
		chowned := map[string]bool{}
		for _, command := range facts.CommandsByProgram.Of(p)["chown"] {
			for _, word := range command.Words {
				if path.IsAbs(word) && machine.IsLiteral(word) {
					chowned[p.Resolve(path.Clean(word))] = true
				}
			}
		}
		return chowned
	},
}

// topmostRootOwned returns the highest directory between a home and an entry that is left to root, or "".
func topmostRootOwned(p *check.Pass, entry machine.Entry, home *machine.Home) (top string) {
	start := paths.Parent(entry.Place)
	if entry.Kind == paths.Directory {
		start = entry.Place
	}
	for ancestor := range paths.Upward(start) {
		if !paths.Below(ancestor, home.Place) {
			break
		}
		declared := p.EntryAt(ancestor)
		// Ignition makes these as the user when it writes keys.
		forKeys := paths.Within(home.Place+"/.ssh/authorized_keys.d", ancestor) &&
			(home.Item == nil || len(home.Item.SSHKeys) > 0)
		if !forKeys && (declared == nil || declared.User == (ignition.Owner{})) {
			top = ancestor
		}
	}
	return top
}

func filesLeftToRoot(p *check.Pass) {
	advised := map[string]bool{}
	for _, entry := range p.Entries {
		home := p.HomeHolding(entry.Place)
		if home == nil || entry.Generated || entry.Kind != paths.File || entry.User != (ignition.Owner{}) ||
			!strings.HasPrefix(entry.Place, home.Place+"/.") || facts.MayChangeOwner(p, entry.Place) {
			continue
		}
		_, isQuadlet := p.QuadletManager(entry.Place)
		_, _, isUnit := p.UserUnitDirectory(entry.Place)
		needed := isQuadlet || isUnit || (paths.Below(entry.Place, home.Place+"/.ssh") &&
			!facts.UsedPaths.Of(p)[entry.Place])
		hint := "add user: {name: " + home.User + "} and group: {name: " + home.User + "}" + orRootless(home.User)
		switch {
		case facts.ModeOf(entry.Entry)&0o004 == 0 && machine.IsRootsOwn(entry.Group) && needed:
			p.Report(homeFileRoot, check.PathPos(entry.Entry), "%s cannot read %s, which is root's and has mode %04o",
				home.User, entry.Path, facts.ModeOf(entry.Entry)).Hint("%s", hint)
		case !advised[home.Place]:
			advised[home.Place] = true
			p.Report(homeFileRoot, check.PathPos(entry.Entry), "%s will belong to root, so %s cannot change it",
				entry.Path, home.User).
				Hint("%s", hint).AdviceIf(true)
		}
	}
}

func usersWithoutLinger(p *check.Pass) {
	var lingering []string
	for _, entry := range p.Entries {
		if paths.Parent(entry.Place) == machine.LingerDirectory {
			lingering = append(lingering, path.Base(entry.Place))
		}
	}
	lingeringNames := suggest.NewIndex(lingering)
	told := map[string]bool{}
	for _, unit := range p.Written() {
		user := unit.Manager.User
		// A uid or the directory of all users may mean whoever lingers.
		isNamed := user != "" && !systemd.IsNumber(user)
		if !unit.Manager.IsUsers || told[user] || unit.Name.Type() == systemd.Socket || !facts.IsMeantToRun(p, unit) ||
			p.Config.Partial ||
			p.Lingers(user) || (!isNamed && (len(lingering) > 0 || unit.Quadlet == nil)) {
			continue
		}
		told[user] = true
		if meant, isNear := lingeringNames.Nearest(user); isNear && p.Users.Find(meant) == nil &&
			facts.ConfiguresUser(p, user) {
			p.Report(lingerMissing, check.PathPos(p.EntryAt(path.Join(machine.LingerDirectory, meant))),
				"there is no user %s, so %s does not linger", check.Quoted(meant), user).
				Hint("name the file %s", user)
			continue
		}
		if !isNamed {
			user = "USER"
		}
		p.Report(lingerMissing, check.NamePos(unit),
			"%s starts only when its user logs in, since that user does not linger", check.FileName(unit)).
			Hint("add the empty file %s/%s%s", machine.LingerDirectory, user, orRootless(user)).AdviceIf(true)
	}
}

var subordinateFiles = []string{"/etc/subuid", "/etc/subgid"}

func usersWithoutSubordinateIDs(p *check.Pass) {
	told := map[string]bool{}
	for _, unit := range p.Written() {
		user := unit.Manager.User
		runsPodman := slices.ContainsFunc(facts.CommandsByUnit.Of(p)[unit], func(command machine.Command) bool {
			name, arguments := command.Name()
			return name == "podman" && slices.Contains(arguments, "run") && !slices.Contains(arguments, "--remote") &&
				len(command.Unwrapped()) == len(command.Words)
		})
		if !unit.Manager.IsUsers {
			user = unit.Last("Service", "User").Value
		}
		account := p.Users.Find(user)
		if (unit.Quadlet == nil && !runsPodman) || account == nil ||
			(account.At == nil && user != p.System.Accounts.Admin) || told[user] || user == "root" ||
			rootlessUsers.Of(p)[user] {
			continue
		}
		told[user] = true
		for _, file := range subordinateFiles {
			if !hasRange(p, account, file) && !facts.RunsAny(p, "usermod") && !p.Mentions(file) {
				at := account.At.Near("system", "uid", "name").Pos()
				if entry := p.EntryAt(file); entry != nil && entry.Contents != nil {
					at = check.PathPos(entry)
				}
				p.Report(subIDMissing, at, "%s runs containers, but gets no subordinate ids in %s", user, file).
					Also(check.NamePos(unit), "this is one").
					Hint("append a line such as %s:2000000:65536 to /etc/subuid and /etc/subgid%s", user,
						orRootless(user)).
					AdviceIf(p.Config.Partial)
				break
			}
		}
	}
}

// rootlessUsers are those to whom a generated script gives subordinate ids.
var rootlessUsers = &check.Analysis[map[string]bool]{
	Requires: []check.Requirement{facts.Recovered},
	Compute: func(p *check.Pass) map[string]bool {
		names := map[string]bool{}
		for _, user := range facts.Recovered.Of(p).Accounts.Rootless {
			names[user.Name] = true
		}
		return names
	},
}

func hasRange(p *check.Pass, account *machine.Account, file string) bool {
	entry := p.EntryAt(file)
	if entry != nil {
		for _, text := range entry.Texts() {
			starts := func(name string) bool { return strings.Contains("\n"+text.Data, "\n"+name+":") }
			if text.URL != "" || facts.IsPlaceholder(text.Data) || starts(account.Name) ||
				(account.ID != nil && starts(strconv.Itoa(int(*account.ID)))) {
				return true
			}
		}
	}
	items := facts.UsersByName.Of(p)[account.Name]
	return !account.System && (len(items) == 0 || !items[0].System) && (entry == nil || entry.Contents == nil)
}

func invalidSubordinateIDs(p *check.Pass) {
	for _, file := range subordinateFiles {
		var ranges []idRange
		for line := range facts.LinesOf(p.EntryAt(file)) {
			fields := append(strings.Split(line.Text, ":"), "", "")
			start, startErr := strconv.ParseUint(fields[1], 10, 32)
			count, countErr := strconv.ParseUint(fields[2], 10, 32)
			if startErr != nil || countErr != nil {
				p.Report(subIDInvalid, line.At, "this line of %s is ignored", file).Hint("write USER:START:COUNT").
					AdviceIf(facts.IsPlaceholder(line.Text))
				continue
			}
			ranges = append(ranges,
				idRange{user: fields[0], start: start, end: start + count, at: line.At, order: len(ranges)})
		}
		reportOverlaps(p, ranges)
	}
}

func reportOverlaps(p *check.Pass, ranges []idRange) {
	tree := newRangeTree(ranges)
	for _, later := range ranges {
		earlier := ranges[tree.firstOverlap(later, later.order)]
		// A range of one id is the usual way to share an account with a container.
		if earlier.order < later.order && min(later.count(), earlier.count()) > 1 {
			p.Report(subIDInvalid, later.at, "this range overlaps that of %s", check.Quoted(earlier.user)).
				Also(earlier.at, "that range").Hint("start at %d or later", earlier.end).AdviceIf(true)
		}
	}
}
