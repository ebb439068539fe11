package expression

import (
	"maps"
	"slices"
)

// Kind is the type of a Value.
type Kind uint8

// The kinds.
const (
	Null Kind = iota
	Text
	Number
	Bool
	List
	Map
	// Unknown is the value of a secret that is not set, and of whatever is computed from such a secret.
	Unknown
)

// Describe names the kind for a message.
func (k Kind) Describe() string {
	return [...]string{"null", "text", "a number", "a boolean", "a list", "a map", "not known"}[k]
}

// Secrecy says whether a value may be shown. A computed value has the highest secrecy of those that went into it.
type Secrecy uint8

// The levels, from the lowest.
const (
	Public Secrecy = iota
	// LikelySecret is for a variable whose name, such as db_password, suggests a secret.
	LikelySecret
	// DeclaredSecret is for a variable that is listed under secrets.
	DeclaredSecret
)

// Value is the value of a variable or an expression. It is not changed once it is in use, and serves one goroutine.
type Value struct {
	Kind Kind
	// For a list or a map, Secrecy covers its keys and its length. Each item has its own, which is never lower.
	Secrecy Secrecy
	// IsUntyped marks a text that may be meant as a number or a boolean, such as the 3 of --var count=3.
	// It equals the number or boolean that it spells.
	IsUntyped bool
	// IsSet marks a list that is a set, as toset returns. Its items are their own keys.
	IsSet bool
	// Text is a text, number or boolean as it is written out.
	Text string
	// Items are the items of a list, or the values of a map in the order of Keys.
	Items []*Value
	// Keys are a map's keys, sorted.
	Keys []string

	// converted keeps the value in the library's form, once an expression has needed that.
	converted converted
}

// NewMap returns a map with the entries.
func NewMap(entries map[string]*Value) *Value {
	value := &Value{Kind: Map, Keys: slices.Sorted(maps.Keys(entries))}
	for _, key := range value.Keys {
		value.Items = append(value.Items, entries[key])
	}
	return value
}

// Get returns the value of a map's key, or nil.
func (v *Value) Get(key string) *Value {
	if i, found := slices.BinarySearch(v.Keys, key); found {
		return v.Items[i]
	}
	return nil
}

// IsCollection reports whether the value is a list or a map.
func (v *Value) IsCollection() bool { return v.Kind == List || v.Kind == Map }

// WithLeaves returns a copy in which each value that is no list or map is replaced by what change returns.
func (v *Value) WithLeaves(change func(leaf *Value) *Value) *Value {
	if !v.IsCollection() {
		return change(v)
	}
	changed := &Value{Kind: v.Kind, Secrecy: v.Secrecy, IsSet: v.IsSet, Keys: v.Keys}
	changed.Items = make([]*Value, len(v.Items))
	for i, item := range v.Items {
		changed.Items[i] = item.WithLeaves(change)
	}
	return changed
}

// AsSecret returns a copy in which each value that is no list or map has at least that secrecy.
func (v *Value) AsSecret(secrecy Secrecy) *Value {
	return v.WithLeaves(func(leaf *Value) *Value {
		return &Value{Kind: leaf.Kind, Secrecy: max(leaf.Secrecy, secrecy), IsUntyped: leaf.IsUntyped, Text: leaf.Text}
	})
}
