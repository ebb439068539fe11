package change

import (
	"maps"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/emit"
	"github.com/fcos-prep/fcos-prep/internal/host"
	"github.com/fcos-prep/fcos-prep/internal/host/record"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/pkg/users"
)

// comingID stands for the id of an account that the plan creates. The run plans again once the id is known.
const comingID users.ID = 1<<32 - 2

// accountTable has the node's accounts as they are after the actions planned so far.
type accountTable struct {
	node host.Observer
	// lines has an account's line by its name or id. It is empty for an account that does not exist.
	lines map[accountKey]string
	// inEtc says which accounts have their line in /etc, where the system's tools can change it.
	inEtc map[accountKey]bool
	// passwords has the second field of the shadow files. passwordErr is why one of them could not be read.
	passwords   map[accountKey]string
	passwordErr error
	// keyDirectories has the user of each directory from a home down to the file of that user's SSH keys.
	keyDirectories map[string]users.User
}

type accountKey struct {
	database machine.Database
	nameOrID string
}

// newAccountTable reads the files in /etc, which spares asking NSS about most accounts.
func newAccountTable(node host.Observer) *accountTable {
	table := &accountTable{
		node: node, lines: map[accountKey]string{}, inEtc: map[accountKey]bool{}, passwords: map[accountKey]string{},
		keyDirectories: map[string]users.User{},
	}
	for _, database := range []machine.Database{machine.Passwd, machine.Group} {
		text, _ := node.ReadFile(database.File())
		// Of two lines with one name or id, the first counts.
		for _, line := range slices.Backward(strings.Split(text, "\n")) {
			table.add(database, line)
		}
		shadow, err := node.ReadFile("/etc/" + database.Shadow())
		if err != nil && database == machine.Passwd {
			table.passwordErr = err
		}
		for line := range strings.Lines(shadow) {
			if fields := strings.Split(line, ":"); len(fields) > 2 {
				table.passwords[accountKey{database, fields[0]}] = fields[1]
			}
		}
	}
	return table
}

func (a *accountTable) add(database machine.Database, line string) {
	if name, id, err := database.ParseLine(line); err == nil {
		a.lines[accountKey{database, name}] = line
		a.lines[accountKey{database, id.String()}] = line
		a.inEtc[accountKey{database, name}] = true
	}
}

func (a *accountTable) line(database machine.Database, nameOrID string) string {
	key := accountKey{database, nameOrID}
	if _, isKnown := a.lines[key]; !isKnown {
		a.lines[key] = a.node.LookUp(database, nameOrID)
	}
	return a.lines[key]
}

func (a *accountTable) user(name string) (user users.User, exists bool) {
	user, err := users.ParseUser(a.line(machine.Passwd, name))
	return user, err == nil
}

func (a *accountTable) group(name string) (group users.Group, exists bool) {
	group, err := users.ParseGroup(a.line(machine.Group, name))
	return group, err == nil
}

func (a *accountTable) idOf(database machine.Database, name string) (id users.ID, exists bool) {
	_, id, err := database.ParseLine(a.line(database, name))
	return id, err == nil
}

// forget takes away an account that the plan deletes.
func (a *accountTable) forget(database machine.Database, name string) {
	id, _ := a.idOf(database, name)
	a.lines[accountKey{database, name}] = ""
	a.lines[accountKey{database, id.String()}] = ""
}

// checkIDIsFree fails if another account has the id that a new one should get.
func (a *accountTable) checkIDIsFree(database machine.Database, id *int) error {
	if id == nil {
		return nil
	}
	holder, taken, err := database.ParseLine(a.line(database, users.ID(*id).String()))
	if err != nil {
		return nil
	}
	return &blocker{
		reason: database.IDName() + " " + taken.String() + " belongs to " + holder,
		cure:   "give it another " + database.IDName() + ", or provision the node anew",
	}
}

// checkID fails if an existing account has another id than the config names. Its files would keep the old one.
func checkID(database machine.Database, wanted *int, found users.ID) error {
	if wanted == nil || users.ID(*wanted) == found {
		return nil
	}
	return &blocker{reason: "it exists with " + database.IDName() + " " + found.String(), cure: provisionAnew}
}

