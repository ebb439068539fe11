package atomicfile

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

// Without its ACL, the mask would become the group's own permission.
func TestAReplacedFileKeepsItsACL(t *testing.T) {
	const attribute = "system.posix_acl_access"
	ownerAndOneReader := []byte{
		2, 0, 0, 0, // version
		0x01, 0, 6, 0, 255, 255, 255, 255, // owner: rw
		0x02, 0, 4, 0, 160, 15, 0, 0, // user 4000: r
		0x04, 0, 0, 0, 255, 255, 255, 255, // group: nothing
		0x10, 0, 4, 0, 255, 255, 255, 255, // mask: r
		0x20, 0, 0, 0, 255, 255, 255, 255, // others: nothing
	}
	name := filepath.Join(t.TempDir(), "node.ign")
	if err := os.WriteFile(name, []byte("old"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := unix.Setxattr(name, attribute, ownerAndOneReader, 0); err != nil {
		t.Skipf("the temporary directory takes no ACL: %v", err)
	}
	if err := new(Writer).Write(name, []byte("new"), Public); err != nil {
		t.Fatal(err)
	}
	acl := make([]byte, len(ownerAndOneReader))
	_, aclErr := unix.Getxattr(name, attribute, acl)
	contents, readErr := os.ReadFile(name)
	if err := errors.Join(aclErr, readErr); err != nil || !bytes.Equal(acl, ownerAndOneReader) ||
		string(contents) != "new" {
		t.Errorf("the file holds %q with the ACL %v: %v", contents, acl, err)
	}
}
