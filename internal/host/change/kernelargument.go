package change

import (
	"maps"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/syntax/shell"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// planKernelArguments changes none. A change takes a new deployment, which can hold up the system's own updates, and a
// reboot. The user gets the command for it.
func (p *planning) planKernelArguments() {
	var add, remove []string
	var at *yamldoc.Node
	for _, argument := range p.inspector.KernelArguments() {
		p.plan.Record.KernelArguments[argument.Word] = argument.Present.Wanted
		if argument.Err != nil || argument.Excuse != 0 || !argument.Present.Differs() {
			continue
		}
		at = argument.At
		if argument.Present.Wanted {
			add = append(add, argument.Word)
		} else {
			remove = append(remove, argument.Word)
		}
	}
	if at != nil {
		p.block("the kernel command line", at,
			&blocker{reason: "apply changes no kernel argument", cure: p.kernelArgumentsCure(add, remove)})
	}
	p.planDroppedKernelArguments()
}

// planDroppedKernelArguments names an argument that a config once added, for as long as the node boots with it.
func (p *planning) planDroppedKernelArguments() {
	if len(p.old.KernelArguments) == 0 {
		return
	}
	inConfig := map[string]bool{}
	for _, argument := range p.inspector.KernelArguments() {
		inConfig[argument.Word] = true
	}
	commandLine, _ := p.node.ReadFile("/proc/cmdline")
	for _, word := range slices.Sorted(maps.Keys(p.old.KernelArguments)) {
		wasAdded := p.old.KernelArguments[word]
		if inConfig[word] || !wasAdded || !slices.Contains(strings.Fields(commandLine), word) {
			continue
		}
		cure := p.kernelArgumentsCure(nil, []string{word})
		if p.options.Prune {
			p.note("kernel argument %s is not in the config any more; to remove it, %s", word, cure)
		} else {
			p.drop("kernel argument "+word, "to remove it, "+cure)
			p.plan.Record.KernelArguments[word] = true
		}
	}
}

func (p *planning) kernelArgumentsCure(add, remove []string) string {
	file := p.whole.System.KernelArgumentsFile
	if file == "" {
		command := "rpm-ostree kargs"
		for _, word := range add {
			command += " " + shell.Quote("--append-if-missing="+word)
		}
		for _, word := range remove {
			command += " " + shell.Quote("--delete-if-present="+word)
		}
		return "run this, and reboot: " + command
	}
	var steps []string
	if len(remove) > 0 {
		steps = append(steps, "take "+strings.Join(remove, " ")+" out of linux_append in "+file)
	}
	if len(add) == 0 {
		return steps[0] + ", and reboot"
	}
	inGRUBQuotes := strings.NewReplacer(`\`, `\\`, `"`, `\"`, `$`, `\$`).Replace(strings.Join(add, " "))
	line := `set linux_append="$linux_append ` + inGRUBQuotes + `"`
	return strings.Join(append(steps, "run this, and reboot: printf '%s\\n' "+shell.Quote(line)+" >>"+file), ", then ")
}
