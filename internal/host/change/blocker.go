package change

import (
	"errors"
	"fmt"

	"github.com/fcos-prep/fcos-prep/internal/host"
	"github.com/fcos-prep/fcos-prep/internal/host/inspect"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// blocker is why an item cannot be changed, and what the user can do about it.
type blocker struct{ reason, cure string }

func (b *blocker) Error() string { return b.reason }

// concludeItem deals with the error that ended the planning of an item, and reports whether there was none.
// A blocker blocks only that item, and so does a lack of privilege in a plan that is only shown.
func (p *planning) concludeItem(item string, at *yamldoc.Node, err error) (isPlanned bool) {
	var inTheWay *blocker
	switch {
	case errors.As(err, &inTheWay):
		p.block(item, at, inTheWay)
	case errors.Is(err, errLeftOut):
	case inspect.NeedsRoot(err) && p.options.IsDry:
		p.note("%s is left out: it takes root to look", item)
		p.plan.LacksRoot = true
	case err != nil:
		p.fail(fmt.Errorf("%s: %w", item, err))
	}
	return err == nil
}

// errLeftOut ends the planning of an item that stays as it is, and is no difference to report.
var errLeftOut = errors.New("the item is left out")

func (p *planning) block(item string, at *yamldoc.Node, inTheWay *blocker) {
	if at == nil {
		at = p.whole.Config.Tree
	}
	p.plan.Blockers = append(p.plan.Blockers,
		host.Blocker{Item: item, At: at, Reason: inTheWay.reason, Cure: inTheWay.cure})
}

// edited is the blocker for a change that someone has made since the record. what says what differs.
func edited(what string) *blocker {
	return &blocker{
		reason: what + " since the last apply",
		cure:   "copy the edit into the config, or use --force, which keeps a copy",
	}
}

// unrecorded is the blocker for something that differs, and that no apply has made.
func unrecorded(reason string) *blocker {
	return &blocker{
		reason: reason + ", and apply has no record of it",
		cure:   "first apply the config that wrote it, or use --force, which keeps a copy",
	}
}

const (
	provisionAnew  = "change the config back, or provision the node anew"
	mendFilesystem = "first fix what is reported for that filesystem"
)

// blockedItems are what a plan leaves alone because of a blocker. An item that needs one of them is left alone too.
type blockedItems struct {
	// devices and filesystems are the devices and mountpoints of the filesystems that are missing or differ.
	devices, filesystems map[string]bool
	// mountFiles are the files of mount and swap units, and /etc/fstab, that must not be written.
	mountFiles map[string]*blocker
	// units are the mount and swap units that must not be enabled.
	units map[systemd.UnitName]*blocker
	// paths are the targets that have a blocker.
	paths map[string]bool
}

func newBlockedItems() blockedItems {
	return blockedItems{
		devices: map[string]bool{}, filesystems: map[string]bool{}, mountFiles: map[string]*blocker{},
		units: map[systemd.UnitName]*blocker{}, paths: map[string]bool{},
	}
}
