package pipeline

import (
	"bytes"
	"os"
	"testing"

	"github.com/fcos-prep/fcos-prep/internal/input/load"
)

const storedInventory = "../../testdata/released/inventory-1.yaml"

func TestAStoredInventoryOpensWhole(t *testing.T) {
	fleet := ReadFleet(storedInventory, Options{})
	if len(fleet.Nodes) != 2 || len(fleet.Findings) > 0 {
		t.Fatalf("got %d nodes and %v", len(fleet.Nodes), fleet.Findings)
	}
	alone := mustRun(t, Options{}, load.Source{Name: "../../testdata/released/node.yaml"})
	for _, node := range fleet.Nodes {
		if result := mustRun(t, Options{Node: node}); len(result.Findings) > 0 ||
			!bytes.Equal(result.Output, alone.Output) {
			t.Errorf("%s gets %v\n%s", node.Name, result.Findings, result.Output)
		}
	}
}

func FuzzNoInventoryBreaksARun(f *testing.F) {
	f.Add("specs: [a.yaml]\nvars: {v: [1, 2], w: x}\nnodes: {n: {specs: [b.yaml], override: true, vars: {m: 644}}}",
		"expand: true\nstorage: {files: [{path: '/etc/${w}', mode: '${m}', contents: {inline: '${node}'}}]}",
		"storage: {links: [{path: /etc/x, target: y}]}\nkernel_arguments: {should_exist: '${v}'}")
	f.Add("{expand: true, nodes: {a: &a {specs: b.yaml}, b: *a}}",
		"bind_mounts: [{source: /var/a, mountpoint: /mnt/a}]",
		"{include: a.yaml, override: true, bind_mounts: [{mountpoint: /mnt/a, options: ro}]}")
	f.Fuzz(func(t *testing.T, inventory, a, b string) {
		t.Chdir(t.TempDir())
		for name, text := range map[string]string{"nodes.yaml": inventory, "a.yaml": a, "b.yaml": b} {
			if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		cache := NewCache()
		for _, node := range ReadFleet("nodes.yaml", Options{}).Nodes {
			alone, cached := mustRun(t, Options{Node: node}), mustRun(t, Options{Node: node, Cache: cache})
			if !bytes.Equal(alone.Output, cached.Output) {
				t.Errorf("%s alone gets\n%s\nand in a build\n%s", node.Name, alone.Output, cached.Output)
			}
		}
	})
}
