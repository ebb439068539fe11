// Package oracle generates input for the checks whose verdict a real program can give too.
// The harness's TestVerdictsAreThePrograms holds the two to each other.
package oracle

import (
	"math/rand/v2"
	"strings"

	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

// Sample is some files and the spec that writes them.
type Sample struct {
	// Files are by their path on the node.
	Files map[string]string
	// Spec is empty where it only has to write the files.
	Spec string
}

// Program is a real program and the codes that speak for it.
type Program struct {
	// Name is that of its function in the harness's judges.sh.
	Name, Image string
	Codes       []diag.Code
	// Refusal is in what the program says when it drops the whole file, if that differs from a lesser objection.
	Refusal string
	// InVM says that it needs a kernel of its own. Its few samples then allow no miss.
	InVM bool
	// Usual is how many samples one machine judges. CI takes that many, or else those of Few, which show each code
	// once.
	Few      []uint64
	Usual    uint64
	generate func(dice) Sample
}

// Sample returns the same for the same seed.
func (p Program) Sample(seed uint64) Sample {
	return p.generate(dice{rand.New(rand.NewPCG(seed, 0)), seed})
}

// Programs returns them all.
func Programs() []Program {
	units := []diag.Code{"unit-syntax", "unit-unknown-key", "unit-bad-value", "unit-incomplete", "exec-start-repeated"}
	const refusedUnit = `Refusing|bad unit file setting|will not be started|Bad message|Invalid section header`
	one := func(name string, code diag.Code, generate func(dice) Sample) Program {
		return Program{Name: name, Image: "programs", Codes: []diag.Code{code}, Usual: 50, generate: generate}
	}
	return []Program{
		{Name: "unit", Image: "programs", Codes: units, Refusal: refusedUnit, Usual: 100, generate: unit},
		{Name: "unit", Image: "rhcos9", Codes: units, Refusal: refusedUnit, Usual: 50, generate: unit},
		{
			Name: "quadlet", Image: "programs", Usual: 50, generate: quadlet,
			Codes: []diag.Code{"quadlet-unknown-key", "quadlet-invalid", "quadlet-reference", "unit-syntax"},
		},
		one("sshd", "sshd-invalid", sshd), one("key", "ssh-key-invalid", authorizedKey),
		one("sudoers", "sudoers-invalid", sudoers),
		one("bash", "script-syntax", script), one("tmpfiles", "tmpfiles-invalid", tmpfiles),
		one("sysusers", "sysusers-invalid", sysusers), one("modprobe", "module-line-invalid", modprobe),
		one("fstab", "fstab-invalid", fstab), one("keyfile", "networkmanager-invalid", keyfile),
		{Name: "daemon", Image: "programs", Codes: []diag.Code{"systemd-setting-invalid"}, Usual: 20, generate: daemon},
		{
			Name: "disks", Image: "programs", InVM: true, Usual: uint64(len(diskFaults)), generate: disks,
			Few: []uint64{0, 1, 3, 4, 5, 7, 10, 12, 14, 15},
			Codes: []diag.Code{
				"device-too-late", "device-unknown", "device-used-twice", "raid-too-few", "partition-differs",
				"partition-no-room", "wipe-needed", "filesystem-path-symlink", "mkfs-option",
			},
		},
	}
}

type dice struct {
	*rand.Rand
	seed uint64
}

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func (d dice) of(choices ...string) string { return choices[d.IntN(len(choices))] }

// pick takes one of the choices that "|" divides. "¦" stands for a bar within one.
func (d dice) pick(choices string) string {
	return strings.ReplaceAll(d.of(strings.Split(choices, "|")...), "¦", "|")
}

// mostly picks from the good choices, and once in n times from the bad.
func (d dice) mostly(n int, good, bad string) string {
	if d.oneIn(n) {
		return d.pick(bad)
	}
	return d.pick(good)
}

// slip returns the text, once in n times with a character lost, doubled or swapped.
func (d dice) slip(n int, text string) string {
	if len(text) < 2 || !d.oneIn(n) {
		return text
	}
	i := d.IntN(len(text) - 1)
	return text[:i] + d.of("", text[i:i+1]+text[i:i+1], text[i+1:i+2]+text[i:i+1]) + text[i+1:]
}

func file(path string, lines ...string) Sample {
	return Sample{Files: map[string]string{path: strings.Join(lines, "\n") + "\n"}}
}
