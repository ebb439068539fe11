package pipeline

import (
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

// ignitionKeys has Ignition's name for each key of Butane's that a hint may name.
var ignitionKeys = map[string]string{
	"home_dir": "homeDir", "kernel_arguments": "kernelArguments", "mount_options": "mountOptions",
	"no_create_home": "noCreateHome", "password_hash": "passwordHash", "primary_group": "primaryGroup",
	"size_mib": "sizeMiB", "ssh_authorized_keys": "sshAuthorizedKeys", "start_mib": "startMiB",
	"wipe_filesystem": "wipeFilesystem", "wipe_partition_entry": "wipePartitionEntry", "wipe_table": "wipeTable",
	"wipe_volume": "wipeVolume",
}

// keysOnlyInButane have no counterpart in Ignition.
var keysOnlyInButane = []string{"boot_device", "ssh_authorized_keys_local", "with_mount_unit"}

// adaptHintsToIgnition rewrites the hints, which the checks word for a spec, for an input that is an Ignition file or
// a MachineConfig. It is the one place that changes the spelling of a hint, for the findings of every stage:
//
//   - A key of Butane's gets Ignition's name, as home_dir becomes homeDir.
//   - "add allow: [code]" becomes "pass --allow code".
//   - A hint that names a key which only a spec has gets a remark that says so.
//
// A check that has another cure for such an input, and not only another spelling, chooses it with check.Pass.SpecOr.
func adaptHintsToIgnition(findings []diag.Finding) {
	for i := range findings {
		found := &findings[i]
		code := string(found.Code)
		words := strings.Split(strings.Replace(found.Hint, "add allow: ["+code+"]", "pass --allow "+code, 1), " ")
		missingKey := ""
		for j, word := range words {
			key := strings.Trim(word, ",;:{}")
			if renamed := ignitionKeys[key]; renamed != "" {
				words[j] = strings.Replace(word, key, renamed, 1)
			} else if missingKey == "" && isOnlyInSpecs(key) {
				missingKey = key
			}
		}
		found.Hint = strings.Join(words, " ")
		if missingKey != "" {
			found.Hint += " (an Ignition file has no " + missingKey + ": use it in a spec, and render that)"
		}
	}
}

// isOnlyInSpecs reports whether a word of a hint names a key that no Ignition file has, such as accounts.promote.
func isOnlyInSpecs(word string) bool {
	section, _, hasSubkey := strings.Cut(word, ".")
	// By themselves, these are plain English too.
	if section == "accounts" || section == "image" {
		return hasSubkey
	}
	return slices.Contains(spec.GeneratingKeys(), word) || slices.Contains(keysOnlyInButane, word)
}
