package spec

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/finding/suggest"
	"github.com/fcos-prep/fcos-prep/internal/syntax/jsonschema"
	"github.com/fcos-prep/fcos-prep/internal/syntax/lazyregexp"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// GPU is an item of gpus.
type GPU struct {
	At *yamldoc.Node
	Selector
	// Card, Render and Compute are for the three classes of device file that gpuKeys describes.
	Card, Render, Compute Ownership
	// Users join the groups of those device files.
	Users      []Name
	Containers *bool
	CDI        Located[CDIName]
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

// vendorNames[i] is what a spec calls namedVendors[i].
var (
	vendorNames  = []string{"any", "amd", "intel", "nvidia"}
	namedVendors = []Vendor{AnyVendor, AMD, Intel, NVIDIA}
)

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
		const known = "use amd, intel, nvidia, any, or a PCI vendor id such as 0x1af4"
		return "", &mistake{"is not known", suggest.Hint(text, vendorNames, known)}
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
	// The $ makes Sscanf fail on anything after the address.
	_, err := fmt.Sscanf(text+"$", "%x:%2x:%2x.%1x$", &domain, &bus, &device, &function)
	address := fmt.Sprintf("%04x:%02x:%02x.%x", domain, bus, device, function)
	// Sscanf also takes a bus or device of one digit, and spaces. Only the domain may be written otherwise.
	sameDigits := strings.EqualFold(strings.TrimLeft(text, "0"), strings.TrimLeft(address, "0"))
	const lastDevice = 0x1f
	const lastFunction = 7
	isInRange := device <= lastDevice && function <= lastFunction
	if err != nil || !isInRange || !sameDigits {
		return "", &mistake{"is not a PCI address", "write it as lspci prints it: 03:00.0 or 0000:03:00.0"}
	}
	return address, nil
}

// CDIName is a device's name in the Container Device Interface: VENDOR/CLASS=DEVICE.
type CDIName string

// Kind returns the part before the equals sign.
func (n CDIName) Kind() string {
	kind, _, _ := strings.Cut(string(n), "=")
	return kind
}

// cdiName wants two characters or more in the vendor and in the class, as one alone makes older runtimes panic.
var cdiName = lazyregexp.New(`^` + cdiWord + `/` + cdiWord + `=([A-Za-z0-9](?:[\w.:-]*[A-Za-z0-9])?)$`)

// cdiWord captures the vendor or the class of a CDI name.
const cdiWord = `([A-Za-z][\w.-]*[A-Za-z0-9])`

func isCDIName(text string) bool {
	const longestWord = 63
	const longestDevice = 40
	parts := cdiName.FindStringSubmatch(text)
	return parts != nil && max(len(parts[1]), len(parts[2])) <= longestWord && len(parts[3]) <= longestDevice
}

func parseCDIName(text string) (CDIName, *mistake) {
	if !isCDIName(text) {
		return "", &mistake{
			"is not a CDI name",
			"write DOMAIN/CLASS=NAME, such as example.com/gpu=media, in letters, digits and _-. " +
				"with a NAME of up to 40 characters",
		}
	}
	return CDIName(text), nil
}

func vendorSchema() jsonschema.Schema {
	id := jsonschema.Of(jsonschema.String, jsonschema.Integer)
	id.Pattern = "^(0x)?[0-9a-fA-F]{4}$"
	return orVariable(jsonschema.Schema{Enum: vendorNames}, id)
}

var ownershipKeys = sync.OnceValue(func() keys[Ownership] {
	return keys[Ownership]{
		key("user", ownerValue(), agreeLocated, func(o *Ownership) *Name { return &o.User },
			"the owner of the device files, as a name or an id"),
		key("group", ownerValue(), agreeLocated, func(o *Ownership) *Name { return &o.Group },
			"the group of the device files, as a name or an id"),
		key("mode", modeValue(0o777), agreePointer, func(o *Ownership) **Mode { return &o.Mode },
			"the octal mode of the device files"),
	}
})

// joinDevices is the joinRule for one class of a card's device files.
func joinDevices(j joiner, key string, into *Ownership, more Ownership) {
	ownershipKeys().join(j.inside(key, "the "+key+" device files of "+j.subject), key, into, more)
}

// devicesKey declares the key for one class of a card's device files.
func devicesKey(name string, field func(*GPU) *Ownership, doc string) mapKey[GPU] {
	return overriddenKeyByKey(key(name, ownershipKeys().reader(), joinDevices, field, doc), ownershipKeys(), field)
}

var gpuKeys = sync.OnceValue(func() keys[GPU] {
	pci := scalar("a PCI address", schemaOf(jsonschema.String), parsePCI)
	return keys[GPU]{
		key("vendor", scalar("a vendor", vendorSchema, parseVendor), agree, func(g *GPU) *Vendor { return &g.Vendor },
			"amd, intel, nvidia, any (the default), or a PCI vendor id such as 0x1af4"),
		key("pci", pci, identifies, func(g *GPU) *string { return &g.PCI }, "one card, by its PCI address"),
		devicesKey("card", func(g *GPU) *Ownership { return &g.Card }, "permissions of /dev/dri/card*"),
		devicesKey("render", func(g *GPU) *Ownership { return &g.Render },
			"permissions of /dev/dri/renderD*"),
		devicesKey("compute", func(g *GPU) *Ownership { return &g.Compute },
			"permissions of /dev/kfd, /dev/accel/* or /dev/nvidia*"),
		key("users", oneOrMore(nameValue()), concat, func(g *GPU) *[]Name { return &g.Users },
			"accounts that join the groups of these device files"),
		key("containers", optional(boolValue()), agreePointer, func(g *GPU) **bool { return &g.Containers },
			"have SELinux let containers open and map these device files"),
		key("cdi", located(scalar("a CDI name", schemaOf(jsonschema.String), parseCDIName)), agreeLocated,
			func(g *GPU) *Located[CDIName] { return &g.CDI },
			"a name such as example.com/gpu=media, by which a container gets these device files and their groups"),
	}
})

// JoinGPUs joins the items that have the same PCI address, and the items without one that have the same vendor.
func JoinGPUs(items []GPU, findings *finding.List) []GPU {
	return JoinBy(items, func(g GPU) string { return cmp.Or(g.PCI, string(g.Vendor)) }, func(into *GPU, more GPU) {
		gpuKeys().join(joiner{findings, more.String(), into.At, more.At}, "", into, more)
	})
}
