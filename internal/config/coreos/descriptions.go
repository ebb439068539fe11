package coreos

import (
	"cmp"
	"strings"

	butaneutil "github.com/coreos/butane/config/util"
	"github.com/coreos/ignition/v2/config/doc"
	"github.com/coreos/ignition/v2/config/v3_6/types"
)

// descriptions returns a function that documents a key of Butane's, given as "storage.files.path".
// Most keys are Ignition's own, whose library carries their documentation.
func descriptions() (func(location string) string, error) {
	components, err := doc.IgnitionComponents()
	if err != nil {
		return nil, err
	}
	var outline strings.Builder
	newest := doc.VariantVersions{doc.IGNITION_VARIANT: types.MaxVersion}
	if err := components.Generate(newest, types.Config{}, nil, &outline); err != nil {
		return nil, err
	}
	ignitions := map[string]string{}
	var parents []string
	// Each line is "* **name** (type): text", indented by two spaces for each level.
	for line := range strings.Lines(outline.String()) {
		indentation, rest, _ := strings.Cut(line, "* ")
		name, _, _ := strings.Cut(rest, " ")
		_, text, _ := strings.Cut(rest, "): ")
		parents = append(parents[:min(len(indentation)/2, len(parents))], butaneutil.Snake(strings.Trim(name, "*_")))
		ignitions[strings.Join(parents, ".")] = strings.TrimSpace(text)
	}
	return func(location string) string {
		key := location[strings.LastIndex(location, ".")+1:]
		return cmp.Or(ignitions[location], butanes[location], ignitions[likeIgnitions.Replace(location)], butanes[key])
	}, nil
}

// likeIgnitions maps keys that Butane adds to the keys of Ignition that mean the same.
var likeIgnitions = strings.NewReplacer(
	"storage.trees.user", "storage.files.user", "storage.trees.group", "storage.files.group",
	"boot_device.luks.tang", "storage.luks.clevis.tang", "boot_device.luks.threshold", "storage.luks.clevis.threshold",
	"boot_device.luks.tpm2", "storage.luks.clevis.tpm2", "boot_device.luks.", "storage.luks.",
	"systemd.quadlets.dropins", "systemd.units.dropins",
)

// butanes documents the other keys that Butane adds, by location or, where it is the same everywhere, by name.
var butanes = map[string]string{
	"inline":                    "the contents themselves",
	"local":                     "a file or directory to embed, relative to --files-dir",
	"contents_local":            "a file that holds the contents, relative to --files-dir",
	"ssh_authorized_keys_local": "files that hold SSH keys, relative to --files-dir",
	"with_mount_unit":           "also write a unit that mounts the filesystem at every boot",

	"storage.trees":           "local directories to embed, with all their files",
	"storage.trees.path":      "where the tree goes on the node; by default /",
	"storage.trees.file_mode": "the mode of every file of the tree",
	"storage.trees.dir_mode":  "the mode of every directory of the tree",

	"systemd.quadlets":          "Podman quadlet files",
	"systemd.quadlets.name":     "the quadlet's file name, with its type as the suffix",
	"systemd.quadlets.contents": "the text of the quadlet",
	"systemd.quadlets.rootful":  "install it for the system rather than for users",

	"boot_device":                "encryption and mirroring of the boot disk",
	"boot_device.layout":         "the disk layout, which follows the architecture",
	"boot_device.luks":           "encrypt the root filesystem",
	"boot_device.mirror":         "mirror the boot disk",
	"boot_device.mirror.devices": "the whole disks that make up the mirror",

	"grub":                     "settings of the boot loader",
	"grub.users":               "the users who may edit the boot menu",
	"grub.users.name":          "the GRUB user's name",
	"grub.users.password_hash": "the output of grub2-mkpasswd-pbkdf2",

	"metadata":                   "the MachineConfig's metadata; required for openshift",
	"metadata.name":              "the MachineConfig's name",
	"metadata.labels":            "its labels, among them machineconfiguration.openshift.io/role",
	"openshift":                  "settings of the MachineConfig outside its Ignition config",
	"openshift.kernel_arguments": "arguments to add to the kernel's command line",
	"openshift.extensions":       "RHCOS extensions to install",
	"openshift.fips":             "run in FIPS mode",
	"openshift.kernel_type":      "the kernel to use: default or realtime",
}
