package identity_test

import (
	"strings"
	"testing"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/model/identity"
)

const (
	profiles = "/etc/NetworkManager/system-connections/"
	networks = "/etc/systemd/network/"
	manual   = " [ipv4] method=manual address1=10.0.0.5/24,10.0.0.1"
	static   = " [Network] Address=10.0.0.5/24"
)

// files are by path. A space in a text stands for a line break.
type files map[string]string

var cases = map[string]struct {
	files     files
	arguments string
	want      string
}{
	"a profile has addresses of both versions, but not its gateway": {
		files: files{profiles + "a": "[connection] type=ethernet" + manual + " [ipv6] addresses=FD00:0::5/64;"},
		want:  "10.0.0.5 fd00::5",
	},
	"loopback and link-local addresses stay on the node": {
		files: files{profiles + "a": "[ipv4] address1=127.0.0.2/8 address2=169.254.1.1/16 [ipv6] address1=fe80::1/64"},
	},
	"a dummy profile stays on the node":  {files: files{profiles + "a": "[connection] type=dummy" + manual}},
	"a profile for lo stays on the node": {files: files{profiles + "a": "[connection] interface-name=lo" + manual}},
	"a profile that does not come up":    {files: files{profiles + "a": "[connection] autoconnect=false" + manual}},
	"a shared connection is the node's own network": {
		files: files{profiles + "a": "[ipv4] method=shared address1=10.42.0.1/24"},
	},
	"a bridge profile without ports stays on the node": {
		files: files{profiles + "a": "[connection] type=bridge" + manual},
	},
	"a bridge profile with a card is on the network": {
		files: files{
			profiles + "a": "[connection] type=bridge interface-name=br0" + manual,
			profiles + "b": "[connection] type=ethernet master=br0",
		},
		want: "10.0.0.5",
	},
	"networkd has addresses in two sections": {
		files: files{networks + "a.network": "[Match] Name=eth0" + static + " [Address] Address=fd00::5/64"},
		want:  "10.0.0.5 fd00::5",
	},
	"a drop-in replaces the addresses": {
		files: files{
			networks + "a.network":          "[Match] Name=eth0" + static,
			networks + "a.network.d/b.conf": "[Network] Address= Address=10.0.0.6/24",
		},
		want: "10.0.0.6",
	},
	"a scope holds only for its own section, not for a drop-in's on the same line": {
		files: files{
			networks + "a.network":          "[Address] Address=10.0.0.5/32 Scope=host",
			networks + "a.network.d/b.conf": "[Address] Address=10.0.0.6/24",
		},
		want: "10.0.0.6",
	},
	"networkd reads no other suffix": {files: files{networks + "a.network.bak": "[Match] Name=eth0" + static}},
	"an address from networkd's pool, or with the host's scope": {
		files: files{networks + "a.network": "[Network] Address=0.0.0.0/24 [Address] Address=10.0.0.5/32 Scope=host"},
	},
	"networkd's lo stays on the node":      {files: files{networks + "a.network": "[Match] Name=lo" + static}},
	"a match of dummies stays on the node": {files: files{networks + "a.network": "[Match] Kind=dummy" + static}},
	"a DHCP server has its own network": {
		files: files{networks + "a.network": "[Match] Name=eth1" + static + " DHCPServer=yes"},
	},
	"a dummy netdev stays on the node": {
		files: files{
			networks + "a.netdev":  "[NetDev] Name=anycast Kind=dummy",
			networks + "a.network": "[Match] Name=anycast" + static,
		},
	},
	"a bridge netdev with a card is on the network": {
		files: files{
			networks + "a.netdev": "[NetDev] Name=br0 Kind=bridge", networks + "a.network": "[Match] Name=br0" + static,
			networks + "b.network": "[Match] Name=eth0 [Network] Bridge=br0",
		},
		want: "10.0.0.5",
	},
	"ip= has an address and a name": {
		arguments: "quiet ip=10.0.0.5::10.0.0.1:255.255.255.0:web:ens3:none", want: "10.0.0.5 web",
	},
	"ip= has IPv6 in brackets": {arguments: "ip=[fd00::5]::[fd00::1]:64::ens3:none", want: "fd00::5"},
	"ip= with DHCP has neither": {
		arguments: "ip=dhcp ip=ens3:dhcp:1500:52:54:00:ab:cd:ef ip=ens3:dhcp::52:54:ab:ab:cd:ef",
	},
	"the file beats a name that comes with the network": {
		files: files{"/etc/hostname": "#comment Web.Example."}, arguments: "hostname=other", want: "web.example",
	},
	"systemd.hostname beats the file": {
		files: files{"/etc/hostname": "web"}, arguments: "systemd.hostname=other", want: "other",
	},
	"localhost is no node's name":     {files: files{"/etc/hostname": "localhost.localdomain"}},
	"a pattern differs for each node": {files: files{"/etc/hostname": "web-????"}},
	"a placeholder is no name":        {files: files{"/etc/hostname": "__NAME__"}},
}

func TestClaims(t *testing.T) {
	for name, test := range cases {
		config := &ignition.Config{KernelArguments: []ignition.Text{{Data: test.arguments}}}
		for path, text := range test.files {
			contents := &ignition.Text{Data: strings.ReplaceAll(text, " ", "\n")}
			config.Entries = append(config.Entries, ignition.Entry{Path: path, Contents: contents})
		}
		var keys []string
		for _, claim := range identity.Of(config) {
			keys = append(keys, claim.Key())
		}
		if got := strings.Join(keys, " "); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestOnlyAddressesThatNoSiteMayReuseArePublic(t *testing.T) {
	for address, want := range map[string]bool{
		"11.22.33.44": true, "[2a00:1::5]": true, "10.0.0.5": false, "100.64.0.5": false, "192.0.2.5": false,
		"[fd00::5]": false, "[2001:db8::5]": false,
	} {
		config := &ignition.Config{KernelArguments: []ignition.Text{{Data: "ip=" + address + ":::24::ens3:none"}}}
		if got := identity.Of(config)[0].IsPublic(); got != want {
			t.Errorf("%s is public: got %v, want %v", address, got, want)
		}
	}
}
