package host_test

import (
	"testing"

	"github.com/fcos-prep/fcos-prep/internal/host/inspect"
	"github.com/fcos-prep/fcos-prep/internal/host/verify"
	"github.com/fcos-prep/fcos-prep/internal/model/distro"
)

func TestNodesAreRecognisedByTheirOSRelease(t *testing.T) {
	for _, c := range []struct {
		file, text, name, target string
		asFCOS                   verify.Status
	}{
		{"/etc/os-release", "ID=fedora\nVARIANT_ID=coreos\nNAME=F\nPRETTY_NAME='F 43'\n",
			"F 43", "fcos:1.7.0", verify.OK},
		{"/etc/os-release", "ID=fedora\nVARIANT_ID=server\nNAME=F\n", "F", "", verify.Unchecked},
		{"/usr/lib/os-release", "ID=flatcar\nID_LIKE=coreos\nNAME=Linux\n",
			"Linux", "flatcar:1.1.0", verify.Differs},
		{"/etc/os-release", "ID=\"rhcos\"\nVARIANT_ID=coreos\nNAME=R\n",
			"R", "openshift:4.22.0", verify.Differs},
		{"/etc/os-release", "ID=\"rhel\"\nVARIANT_ID=\"coreos\"\r\nNAME=R\r\n",
			"R", "openshift:4.22.0", verify.Differs},
		{"/etc/other", "ID=flatcar\n",
			"an unknown system", "", verify.Unchecked},
	} {
		identity := inspect.Identify(&fakeNode{files: map[string]fakeFile{c.file: {contents: c.text}}})
		target := ""
		if identity.Target != nil {
			target = identity.Target.String()
		}
		want := verify.Check{
			Status: c.asFCOS, Subject: "node", Aspect: "system", Expected: "Fedora CoreOS", Found: c.name,
		}
		if got := verify.System(identity, distro.FCOS()); target != c.target || got != want {
			t.Errorf("%q is taken for %q: %+v", c.text, target, got)
		}
	}
}
