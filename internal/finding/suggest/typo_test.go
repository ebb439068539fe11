package suggest

import (
	"strings"
	"testing"
)

func TestTyposAreToldFromSiblings(t *testing.T) {
	for pairs, want := range map[string]bool{
		"gatway:gateway addresss:address addrses:address ddress:address gatewey:gateway worker:workers": true,
		"prot:port evn:env hst:host zon:zone ADDRESS:address db-host:db_host dbHost:db_host":            true,
		"dns2:dns1 gateway6:gateway disk_b:disk_a lan_address:wan_address min_size:max_size":            false,
		"vip:ip node_vip:node_ip uid:gid role:rule host:port pi:ip address:address disk_a:disk":         false,
	} {
		for pair := range strings.FieldsSeq(pairs) {
			name, meant, _ := strings.Cut(pair, ":")
			if got := IsTypoOf(name, meant); got != want {
				t.Errorf("IsTypoOf(%q, %q) = %v", name, meant, got)
			}
		}
	}
}
