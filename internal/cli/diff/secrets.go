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

// itemVersion is an item as one side has it. It has no fields if that side lacks the item.
type itemVersion struct {
	noun   string
	fields []field
	// holes has only the holes that the side itself knows of.
	holes fieldHoles
}

// secretSide is what one config knows of the declared secrets in the differences.
type secretSide struct {
	isSpec bool
	// lacksItems says that the config has left out items, as they depend on an unset secret.
	lacksItems bool
	// items has the side's version of each difference's item, at the index of the difference.
	items []itemVersion
	// ownItems has, by their noun, the stencils of the items with secrets that only this side has. The other side may
	// have such an item under another name.
	ownItems map[string]stencils
	// hasUnknownName has the nouns of the items whose name has a stand-in.
	hasUnknownName map[string]bool
}

// stencils has a stencil for each key of an item's fields. The keys are without the numbers of list items.
type stencils map[string]*stencil

// locateSecrets finds where declared secrets stand in the differences, and marks each difference that may vanish
// once the unset secrets are set.
//
// A spec knows where its secrets went. An Ignition file does not, and may hold their previous values. So whatever
// stands in the place of one side's secret counts as a secret on the other side: if the spec has "--join ${token}",
// the X of the file's "--join X" is hidden.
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
		item := itemVersion{changed.noun(), fieldsOf(changed), fieldHoles{}}
		for i, each := range item.fields {
			key := withoutNumbers(each.key)
			innermostKey := key[strings.LastIndex(key, ".")+1:]
			if holes := secrets.HolesIn(innermostKey, each.value); len(holes) > 0 {
				item.holes[i] = holes
			}
		}
		side.items = append(side.items, item)
		if isOnOneSide := len(changed.before) == 0 || len(changed.after) == 0; isOnOneSide && len(item.holes) > 0 {
			side.ownItems[item.noun] = item.addTo(side.ownItems[item.noun])
			side.hasUnknownName[item.noun] = side.hasUnknownName[item.noun] || item.hasUnknownName()
		}
	}
	return side
}

var listNumber = lazyregexp.New(`\[\d+\]`)

func withoutNumbers(key string) string { return listNumber.ReplaceAllString(key, "") }

// addTo adds the fields of an item to some stencils, which may be nil, and returns the stencils.
func (v itemVersion) addTo(known stencils) stencils {
	if known == nil {
		known = stencils{}
	}
	for i, each := range v.fields {
		key := withoutNumbers(each.key)
		if known[key] == nil {
			known[key] = new(stencil)
		}
		known[key].add(each.value, v.holes[i])
	}
	return known
}

// standIns returns the holes of the unset secrets in a field. It returns none for an index that has no field.
func (v itemVersion) standIns(index int) []secret.Hole {
	return slices.DeleteFunc(slices.Clone(v.holes[index]), func(hole secret.Hole) bool { return !hole.IsStandIn })
}

// hasUnknownName reports whether an unset secret is a part of the item's name or path.
func (v itemVersion) hasUnknownName() bool {
	index := slices.IndexFunc(v.fields, field.isName)
	return len(v.standIns(index)) > 0
}

func (f field) isName() bool { return f.key == "path" || f.key == "name" }

// allHoles returns the holes in this side's version of an item. For each field, the first rule that fits decides:
//
//  1. If this side knows of secrets in the field, those are the holes.
//  2. If this side is an output, and the other side may lack the field because of an unset secret, the whole field is
//     a hole. Neither side knows where its secrets are.
//  3. Otherwise the other side's stencil for the key finds the holes. The stencil comes from the other side's version
//     of the item or, if there is none, from its own items of that kind.
func (s *secretSide) allHoles(other *secretSide, index int) fieldHoles {
	item := s.items[index]
	counterpart := other.items[index]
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
			all[i] = []secret.Hole{{End: len(each.value)}}
		default:
			all[i] = overlay.holesIn(each.value)
		}
	}
	return all
}

func (f field) isGenerated() bool { return f.kind == contents && ignition.IsGenerated(f.value) }

// mayEqual reports whether some values of this side's unset secrets would make an item the same on both sides.
//
// An item that only one side has may be equal if this side has left items out, or if a stand-in hides the item's name.
// Otherwise each of this side's fields must match one of the other side's, in order. The other side may have further
// fields between them if this side has left items out, or after a stand-in, which may be for several items of a list.
func (s *secretSide) mayEqual(other *secretSide, index int) bool {
	item := s.items[index]
	theirs := other.items[index].fields
	lacksMore := s.lacksItems && !other.lacksItems
	switch {
	case len(item.fields) == 0:
		return lacksMore || s.hasUnknownName[item.noun]
	case len(theirs) == 0:
		return item.hasUnknownName()
	}
	// mayLack reports whether this side may be missing some fields just before its field at an index.
	mayLack := func(fields []field, index int) bool {
		return lacksMore || allHaveKey(fields, item.unknownKeyBefore(index))
	}
	for i, own := range item.fields {
		standIns := item.standIns(i)
		skipped := slices.IndexFunc(theirs, func(f field) bool { return own.mayEqual(f, standIns, lacksMore) })
		if skipped < 0 || !mayLack(theirs[:skipped], i) {
			return false
		}
		theirs = theirs[skipped+1:]
	}
	return mayLack(theirs, len(item.fields))
}

// unknownKeyBefore returns the key of the field before an index if that field has a stand-in, and else "".
func (v itemVersion) unknownKeyBefore(index int) string {
	if len(v.standIns(index-1)) == 0 {
		return ""
	}
	return v.fields[index-1].key
}

// allHaveKey reports whether each field has a key, or is a part of that key's value, as a hash is of contents.
func allHaveKey(fields []field, key string) bool {
	return !slices.ContainsFunc(fields, func(f field) bool { return key == "" || !strings.HasPrefix(f.key, key) })
}

// mayEqual reports whether a field would equal another if its stand-ins had the right values. If its config lacks
// items, a generated file or unit may have any contents.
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
