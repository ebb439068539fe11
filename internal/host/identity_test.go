package host

import (
	"testing"

	"github.com/fcos-prep/fcos-prep/internal/model/distro"
)

func TestNodesAreRecognisedByTheirOSRelease(t *testing.T) {
	for _, c := range []struct {
		file, text, name, target string
		asFCOS                   Status
	}{
		{"/etc/os-release", "ID=fedora\nVARIANT_ID=coreos\nNAME=F\nPRETTY_NAME='F 43'\n", "F 43", "fcos:1.7.0", OK},
		{"/etc/os-release", "ID=fedora\nVARIANT_ID=server\nNAME=F\n", "F", "", Unchecked},
		{"/usr/lib/os-release", "ID=flatcar\nID_LIKE=coreos\nNAME=Linux\n", "Linux", "flatcar:1.1.0", Differs},
		{"/etc/os-release", "ID=\"rhcos\"\nVARIANT_ID=coreos\nNAME=R\n", "R", "openshift:4.22.0", Differs},
		{"/etc/os-release", "ID=\"rhel\"\nVARIANT_ID=\"coreos\"\r\nNAME=R\r\n", "R", "openshift:4.22.0", Differs},
		{"/etc/other", "ID=flatcar\n", "an unknown system", "", Unchecked},
	} {
		identity := Identify(&fakeNode{files: map[string]fakeFile{c.file: {contents: c.text}}})
		target := ""
		if identity.Target != nil {
			target = identity.Target.String()
		}
		want := Check{Status: c.asFCOS, Subject: "node", Aspect: "system", Expected: "Fedora CoreOS", Found: c.name}
		if got := identity.Compare(distro.FCOS()); target != c.target || got != want {
			t.Errorf("%q is taken for %q: %+v", c.text, target, got)
		}
	}
}
