package identity

import (
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/syntax/lazyregexp"
)

// argument is one NAME=VALUE of the kernel's command line.
type argument struct {
	name, value string
	at          finding.Position
}

func kernelArguments(config *ignition.Config) (arguments []argument) {
	for _, item := range config.KernelArguments {
		for word := range strings.FieldsSeq(item.Data) {
			name, value, _ := strings.Cut(word, "=")
			arguments = append(arguments, argument{name, strings.Trim(value, `"`), item.At.Pos()})
		}
	}
	return arguments
}

// staticIP is the form ip=ADDRESS:PEER:GATEWAY:NETMASK:HOSTNAME:INTERFACE:… of dracut.cmdline(7).
type staticIP struct{ address, netmask, hostName, device string }

// staticForm captures the first six fields of an ip= argument.
var staticForm = lazyregexp.New(`^` + ipField + `:` + ipField + `:` + ipField + `:` + ipField + `:` + ipField + `:` +
	ipField + `(?::|$)`)

// ipField captures one field of an ip= argument. An IPv6 address is in brackets.
const ipField = `(\[[^\]]*\]|[^:\[]*)`

// staticIP returns the fields of an ip= argument. For any other argument, all fields are empty.
func (a argument) staticIP() staticIP {
	if a.name != "ip" {
		return staticIP{}
	}
	fields := staticForm.FindStringSubmatch(a.value)
	// The form ip=INTERFACE:dhcp:MTU:MAC has as many colons, and a method where this one has its peer.
	if fields == nil || (fields[2] != "" && !strings.ContainsAny(fields[2], ".:")) {
		return staticIP{}
	}
	return staticIP{address: strings.Trim(fields[1], "[]"), netmask: fields[4], hostName: fields[5], device: fields[6]}
}

func argumentAddresses(arguments []argument) (claims []Claim) {
	for _, given := range arguments {
		ip := given.staticIP()
		// Callers only ask whether an address is alone in its subnet, so no other dotted netmask is converted.
		if ip.netmask == "255.255.255.255" {
			ip.netmask = "32"
		}
		if isLength := ip.netmask != "" && !strings.Contains(ip.netmask, "."); isLength {
			ip.address += "/" + ip.netmask
		}
		if claim, isClaim := addressClaim(ip.address, given.at); isClaim && ip.device != "lo" {
			claims = append(claims, claim)
		}
	}
	return claims
}
