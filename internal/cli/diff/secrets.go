package diff

import (
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/config/secret"
	"github.com/fcos-prep/fcos-prep/internal/pipeline"
	"github.com/fcos-prep/fcos-prep/internal/syntax/lazyregexp"
)

// fieldHoles has the places of declared secrets in the fields of an item, by the field's index.
type fieldHoles map[int][]secret.Hole

// half is an item as one side has it. It has no fields if that side lacks the item.
type half struct {
	noun   string
	fields []field
	// holes are those that the side itself knows of.
	holes fieldHoles
}

// secretSide is one config with its half of each difference.
type secretSide struct {
	isSpec bool
	// lacksItems says that the config has left out items, as they depend on an unset secret.
	lacksItems bool
	halves     []half
	// ownItems has, by their noun, the stencils of the items with secrets that only this side has. The other side may
	// have such an item under another name.
	ownItems map[string]stencils
	// hasUnknownName has the nouns of the items whose name has a stand-in.
	hasUnknownName map[string]bool
}

// stencils are by a field's key, without the numbers of list items.
type stencils map[string]*stencil

// locateSecrets finds where declared secrets stand in the differences, and marks each difference that may be none
// once the secrets are set.
//
// A spec knows where its secrets went. An output does not, and may hold other values of them. So whatever stands in
// the place of one side's secret counts as a secret on the other side.
func locateSecrets(differences []difference, older, newer *pipeline.Result) {
	oldSide := newSecretSide(older, differences, func(d difference) []field { return d.before })
	newSide := newSecretSide(newer, differences, func(d difference) []field { return d.after })
	for i := range differences {
		changed := &differences[i]
		changed.holesBefore = oldSide.allHoles(newSide, i)
		changed.holesAfter = newSide.allHoles(oldSide, i)
		if oldSide.mayEqual(newSide, i) || newSide.mayEqual(oldSide, i) {
			changed.mark = Mark{Unknown, "it cannot be compared, as a secret is not set"}
		}
	}
}

func newSecretSide(config *pipeline.Result, differences []difference, fieldsOf func(difference) []field) *secretSide {
	side := &secretSide{
		isSpec: config.IsSpec(), lacksItems: config.LacksItems(),
		ownItems: map[string]stencils{}, hasUnknownName: map[string]bool{},
	}
	var secrets secret.Set
	config.AddDeclaredSecretsTo(&secrets)
	for _, changed := range differences {
		item := half{changed.noun(), fieldsOf(changed), fieldHoles{}}
		for i, each := range item.fields {
			key := withoutNumbers(each.key)
			if holes := secrets.HolesIn(key[strings.LastIndex(key, ".")+1:], each.value); len(holes) > 0 {
				item.holes[i] = holes
			}
		}
		side.halves = append(side.halves, item)
		if isOnOneSide := len(changed.before) == 0 || len(changed.after) == 0; isOnOneSide && len(item.holes) > 0 {
			side.ownItems[item.noun] = item.addTo(side.ownItems[item.noun])
			side.hasUnknownName[item.noun] = side.hasUnknownName[item.noun] || item.hasUnknownName()
		}
	}
	return side
}

var listNumber = lazyregexp.New(`\[\d+\]`)

func withoutNumbers(key string) string { return listNumber.ReplaceAllString(key, "") }

// addTo adds the fields of an item to some stencils, which may be nil, and returns those.
func (h half) addTo(known stencils) stencils {
	if known == nil {
		known = stencils{}
	}
	for i, each := range h.fields {
		key := withoutNumbers(each.key)
		if known[key] == nil {
			known[key] = new(stencil)
		}
		known[key].add(each.value, h.holes[i])
	}
	return known
}

func (h half) standIns(index int) []secret.Hole {
	return slices.DeleteFunc(slices.Clone(h.holes[index]), func(hole secret.Hole) bool { return !hole.IsStandIn })
}

func (h half) hasUnknownName() bool {
	index := slices.IndexFunc(h.fields, field.isName)
	return len(h.standIns(index)) > 0
}

func (f field) isName() bool { return f.key == "path" || f.key == "name" }

// allHoles returns the holes of the side's half of a difference: its own, and those that the other side shows.
func (s *secretSide) allHoles(other *secretSide, index int) fieldHoles {
	item := s.halves[index]
	counterpart := other.halves[index]
	known := other.ownItems[item.noun]
	if len(counterpart.fields) > 0 {
		known = counterpart.addTo(nil)
	}
	all := fieldHoles{}
	for i, each := range item.fields {
		overlay := known[withoutNumbers(each.key)]
		isNewKey := overlay == nil || len(counterpart.fields) == 0
		if overlay == nil {
			overlay = new(stencil)
		}
		isNewListItem := each.kind == setting && len(overlay.passages) == 0 && !overlay.isPublic[each.value]
		mayBeLeftOut := other.lacksItems && (isNewKey || isNewListItem || each.isGenerated())
		switch {
		case len(item.holes[i]) > 0:
			all[i] = item.holes[i]
		case mayBeLeftOut && !s.isSpec:
			// An output has what the other side has left out, with secrets in places that neither side knows.
			all[i] = []secret.Hole{{End: len(each.value)}}
		default:
			all[i] = overlay.holesIn(each.value)
		}
	}
	return all
}

func (f field) isGenerated() bool { return f.kind == contents && ignition.IsGenerated(f.value) }

// mayEqual reports whether some values of this side's unset secrets would make its half of a difference the other's.
func (s *secretSide) mayEqual(other *secretSide, index int) bool {
	item := s.halves[index]
	theirs := other.halves[index].fields
	lacksMore := s.lacksItems && !other.lacksItems
	switch {
	case len(item.fields) == 0:
		return lacksMore || s.hasUnknownName[item.noun]
	case len(theirs) == 0:
		return item.hasUnknownName()
	}
	// A stand-in may be for several items of a list, so the fields are matched in order, with gaps.
	for i, own := range item.fields {
		standIns := item.standIns(i)
		skipped := slices.IndexFunc(theirs, func(f field) bool { return own.mayEqual(f, standIns, lacksMore) })
		if skipped < 0 || (skipped > 0 && !lacksMore && !allHaveKey(theirs[:skipped], item.unknownKeyBefore(i))) {
			return false
		}
		theirs = theirs[skipped+1:]
	}
	return lacksMore || allHaveKey(theirs, item.unknownKeyBefore(len(item.fields)))
}

// unknownKeyBefore returns the key of the field before an index if that field has a stand-in, and else "".
func (h half) unknownKeyBefore(index int) string {
	if len(h.standIns(index-1)) == 0 {
		return ""
	}
	return h.fields[index-1].key
}

// allHaveKey reports whether each field has a key, or is a part of that key's value, as a hash is of contents.
func allHaveKey(fields []field, key string) bool {
	return !slices.ContainsFunc(fields, func(f field) bool { return key == "" || !strings.HasPrefix(f.key, key) })
}

func (f field) mayEqual(other field, standIns []secret.Hole, lacksItems bool) bool {
	switch {
	case withoutNumbers(f.key) != withoutNumbers(other.key):
		return false
	case len(standIns) > 0:
		_, fits := holesBetween(textsAround(f.value, standIns), other.value)
		return fits
	}
	return f.value == other.value || (lacksItems && f.isGenerated())
}
