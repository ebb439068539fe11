package distro

import (
	"slices"
	"strings"
)

// OSRelease holds the values of an os-release(5) file.
type OSRelease map[string]string

// ParseOSRelease reads the file.
func ParseOSRelease(text string) OSRelease {
	values := OSRelease{}
	for line := range strings.Lines(text) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		values[key] = strings.Trim(value, `"'`)
	}
	return values
}

// IDs returns the forms of Release.OSReleaseIDs that the file has.
func (r OSRelease) IDs() []string {
	return slices.Compact([]string{r["ID"], strings.TrimSuffix(r["ID"]+"/"+r["VARIANT_ID"], "/")})
}

// VariantOf returns the variant whose system goes by one of the ids.
func VariantOf(ids []string) (Variant, bool) {
	for _, variant := range Variants() {
		if slices.ContainsFunc(variant.System().OSReleaseIDs,
			func(id string) bool { return slices.Contains(ids, id) }) {
			return variant, true
		}
	}
	return Variant{}, false
}
