//go:build tools

package tooltest

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"testing"
)

// offlinePlugins offers the provider under the name that OpenTofu looks for, beside Terraform's.
func offlinePlugins(t *testing.T) string {
	t.Helper()
	found, _ := filepath.Glob(filepath.Join(os.Getenv("FCOS_PREP_TF_PLUGINS"), "*", "hashicorp"))
	if len(found) == 0 {
		t.Fatal("FCOS_PREP_TF_PLUGINS does not lead to the external provider; see .ci/run")
	}
	directory := t.TempDir()
	if err := os.CopyFS(filepath.Join(directory, tofuNamespace(t), "hashicorp"), os.DirFS(found[0])); err != nil {
		t.Fatal(err)
	}
	return directory
}

// tofuNamespace asks OpenTofu where it expects a provider whose source names no host.
func tofuNamespace(t *testing.T) string {
	t.Helper()
	match := regexp.MustCompile(`provider\[([^/]+)/`).
		FindStringSubmatch(run(t, filepath.Join(root, "terraform"), "tofu", "providers"))
	if match == nil {
		t.Fatal("tofu lists no provider")
	}
	return match[1]
}

func TestTerraformModule(t *testing.T) {
	t.Parallel()
	work := t.TempDir()
	if err := errors.Join(
		os.CopyFS(filepath.Join(work, "examples"), os.DirFS(filepath.Join(root, "examples"))),
		os.CopyFS(filepath.Join(work, "terraform"), os.DirFS(filepath.Join(root, "terraform"))),
	); err != nil {
		t.Fatal(err)
	}
	module, spec := filepath.Join(work, "examples", "terraform"), filepath.Join(work, "examples", "node.yaml")
	run(t, work, "tofu", "fmt", "-check", "-recursive")
	run(t, module, "tofu", "init", "-plugin-dir", offlinePlugins(t))

	run(t, module, "tofu", "apply", "-auto-approve")
	got := run(t, module, "tofu", "output", "-raw", "user_data")
	if want := run(t, module, "fcos-prep", "--var", "home=/var/lib/mounter", spec); got != want {
		t.Errorf("the module gives\n%s\nand the command\n%s", got, want)
	}
	mustSay(t, run(t, module, "tofu", "plan", "-detailed-exitcode"), "No changes")

	write(t, spec, "gpus:\n  - card: {mode: 0664}\n")
	mustSay(t, run(t, module, "tofu", "plan"), "node.yaml:2:18: warning: mode 0664 lets every user open the card")

	write(t, spec, "bind_mounts:\n  - source: /var/a\n    mountpoint: /data\n")
	output, err := try(module, "tofu", "plan")
	if err == nil {
		t.Error("a bad spec passes the plan")
	}
	mustSay(t, output, `node.yaml:3:17: error: mountpoint "/data" cannot be created`)
}
