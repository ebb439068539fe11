package coreos

// Cache keeps translations.
type Cache struct{}