func idOrComing(id *int) users.ID {
	if id == nil {
		return comingID
	}
	return users.ID(*id)
}

// planAccounts goes in Ignition's order, so that useradd and groupadd pick the ids that they would pick for Ignition.
func (p *planning) planAccounts() {
	for _, group := range p.whole.Config.Groups {
		isPlanned := p.concludeItem("group "+group.Name, group.At, p.planGroup(group))
		if old, isRecorded := p.old.Groups[group.Name]; isRecorded && !isPlanned {
			p.plan.Record.Groups[group.Name] = old
		}
	}
	for _, user := range p.whole.Config.Users {
		isPlanned := p.concludeItem("user "+user.Name, user.At, p.planUser(user))
		if old, isRecorded := p.old.Users[user.Name]; isRecorded && !isPlanned {
			p.plan.Record.Users[user.Name] = old
		}
	}
	p.planMemberships()
	p.planDroppedAccounts()
}

// planDroppedAccounts deletes no account: its id would go to the next new one, and with the id its files.
func (p *planning) planDroppedAccounts() {
	p.planDroppedMemberships()
	for _, name := range slices.Sorted(maps.Keys(p.old.Users)) {
		if _, exists := p.accounts.user(name); exists && !p.hasUser(name) {
			p.planDroppedUser(name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.old.Groups)) {
		hasName := func(group ignition.Group) bool { return group.Name == name }
		if _, exists := p.accounts.group(name); !exists || slices.ContainsFunc(p.whole.Config.Groups, hasName) {
			continue
		}
		if p.options.Prune {
			p.concludeItem("group "+name, nil, p.planGroupPassword(name, ""))
			p.note("group %s is not in the config any more, and stays, as files may belong to it", name)
		} else {
			p.drop("group "+name, "apply --prune stops tracking it")
			p.plan.Record.Groups[name] = p.old.Groups[name]
		}
	}
}

// hasUser reports whether the config has an item for a user, be it one that deletes the user.
func (p *planning) hasUser(name string) bool {
	return slices.ContainsFunc(p.whole.Config.Users, func(user ignition.User) bool { return user.Name == name })
}

// accountAction plans some commands that change an account, which is named as in "user core".
func (p *planning) accountAction(verb host.Verb, account, text string, operations ...host.Operation) *Action {
	step := host.Step{Text: text, Verb: verb, Subject: account}
	p.plan.Accounts = append(p.plan.Accounts, Action{Step: step, Operations: operations})
	return &p.plan.Accounts[len(p.plan.Accounts)-1]
}

// accountCommand is a command line of useradd or one of its like.
type accountCommand []string

func (c accountCommand) withFlag(isSet bool, flag string) accountCommand {
	if isSet {
		return append(c, flag)
	}
	return c
}

func (c accountCommand) withOption(option, value string) accountCommand {
	if value != "" {
		return append(c, option, value)
	}
	return c
}

func (c accountCommand) withID(option string, id *int) accountCommand {
	if id != nil {
		return append(c, option, users.ID(*id).String())
	}
	return c
}

func (c accountCommand) on(name string) host.Run {
	return host.Run{Command: slices.Concat(emit.Command(c), emit.Command{"--", name})}
}

// AccountNames returns every user and group whose lines a run may change.
func AccountNames(wanted host.Wanted, old *record.Record) (names []string) {
	for _, user := range wanted.Whole.Config.Users {
		names = append(names, user.Name)
	}
	for _, group := range wanted.Whole.Config.Groups {
		names = append(names, group.Name)
	}
	for _, promotion := range wanted.Plan.Accounts.Promotions {
		names = append(names, promotion.Name)
	}
	for _, membership := range wanted.Plan.Accounts.Memberships {
		names = append(names, membership.User, membership.Group)
	}
	for _, user := range wanted.Plan.Accounts.Rootless {
		names = append(names, user.Name)
	}
	for _, leftover := range wanted.Pruning {
		names = append(names, leftover.User)
	}
	if old != nil {
		names = slices.AppendSeq(names, maps.Keys(old.Users))
		names = slices.AppendSeq(names, maps.Keys(old.Groups))
		names = slices.AppendSeq(names, maps.Keys(old.Memberships))
	}
	slices.Sort(names)
	return slices.Compact(names)
}
