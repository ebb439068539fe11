package spec

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/finding/suggest"
	"github.com/fcos-prep/fcos-prep/internal/syntax/jsonschema"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// GPU is an item of gpus.
type GPU struct {
	At *yamldoc.Node
	Selector
	Card, Render, Compute Ownership
	Users                 []Name
	Containers            *bool
}

// Selector says which cards an item is about.
type Selector struct {
	Vendor Vendor
	// PCI is an address such as 0000:03:00.0, or empty for every card of the vendor.
	PCI string
}

// Vendor is a PCI vendor id as sysfs shows it, or empty for any vendor.
type Vendor string

// The vendors that have a name.
const (
	AnyVendor Vendor = ""
	AMD       Vendor = "0x1002"
	Intel     Vendor = "0x8086"
	NVIDIA    Vendor = "0x10de"
)

var vendorNames = []string{"any", "amd", "intel", "nvidia"}

var namedVendors = []Vendor{AnyVendor, AMD, Intel, NVIDIA}

// Name returns the vendor's name in a spec, or else its id.
func (v Vendor) Name() string {
	if i := slices.Index(namedVendors, v); i >= 0 {
		return vendorNames[i]
	}
	return string(v)
}

// String describes the cards for a message.
func (s Selector) String() string {
	switch {
	case s.PCI != "":
		return "the card at " + s.PCI
	case s.Vendor == AnyVendor:
		return "every card"
	}
	return "every " + s.Vendor.Name() + " card"
}

func parseVendor(text string) (Vendor, *mistake) {
	text = strings.ToLower(text)
	if i := slices.Index(vendorNames, text); i >= 0 {
		return namedVendors[i], nil
	}
	digits := strings.TrimPrefix(text, "0x")
	if _, err := strconv.ParseUint(digits, 16, 16); err != nil || len(digits) != 4 {
		return "", &mistake{"is not known", suggest.Hint(text, vendorNames, "use amd, intel, nvidia, any, or a PCI vendor id such as 0x1af4")}
	}
	return Vendor("0x" + digits), nil
}

// parsePCI takes an address as lspci, sysfs or nvidia-smi prints it.
func parsePCI(text string) (string, *mistake) {
	if strings.Count(text, ":") == 1 {
		text = "0:" + text
	}
	var domain uint32
	var bus, device, function uint8
	_, err := fmt.Sscanf(text+"$", "%x:%2x:%2x.%1x$", &domain, &bus, &device, &function)
	address := fmt.Sprintf("%04x:%02x:%02x.%x", domain, bus, device, function)
	if err != nil || device > 0x1f || function > 7 || !strings.EqualFold(strings.TrimLeft(text, "0"), strings.TrimLeft(address, "0")) {
		return "", &mistake{"is not a PCI address", "write it as lspci prints it: 03:00.0 or 0000:03:00.0"}
	}
	return address, nil
}

func gpuValue() reader[GPU] {
	vendors := func() jsonschema.Schema {
		id := jsonschema.Schema{Type: []jsonschema.Type{jsonschema.String, jsonschema.Integer}, Pattern: "^(0x)?[0-9a-fA-F]{4}$"}
		return orVariable(jsonschema.Schema{Enum: vendorNames}, id)
	}
	nodes := object(
		key("user", "the nodes' owner, as a name or an id", ownerValue(), func(o *Ownership) *Name { return &o.User }),
		key("group", "the nodes' group, as a name or an id", ownerValue(), func(o *Ownership) *Name { return &o.Group }),
		key("mode", "the nodes' octal mode", modeValue(0o777), func(o *Ownership) **Mode { return &o.Mode }),
	)
	return convert(object(
		key("vendor", "amd, intel, nvidia, any (the default), or a PCI vendor id such as 0x1af4", scalar("a vendor", vendors, parseVendor), func(g *GPU) *Vendor { return &g.Vendor }),
		key("pci", "one card, by its PCI address", scalar("a PCI address", typed(jsonschema.String), parsePCI), func(g *GPU) *string { return &g.PCI }),
		key("card", "permissions of /dev/dri/card*", nodes, func(g *GPU) *Ownership { return &g.Card }),
		key("render", "permissions of /dev/dri/renderD*", nodes, func(g *GPU) *Ownership { return &g.Render }),
		key("compute", "permissions of /dev/kfd, /dev/accel/* or /dev/nvidia*", nodes, func(g *GPU) *Ownership { return &g.Compute }),
		key("users", "accounts that join the groups of these nodes", oneOrMore(nameValue()), func(g *GPU) *[]Name { return &g.Users }),
		key("containers", "turn on the narrowest SELinux boolean that lets containers use these nodes", optional(boolValue()), func(g *GPU) **bool { return &g.Containers }),
	), func(g GPU, at *yamldoc.Node) GPU {
		g.At = at
		return g
	})
}
