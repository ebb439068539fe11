package host

import "testing"

func TestNodesAreRecognisedByTheirOSRelease(t *testing.T) {
	for text, want := range map[string]string{
		"ID=fedora\nVARIANT_ID=coreos\n":         "fcos",
		"ID=fedora\nVARIANT_ID=server\n":         "",
		"ID=flatcar\nID_LIKE=coreos\n":           "flatcar",
		"ID=\"rhcos\"\nVARIANT_ID=coreos\n":      "openshift",
		"ID=\"rhel\"\nVARIANT_ID=\"coreos\"\r\n": "openshift",
		"":                                       "",
	} {
		got := ""
		if target := ParseOSRelease(text).Target; target != nil {
			got = target.Name
		}
		if got != want {
			t.Errorf("%q is taken for %q, want %q", text, got, want)
		}
	}
}
