package inspect

import (
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/host"
	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
	"github.com/fcos-prep/fcos-prep/pkg/users"
)

// Accounts is the accounts section as the node has it.
type Accounts struct {
	Groups []Account
	Users  []User
	// Promotions are the vendor's accounts that have to be in the files of /etc too.
	Promotions     []Account
	Memberships    []Membership
	SubordinateIDs []SubordinateIDs
}

// Account is a user's or a group's lines in the account files of /etc.
type Account struct {
	Database machine.Database
	Name     string
	At       *yamldoc.Node
	// Lines counts the lines in /etc/passwd or /etc/group. The fields below are set only if there is exactly one.
	Lines LineCount
	// SyntaxErr says that the line does not parse.
	SyntaxErr error
	ID        *Value[users.ID]
	// ShadowLines is nil if the system has no shadow file, or if the account needs no line there and has none.
	ShadowLines *LineCount

	line string
}

// Differs reports whether the account is missing, repeated or damaged, or has another id.
func (a *Account) Differs() bool {
	return a != nil && (a.Lines.Differs() || a.SyntaxErr != nil || a.ID.Differs() || a.ShadowLines.Differs())
}

// LineCount is how many lines a file has for an account. There should be one.
type LineCount struct {
	File  string
	Count int
	Err   error
}

// Differs reports whether the line is missing or repeated. A nil LineCount does not differ.
func (c *LineCount) Differs() bool {
	if c == nil {
		return false
	}
	if c.Err != nil {
		return isDifference(c.Err)
	}
	return c.Count != 1
}

// User is a user of the accounts section. The fields after Account are set only if the user has one valid line.
type User struct {
	Account
	Home, Shell *Value[string]
	// OwnGroup is the group of the user's name, if that is made with the user.
	OwnGroup      *Account
	HomeDirectory *Path
}

// Differs reports whether the user's own lines differ. It covers neither OwnGroup nor HomeDirectory.
func (u *User) Differs() bool { return u.Account.Differs() || u.Home.Differs() || u.Shell.Differs() }

// Accounts compares planned accounts, which may be fewer than the wanted ones.
func (in *Inspector) Accounts(planned plan.Accounts) Accounts {
	var found Accounts
	for _, group := range planned.Groups {
		found.Groups = append(found.Groups,
			in.account(wantedAccount{database: machine.Group, name: group.Name, id: group.GID, at: group.At}))
	}
	for _, user := range planned.Users {
		found.Users = append(found.Users, in.user(user))
	}
	for _, promotion := range planned.Promotions {
		found.Promotions = append(found.Promotions, in.promotion(promotion))
	}
	for _, membership := range planned.Memberships {
		found.Memberships = append(found.Memberships, in.membership(membership))
	}
	for _, user := range planned.Rootless {
		found.SubordinateIDs = append(found.SubordinateIDs,
			in.subordinateIDs(user, "/etc/subuid"), in.subordinateIDs(user, "/etc/subgid"))
	}
	return found
}

// LookUp asks NSS for an account, by its name or its id.
func (in *Inspector) LookUp(database machine.Database, key string) (name string, id users.ID, known bool) {
	name, id, err := database.ParseLine(in.node.LookUp(database, key))
	return name, id, err == nil
}

// IsSameHome reports whether two paths lead to one place on the node, as /home/app and /var/home/app may.
func (in *Inspector) IsSameHome(found, planned string) bool {
	foundPlace, _ := host.Follow(in.node, found)
	plannedPlace, _ := host.Follow(in.node, planned)
	return foundPlace == plannedPlace
}

type wantedAccount struct {
	database machine.Database
	name     string
	// id is nil where any id will do.
	id             *users.ID
	at             *yamldoc.Node
	shadowOptional bool
}

func (in *Inspector) account(wanted wantedAccount) Account {
	account := Account{Database: wanted.database, Name: wanted.name, At: wanted.at}
	lines, err := in.linesFor(wanted.database.File(), wanted.name)
	account.Lines = LineCount{File: wanted.database.File(), Count: len(lines), Err: err}
	if err != nil || len(lines) != 1 {
		return account
	}
	account.line = lines[0]
	if _, id, err := wanted.database.ParseLine(account.line); err != nil {
		account.SyntaxErr = err
	} else if wanted.id != nil {
		account.ID = compare(*wanted.id, id)
	}

	shadowFile := "/etc/" + wanted.database.Shadow()
	shadowLines, err := in.linesFor(shadowFile, wanted.name)
	isRightlyAbsent := err == nil && wanted.shadowOptional && len(shadowLines) == 0
	if !errors.Is(err, fs.ErrNotExist) && !isRightlyAbsent {
		account.ShadowLines = &LineCount{File: shadowFile, Count: len(shadowLines), Err: err}
	}
	return account
}

func (in *Inspector) user(planned *plan.User) User {
	wanted := wantedAccount{database: machine.Passwd, name: planned.Name, id: planned.UID, at: planned.At}
	user := User{Account: in.account(wanted)}
	found, err := users.ParseUser(user.line)
	if err != nil {
		return user
	}
	user.Home = compareIfNamed(planned.Home, found.Home)
	if user.Home.Differs() && in.IsSameHome(found.Home, planned.Home) {
		user.Home.Wanted = found.Home
	}
	user.Shell = compareIfNamed(planned.Shell, found.Shell)
	if !planned.GroupExists && !planned.Declared {
		ownGroup := wantedAccount{database: machine.Group, name: planned.Name, id: &found.GID, at: planned.At}
		user.OwnGroup = new(in.account(ownGroup))
	}
	if planned.HomeStep != nil {
		user.HomeDirectory = new(in.Path(*planned.HomeStep, planned.At))
	}
	return user
}

func (in *Inspector) promotion(planned *plan.Promotion) Account {
	wanted := wantedAccount{
		database: planned.Database, name: planned.Name, id: planned.ID, at: planned.At,
		shadowOptional: planned.Method != spec.Boot && planned.ShadowLine == "",
	}
	// The node's own vendor file knows the id best, also where our tables do not.
	vendorFile := in.wanted.Plan.System.Accounts.VendorDirectory + "/" + string(planned.Database)
	if lines, _ := in.linesFor(vendorFile, planned.Name); len(lines) > 0 {
		if _, vendorID, err := planned.Database.ParseLine(lines[0]); err == nil {
			wanted.id = &vendorID
		}
	}
	return in.account(wanted)
}

// linesFor returns the lines of an account file that are for a name.
func (in *Inspector) linesFor(file, name string) ([]string, error) {
	text, err := in.node.ReadFile(file)
	isForOtherName := func(line string) bool { return !strings.HasPrefix(line, name+":") }
	return slices.DeleteFunc(strings.Split(text, "\n"), isForOtherName), err
}
