# shellcheck shell=bash
# The vocabulary of a scenario's check.sh. An assertion prints ok or FAIL and
# the script goes on, so that one boot shows every fault.

command_not_found_handle() { echo "FAIL check.sh: no such command: $1"; return 127; }

verdict() {
	if (($1 == 0)); then echo "ok   ${2//$'\n'/ }"; else echo "FAIL ${2//$'\n'/ }: ${3//$'\n'/$'\n     '}"; fi
}

# succeeds COMMAND...
succeeds() {
	local output
	output=$("$@" 2>&1)
	verdict $? "$*" "$output"
}

# fails COMMAND...: it ran, and refused.
fails() {
	local output status
	output=$("$@" 2>&1)
	status=$?
	verdict $((status == 0 || status >= 126)) "not: $*" "status $status $output"
}

# prints EXPECTED COMMAND...
prints() {
	local expected=$1 output
	shift
	output=$("$@" 2>&1)
	[[ $output == "$expected" ]]
	verdict $? "$* prints '$expected'" "$output"
}

# exits STATUS REGEX COMMAND...: its output matches, too.
exits() {
	local expected=$1 pattern=$2 output status
	shift 2
	output=$("$@" 2>&1)
	status=$?
	[[ $status == "$expected" && $output =~ $pattern ]]
	verdict $? "$* exits $expected, saying /$pattern/" "status $status $output"
}

# as USER COMMAND... runs with the groups that a login would have.
as() {
	local user=$1
	shift
	setpriv --reuid "$user" --regid "$(id -g "$user")" --init-groups "$@"
}

# is_bound SOURCE MOUNTPOINT
is_bound() {
	mountpoint --quiet "$2" && [[ $1 -ef $2 ]]
	verdict $? "$2 is a mount of $1" "$(findmnt --noheadings --mountpoint "$2")"
}

# top_mount COLUMN MOUNTPOINT: findmnt alone would also list the mounts that are covered.
top_mount() { findmnt --noheadings --raw --output "ID,$1" --mountpoint "$2" | sed -n "s/^$(probe mount "$2") //p"; }

# has_flags MOUNTPOINT FLAG...: a flag written as -FLAG must be absent.
has_flags() {
	local path=$1 flags flag wrong=0
	shift
	flags=$(top_mount VFS-OPTIONS "$path")
	for flag; do
		case $flag in
		-*) [[ -n $flags && ,$flags, != *,${flag#-},* ]] ;;
		*) [[ ,$flags, == *,$flag,* ]] ;;
		esac || wrong=1
	done
	verdict $wrong "$path has flags $*" "${flags:-not mounted}"
}

# has_propagation MOUNTPOINT EXPECTED, in findmnt's words.
has_propagation() { prints "$2" top_mount PROPAGATION "$1"; }

# is_two_way SOURCE MOUNTPOINT: the two are in one peer group.
is_two_way() {
	local group
	group=$(findmnt --noheadings --output OPT-FIELDS --target "$(dirname "$1")" | tail -n 1 | grep -o 'shared:[0-9]*')
	[[ $group && $(top_mount OPT-FIELDS "$2" | grep -o 'shared:[0-9]*') == "$group" ]]
	verdict $? "$2 is shared with $1" "$(top_mount OPT-FIELDS "$2"), not $group"
}

# has_owner PATH 'USER:GROUP MODE'
has_owner() { prints "$2" stat --dereference --format '%U:%G %a' "$1"; }

# has_label PATH TYPE
has_label() { exits 0 ":$2:" stat --format %C "$1"; }

# appears_once NAME FILE...
appears_once() {
	local name=$1 file
	shift
	for file; do prints 1 grep --count "^$name:" "$file"; done
}

# is_member USER GROUP...: in effect, and visible to programs that parse /etc/group.
is_member() {
	local user=$1 group
	shift
	for group; do
		[[ " $(id -nG "$user") " == *" $group "* ]] && grep -Eq "^$group:.*[:,]$user(,|$)" /etc/group
		verdict $? "$user is in $group" "$(id "$user" 2>&1)"
	done
}

unit_of() { systemd-escape --path --suffix=mount "$(realpath --canonicalize-missing "$1")"; }

# is_ordered FIRST SECOND: FIRST was up before SECOND, in this boot.
is_ordered() {
	local first second
	first=$(systemctl show --value --property ActiveEnterTimestampMonotonic "$1")
	second=$(systemctl show --value --property ActiveEnterTimestampMonotonic "$2")
	verdict $((first == 0 || second == 0 || first > second)) "$1 is up before $2" "at $first and $second"
}

# card_at PCI_ADDRESS and render_at PCI_ADDRESS print a device's node.
card_at() { echo "/dev/dri/$(basename "$(find "/sys/bus/pci/devices/$1/" -path '*/drm/card*' -prune)")"; }
render_at() { echo "/dev/dri/$(basename "$(find "/sys/bus/pci/devices/$1/" -path '*/drm/renderD*' -prune)")"; }

failed_units() { systemctl list-units --failed --plain --no-legend --full | cut -d ' ' -f 1 | sort; }

# In namespaces there is no kernel log, so what systemd says before the journal starts is lost.
ordering_cycles() {
	if systemd-detect-virt --quiet --container; then
		SYSTEMD_UNIT_PATH=/etc/systemd/system:/run/systemd/generator: systemd-analyze verify --man=no --generators=no default.target 2>&1
	else
		journalctl --boot --quiet --output cat
	fi | grep 'ordering cycle'
}

# expect_failed UNIT... names the units that must show as failed. No other may.
expect_failed() { expected_failures=$(printf '%s\n' "$@" | sort); }

# boot_is_healthy runs after every check.sh.
boot_is_healthy() {
	prints "${expected_failures:-}" failed_units
	prints active systemctl is-active local-fs.target
	prints active systemctl is-active multi-user.target
	prints inactive systemctl is-active emergency.target
	prints '' ordering_cycles
	[[ $(failed_units) == "${expected_failures:-}" ]] || journalctl --boot --quiet --output cat --priority warning --lines 25 | sed 's/^/     /'
}
