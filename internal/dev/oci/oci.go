// Package oci writes fcos-prep's container image as an OCI layout in a tar file. It needs no daemon.
package oci

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"
)

// Image is what goes into one.
type Image struct {
	Version string
	Created time.Time
	// Binaries are static ones for Linux, by architecture.
	Binaries map[string][]byte
	Notices  []byte
}

const mediaType = "application/vnd.oci.image."

type platform struct {
	Architecture string `json:"architecture"`
	OS           string `json:"os"`
}

type descriptor struct {
	MediaType   string            `json:"mediaType"`
	Digest      string            `json:"digest"`
	Size        int               `json:"size"`
	Platform    platform          `json:"platform,omitzero"`
	Annotations map[string]string `json:"annotations,omitzero"`
}

// manifest is an index too.
type manifest struct {
	SchemaVersion int          `json:"schemaVersion"`
	MediaType     string       `json:"mediaType"`
	Config        descriptor   `json:"config,omitzero"`
	Layers        []descriptor `json:"layers,omitzero"`
	Manifests     []descriptor `json:"manifests,omitzero"`
}

type configuration struct {
	Created time.Time `json:"created"`
	platform
	Config struct {
		Env, Entrypoint []string
		Labels          map[string]string
	} `json:"config"`
	RootFS struct {
		Type    string   `json:"type"`
		DiffIDs []string `json:"diff_ids"`
	} `json:"rootfs"`
}

// files are those of an archive, by name. A name that ends in a slash is a directory.
type files map[string]file

type file struct {
	mode int64
	data []byte
	link string
}

func digest(data []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(data)) }

func (f files) blob(kind string, data []byte) descriptor {
	f["blobs/"+strings.Replace(digest(data), ":", "/", 1)] = file{mode: 0o644, data: data}
	return descriptor{MediaType: mediaType + kind, Digest: digest(data), Size: len(data)}
}

func encoded[T manifest | configuration](value T) []byte {
	text, _ := json.Marshal(value) // these types always can be
	return text
}

func (f files) archive(to io.Writer, modified time.Time) (err error) {
	archive := tar.NewWriter(to)
	for _, name := range slices.Sorted(maps.Keys(f)) {
		header := &tar.Header{Name: name, Mode: f[name].mode, Size: int64(len(f[name].data)), ModTime: modified}
		if header.Linkname = f[name].link; header.Linkname != "" {
			header.Typeflag = tar.TypeSymlink
		}
		err = errors.Join(err, archive.WriteHeader(header))
		_, writeErr := archive.Write(f[name].data)
		err = errors.Join(err, writeErr)
	}
	return errors.Join(err, archive.Close())
}

// Write writes the image. Like Butane's, it runs /usr/local/bin/butane as root, in /.
func (i Image) Write(to io.Writer) error {
	layout := files{
		"oci-layout": {mode: 0o644, data: []byte(`{"imageLayoutVersion":"1.0.0"}`)},
		"blobs/":     {mode: 0o755}, "blobs/sha256/": {mode: 0o755},
	}
	all := manifest{SchemaVersion: 2, MediaType: mediaType + "index.v1+json"}
	for _, architecture := range slices.Sorted(maps.Keys(i.Binaries)) {
		one, err := i.addPlatform(layout, platform{architecture, "linux"})
		if err != nil {
			return err
		}
		all.Manifests = append(all.Manifests, one)
	}
	named := layout.blob("index.v1+json", encoded(all))
	// A tag cannot hold a plus sign.
	name := "localhost/fcos-prep:" + strings.ReplaceAll(i.Version, "+", "_")
	named.Annotations = map[string]string{"org.opencontainers.image.ref.name": name, "io.containerd.image.name": name}
	all.Manifests = []descriptor{named}
	layout["index.json"] = file{mode: 0o644, data: encoded(all)}
	return layout.archive(to, i.Created)
}

func (i Image) addPlatform(layout files, on platform) (descriptor, error) {
	root := files{
		"tmp/":                            {mode: 0o1777},
		"usr/local/bin/fcos-prep":         {mode: 0o755, data: i.Binaries[on.Architecture]},
		"usr/local/bin/butane":            {mode: 0o777, link: "fcos-prep"},
		"usr/share/doc/fcos-prep/NOTICES": {mode: 0o644, data: i.Notices},
	}
	for _, directory := range []string{"", "local/", "local/bin/", "share/", "share/doc/", "share/doc/fcos-prep/"} {
		root["usr/"+directory] = file{mode: 0o755}
	}
	var layer, compressed bytes.Buffer
	zipper := gzip.NewWriter(&compressed)
	if err := errors.Join(root.archive(io.MultiWriter(&layer, zipper), i.Created), zipper.Close()); err != nil {
		return descriptor{}, err
	}
	config := configuration{Created: i.Created.UTC(), platform: on}
	config.Config.Env, config.Config.Entrypoint = []string{"PATH=/usr/local/bin"}, []string{"/usr/local/bin/butane"}
	config.Config.Labels = map[string]string{"org.opencontainers.image.version": i.Version}
	config.RootFS.Type, config.RootFS.DiffIDs = "layers", []string{digest(layer.Bytes())}
	described := layout.blob("manifest.v1+json", encoded(manifest{
		SchemaVersion: 2, MediaType: mediaType + "manifest.v1+json",
		Config: layout.blob("config.v1+json", encoded(config)),
		Layers: []descriptor{layout.blob("layer.v1.tar+gzip", compressed.Bytes())},
	}))
	described.Platform = on
	return described, nil
}
