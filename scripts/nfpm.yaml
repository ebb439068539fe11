# scripts/release runs nfpm with this file in the directory of each Linux archive.
name: fcos-prep
arch: ${ARCH}
version: ${VERSION}
section: admin
maintainer: The fcos-prep maintainers
description: |
  Ignition configs that boot, from a short spec
  Renders bind mounts, GPU permissions and accounts, and any Butane config, for
  Fedora CoreOS, Flatcar and OpenShift, and refuses what would fail at boot.
contents:
  - {src: fcos-prep, dst: /usr/bin/fcos-prep}
  - {src: fcos-prep.1.gz, dst: /usr/share/man/man1/fcos-prep.1.gz}
  - {src: completions/fcos-prep.bash, dst: /usr/share/bash-completion/completions/fcos-prep}
  - {src: completions/fcos-prep.fish, dst: /usr/share/fish/vendor_completions.d/fcos-prep.fish}
  - {src: completions/fcos-prep.zsh, dst: /usr/share/zsh/vendor-completions/_fcos-prep, packager: deb}
  - {src: completions/fcos-prep.zsh, dst: /usr/share/zsh/site-functions/_fcos-prep, packager: rpm}
  - {src: README.md, dst: /usr/share/doc/fcos-prep/README.md}
  - {src: NOTICES, dst: /usr/share/doc/fcos-prep/NOTICES}
  - {src: CHANGELOG.md, dst: /usr/share/doc/fcos-prep/CHANGELOG.md}
  - {src: docs, dst: /usr/share/doc/fcos-prep/docs, type: tree}
  - {src: examples, dst: /usr/share/doc/fcos-prep/examples, type: tree}
  - {src: terraform, dst: /usr/share/doc/fcos-prep/terraform, type: tree}
