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
	item       *yamldoc.Node
}

func (a argument) String() string { return a.key + "=" + a.value }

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

func checkArguments(lists []*yamldoc.Node, joined *yamldoc.Node, findings *finding.List) {
	// mentions counts the lists that have each item. An item that an override moved to the other side is not in it.
	mentions := map[string]int{}
	for _, item := range joined.Elements() {
		mentions[item.Text()] = 0
	}
	got := argumentsOf(joined.Elements())
	lastOf := map[string]argument{}
	consolesAt := map[string]int{}
	for i, one := range got {
		lastOf[one.key] = one
		if one.key == "console" {
			consolesAt[one.value] = i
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
		checkConsoles(own, consolesAt, findings)
		written = append(written, own...)
	}
	if len(written) > len(got) {
		checkHugePages(written, got, findings)
		checkSwitches(written, lastOf, mentions, findings)
	}
}

// checkHugePages holds each hugepages= to the size before it, which is the one that it counts pages of.
func checkHugePages(written, got []argument, findings *finding.List) {
	type pool struct{ size, count string }
	eachPool := func(arguments []argument, visit func(pool, argument)) {
		size := ""
		for _, one := range arguments {
			switch one.key {
			case "hugepagesz", "default_hugepagesz":
				size = one.value
			case "hugepages":
				visit(pool{size, one.value}, one)
			}
		}
	}
	pools := map[pool]bool{}
	eachPool(got, func(found pool, _ argument) { pools[found] = true })
	eachPool(written, func(wanted pool, count argument) {
		if !pools[wanted] {
			findings.Add(finding.Conflict, count.item.Pos(),
				"%s would not follow its page size, as an argument that another file has too counts once", count).
				Hint(`write the size and the count as one item: "hugepagesz=%s %s"`, wanted.size, count)
		}
	})
}

// checkConsoles holds one file's consoles to their order, as the last becomes /dev/console.
// places gives each console's place in the joined list.
func checkConsoles(own []argument, places map[string]int, findings *finding.List) {
	consoles := slices.DeleteFunc(slices.Clone(own), func(one argument) bool { return one.key != "console" })
	for _, earlier := range consoles {
		if last := consoles[len(consoles)-1]; places[earlier.value] > places[last.value] {
			findings.Add(finding.Conflict, last.item.Pos(),
				"%s would no longer come after %s, as another file has it first; the last console is the main one",
				last, earlier).Hint("name the consoles in one file only, or in the same order in both")
			return
		}
	}
}

// checkSwitches is for an argument that is turned on, off and on again. The kernel takes the last value.
func checkSwitches(written []argument, lastOf map[string]argument, mentions map[string]int, findings *finding.List) {
	switches := []string{"0", "1", "on", "off", "auto", "yes", "no", "true", "false", "always", "never"}
	seen := map[string]bool{}
	for _, wanted := range slices.Backward(written) {
		got := lastOf[wanted.key]
		areSwitches := slices.Contains(switches, wanted.value) && slices.Contains(switches, got.value)
		isLastAndRepeated := !seen[wanted.key] && mentions[wanted.item.Text()] > 1
		if isLastAndRepeated && areSwitches && got.value != wanted.value && wanted.key != "hugepages" {
			findings.Add(finding.Conflict, wanted.item.Pos(),
				"%s would lose to %s, as an earlier file has it too and it counts once", wanted, got).
				Also(got.item.Pos(), "the argument that would come last").
				Hint("remove the other, or list it under should_not_exist in a file that overrides it")
		}
		seen[wanted.key] = true
	}
}

// checkChildren holds each file's children to their order, as a later child beats an earlier one.
func checkChildren(lists []*yamldoc.Node, joined *yamldoc.Node, findings *finding.List) {
	sourceOf := func(child *yamldoc.Node) string { return child.Near("source", "inline", "local").Fingerprint() }
	places := map[string]int{}
	for i, child := range joined.Elements() {
		places[sourceOf(child)] = i
	}
	for _, list := range lists {
		for i := 1; i < len(list.Items); i++ {
			earlier, child := list.Items[i-1], list.Items[i]
			if place := places[sourceOf(child)]; place < places[sourceOf(earlier)] {
				findings.Add(finding.Conflict, child.Pos(),
					"this child would no longer beat the one before it, as another file has it first").
					Also(joined.Item(place).Pos(), "it is merged here").
					Hint("name it only in the last file that has it, or before that file's other children")
			}
		}
	}
}
