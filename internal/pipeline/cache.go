package pipeline

import (
	"github.com/fcos-prep/fcos-prep/internal/config/coreos"
	"github.com/fcos-prep/fcos-prep/internal/input/load"
	"github.com/fcos-prep/fcos-prep/internal/model/distro"
)

// Cache holds the work that the runs of one build have in common. It serves one goroutine, and runs
// with the same options. Each part is keyed by all that it depends on, so no result is other than without it.
type Cache struct {
	files        load.Cache
	translations coreos.Cache
	snapshots    map[string]*distro.System
	systems      map[[2]*distro.System]*distro.System
}

// NewCache returns an empty one.
func NewCache() *Cache {
	return &Cache{snapshots: map[string]*distro.System{}, systems: map[[2]*distro.System]*distro.System{}}
}

func (c *Cache) ofFiles() *load.Cache {
	if c == nil {
		return nil
	}
	return &c.files
}

func (c *Cache) ofTranslations() *coreos.Cache {
	if c == nil {
		return nil
	}
	return &c.translations
}

func (c *Cache) completed(snapshot, stock *distro.System) *distro.System {
	if c == nil {
		return snapshot.CompletedBy(stock)
	}
	key := [2]*distro.System{snapshot, stock}
	if c.systems[key] == nil {
		c.systems[key] = snapshot.CompletedBy(stock)
	}
	return c.systems[key]
}
