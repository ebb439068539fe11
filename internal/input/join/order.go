package join

import (
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// CheckOrder refuses a join in which a list has lost its meaning because a repeated item counts once.
// files are the configs as they were written, and joined is what the overrides and the join made of them.
//
// Keeping the repeat is no way out: Ignition refuses a list that has a kernel argument or a child twice.
func CheckOrder(files []*yamldoc.Node, joined *yamldoc.Node, findings *finding.List) {
	listsAt := func(keys ...string) (lists []*yamldoc.Node) {
		for _, file := range files {
			if list := file.Get(keys...); len(list.Elements()) > 0 {
				lists = append(lists, list)
			}
		}
		return lists
	}
	for _, keys := range [][]string{{"kernel_arguments", "should_exist"}, {"openshift", "kernel_arguments"}} {
		if lists := listsAt(keys...); len(lists) > 1 {
			checkArguments(lists, joined.Get(keys...), findings)
		}
	}
	if lists := listsAt("ignition", "config", "merge"); len(lists) > 1 {
		checkChildren(lists, joined.Get("ignition", "config", "merge"), findings)
	}
}

// argument is one word of the kernel's command line. An item of a list may hold several.
type argument struct {
	key, value string
	// item is the list item that has the word.
	item *yamldoc.Node
}

func (a argument) String() string { return a.key + "=" + a.value }

// argumentsOf returns the key=value words of some items. A word without a value is left out.
func argumentsOf(items []*yamldoc.Node) (arguments []argument) {
	for _, item := range items {
		for word := range strings.FieldsSeq(item.Text()) {
			if key, value, hasValue := strings.Cut(word, "="); hasValue {
				arguments = append(arguments, argument{key, value, item})
			}
		}
	}
	return arguments
}

// checkArguments compares the lists of kernel arguments that the files wrote with the joined list. In the checks that
// it calls, written has the arguments of all files in their order, with the repeats, and got has what the node gets.
func checkArguments(lists []*yamldoc.Node, joined *yamldoc.Node, findings *finding.List) {
	// mentions counts how often the files have each item of the joined list. It lacks an item that an override has
	// moved to should_not_exist.
	mentions := map[string]int{}
	for _, item := range joined.Elements() {
		mentions[item.Text()] = 0
	}
	got := argumentsOf(joined.Elements())
	lastOf := map[string]argument{}
	consoleIndexes := map[string]int{}
	for i, arg := range got {
		lastOf[arg.key] = arg
		if arg.key == "console" {
			consoleIndexes[arg.value] = i
		}
	}
	var written []argument
	for _, list := range lists {
		var kept []*yamldoc.Node
		for _, item := range list.Items {
			if _, isKept := mentions[item.Text()]; isKept {
				mentions[item.Text()]++
				kept = append(kept, item)
			}
		}
		own := argumentsOf(kept)
		checkConsoles(own, consoleIndexes, findings)
		written = append(written, own...)
	}
	hasDroppedRepeats := len(written) > len(got)
	if hasDroppedRepeats {
		checkHugePages(written, got, findings)
		checkSwitches(written, lastOf, mentions, findings)
	}
}

// checkHugePages checks that each hugepages= still follows its own page size. The kernel applies the count to the
// last size before it.
func checkHugePages(written, got []argument, findings *finding.List) {
	type pool struct{ size, count string }
	eachPool := func(arguments []argument, visit func(pool, argument)) {
		size := ""
		for _, arg := range arguments {
			switch arg.key {
			case "hugepagesz", "default_hugepagesz":
				size = arg.value
			case "hugepages":
				visit(pool{size, arg.value}, arg)
			}
		}
	}
	pools := map[pool]bool{}
	eachPool(got, func(found pool, _ argument) { pools[found] = true })
	eachPool(written, func(wanted pool, count argument) {
		if !pools[wanted] {
			findings.Add(finding.Conflict, count.item.Pos(),
				"%s would not follow its page size: another file has it too, and the node gets it only once", count).
				Hint(`write the size and the count as one item: "hugepagesz=%s %s"`, wanted.size, count)
		}
	})
}

// checkConsoles checks that a file's last console= still comes after its others, as the last becomes /dev/console.
// indexes gives each console's index among the joined arguments.
func checkConsoles(own []argument, indexes map[string]int, findings *finding.List) {
	consoles := slices.DeleteFunc(slices.Clone(own), func(arg argument) bool { return arg.key != "console" })
	for _, earlier := range consoles {
		if last := consoles[len(consoles)-1]; indexes[earlier.value] > indexes[last.value] {
			findings.Add(finding.Conflict, last.item.Pos(),
				"%s would no longer come after %s, as another file has it first; the last console is the main one",
				last, earlier).Hint("name the consoles in one file only, or in the same order in both")
			return
		}
	}
}

// checkSwitches finds a switch that the files turn on, off and on again. The kernel takes the last value, but the
// join drops the second "on" as a repeat. lastOf has the last joined argument for each key, and mentions counts how
// often the files have each item.
func checkSwitches(written []argument, lastOf map[string]argument, mentions map[string]int, findings *finding.List) {
	switches := []string{"0", "1", "on", "off", "auto", "yes", "no", "true", "false", "always", "never"}
	seen := map[string]bool{}
	for _, wanted := range slices.Backward(written) {
		got := lastOf[wanted.key]
		areSwitches := slices.Contains(switches, wanted.value) && slices.Contains(switches, got.value)
		isPageCount := wanted.key == "hugepages"
		isLastAndRepeated := !seen[wanted.key] && mentions[wanted.item.Text()] > 1
		loses := isLastAndRepeated && got.value != wanted.value
		if loses && areSwitches && !isPageCount {
			findings.Add(finding.Conflict, wanted.item.Pos(),
				"%s would lose to %s: an earlier file has it too, and the node gets it only there", wanted, got).
				Also(got.item.Pos(), "the argument that would come last").
				Hint("remove the other, or list it under should_not_exist in a file that overrides it")
		}
		seen[wanted.key] = true
	}
}

// checkChildren checks that the child configs of each file keep their order, as a later child beats an earlier one.
func checkChildren(lists []*yamldoc.Node, joined *yamldoc.Node, findings *finding.List) {
	sourceOf := func(child *yamldoc.Node) string { return child.Near("source", "inline", "local").Fingerprint() }
	indexes := map[string]int{}
	for i, child := range joined.Elements() {
		indexes[sourceOf(child)] = i
	}
	for _, list := range lists {
		for i := 1; i < len(list.Items); i++ {
			earlier := list.Items[i-1]
			child := list.Items[i]
			if index := indexes[sourceOf(child)]; index < indexes[sourceOf(earlier)] {
				findings.Add(finding.Conflict, child.Pos(),
					"another file merges this config earlier, so it would no longer override the one before it").
					Also(joined.Item(index).Pos(), "it is merged here").
					Hint("name it only in the last file that has it, or before that file's other merged configs")
			}
		}
	}
}
