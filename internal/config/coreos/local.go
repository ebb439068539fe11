package coreos

import (
	"io/fs"
	"os"
	"path/filepath"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// checkLocalFiles holds the files that Butane is about to read, all together,
// to the limit of one input. Files that are missing are left for Butane to report.
func checkLocalFiles(tree *yamldoc.Node, filesDir string, findings *finding.List) bool {
	if filesDir == "" {
		return true
	}
	room := int64(yamldoc.MaxSize)
	for _, local := range localFiles(tree, false) {
		name := filepath.Join(filesDir, filepath.FromSlash(local.Text()))
		info, err := os.Stat(name)
		switch {
		case err != nil || !filepath.IsLocal(filepath.Join(".", filepath.FromSlash(local.Text()))):
			continue
		case info.IsDir():
			room -= treeSize(name, room)
		case info.Mode().IsRegular():
			room -= info.Size()
		default:
			findings.Add(finding.LimitExceeded, local.Pos(),
				"%s is a device or a pipe, so it cannot be held to the limit of %d MiB",
				local.Describe(), yamldoc.MaxSize>>20).
				Hint("save its contents to a regular file")
			return false
		}
		if room < 0 {
			findings.Add(finding.LimitExceeded, local.Pos(),
				"with %s, the local files are larger than the limit of %d MiB", local.Describe(), yamldoc.MaxSize>>20).
				Hint("let Ignition fetch large files from a URL")
			return false
		}
	}
	return true
}

// LocalNames returns the files and trees that a config embeds.
func LocalNames(tree *yamldoc.Node, filesDir string) (names []string) {
	if filesDir == "" {
		return nil
	}
	for _, local := range localFiles(tree, false) {
		names = append(names, filepath.Join(filesDir, filepath.FromSlash(local.Text())))
	}
	return names
}

func localFiles(node *yamldoc.Node, isLocal bool) []*yamldoc.Node {
	if node.Kind == yamldoc.Scalar && isLocal && !node.IsNull() {
		return []*yamldoc.Node{node}
	}
	var found []*yamldoc.Node
	for _, item := range node.Items {
		found = append(found, localFiles(item, isLocal)...)
	}
	for _, pair := range node.Pairs {
		key := pair.Key.Value
		found = append(found,
			localFiles(pair.Value, key == "local" || key == "contents_local" || key == "ssh_authorized_keys_local")...)
	}
	return found
}

// treeSize stops counting once it is past most. An empty file counts too, as it costs an entry.
func treeSize(root string, most int64) (size int64) {
	const entryCost = 512
	_ = filepath.Walk(root, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			size += max(info.Size(), entryCost)
		}
		if size > most {
			return filepath.SkipAll
		}
		return nil
	})
	return size
}
