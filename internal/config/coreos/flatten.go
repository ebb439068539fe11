package coreos

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	omitting "github.com/clarketm/json"
	latest "github.com/coreos/ignition/v2/config/v3_7_experimental"
	latesttypes "github.com/coreos/ignition/v2/config/v3_7_experimental/types"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// Flatten returns a valid Ignition config with its embedded children merged in, as JSON with every field that
// Ignition knows. It is for comparing configs, so it merges a child only where that loses nothing.
//
// It does not know the system, so it reads what the Ignition of any system does: Butane too, and oem URLs.
//
// Children are merged in order, up to the first that is fetched, has the wrong hash, cannot be read, or has such a
// child itself. That one and those after it stay references, because each beats what is before it.
func Flatten(text []byte) ([]byte, error) {
	f := flattener{room: yamldoc.MaxSize}
	flat, err := f.flatten(text, 0)
	if err != nil {
		return nil, fmt.Errorf("reading the Ignition config: %w", err)
	}
	return omitting.Marshal(flat.Config)
}

// flattener merges the children of one config.
type flattener struct {
	// room is how many more bytes the children may hold.
	room int
}

type flatConfig struct {
	latesttypes.Config
	// dependsOnVersion says that Ignition has a warning about the config. A later version of the spec may then heed
	// a key or a mode that this version ignores.
	dependsOnVersion bool
}

func (f *flattener) flatten(text []byte, generation int) (flatConfig, error) {
	var parent flatConfig
	text = asJSON(text)
	// Ignition's parser would drop the special bits of a mode, which some releases of Ignition set.
	if err := json.Unmarshal(text, &parent.Config); err != nil {
		return parent, err
	}
	references := parent.Ignition.Config
	if generation > 0 || len(references.Merge) > 0 {
		problems, err := anySystem().validateJSON(text)
		if err != nil && generation > 0 {
			return parent, err
		}
		parent.dependsOnVersion = len(problems.Entries) > 0
	}
	if references.Replace.Source != nil {
		if child, isEmbedded := f.child(references.Replace, generation); isEmbedded {
			return child, nil
		}
		return parent, nil
	}
	for i, reference := range references.Merge {
		child, isEmbedded := f.child(reference, generation)
		if !isEmbedded || !parent.canTake(child) {
			break
		}
		version := max(parent.Ignition.Version, child.Ignition.Version)
		parent.Config = latest.Merge(parent.Config, child.Config)
		parent.Ignition.Version = version
		parent.Ignition.Config.Merge = references.Merge[i+1:]
		parent.dependsOnVersion = parent.dependsOnVersion || child.dependsOnVersion
	}
	return parent, nil
}

// canTake reports whether merging a child gives a config that means what the two did.
func (c flatConfig) canTake(child flatConfig) bool {
	references := child.Ignition.Config
	if len(references.Merge) > 0 || references.Replace.Source != nil {
		return false
	}
	older := c
	if ignition.IsOlderSpec(child.Ignition.Version, c.Ignition.Version) {
		older = child
	}
	return c.Ignition.Version == child.Ignition.Version || !older.dependsOnVersion
}

// child returns a flattened child. It reports false for a child that has to stay a reference.
func (f *flattener) child(reference latesttypes.Resource, generation int) (child flatConfig, isEmbedded bool) {
	source := value(reference.Source)
	if !strings.HasPrefix(source, "data:") || generation >= maxGenerations {
		return child, false
	}
	text, err := DecodeDataURL(source, value(reference.Compression), f.room)
	if err != nil {
		f.room = 0
		return child, false
	}
	f.room = max(f.room-len(text), 0)
	if hash := reference.Verification.Hash; hash != nil {
		if has, _ := ignition.HasHash(bytes.NewReader(text), *hash); !has {
			return child, false
		}
	}
	child, err = f.flatten(text, generation+1)
	return child, err == nil
}

// IsValid reports whether a text is a config that the Ignition of some system accepts.
func IsValid(text []byte) bool {
	_, err := anySystem().validateJSON(asJSON(text))
	return err == nil
}

func anySystem() Reader { return Reader{URLSchemes: []string{oemScheme}} }

// asJSON returns what Ignition makes of a Butane config at boot. It returns any other text as it is.
func asJSON(text []byte) []byte {
	if !hasKey(string(text), "variant") {
		return text
	}
	if _, err := anySystem().validateJSON(text); err == nil {
		return text
	}
	ignored := new(finding.List)
	if root := yamldoc.Parse("", text, ignored).Root; root.Get("variant") != nil {
		if translated := translateAsAtBoot(root, ignored); translated != nil {
			return translated
		}
	}
	return text
}
