#!/bin/bash
# Usage: ignition.sh VERSION OUT
#
# Builds the real Ignition as OUT/ignition, and as OUT/ignition-selinux for an
# image with a policy to label files by. It gets a module of its own, so that its
# cloud SDKs stay out of this project's go.sum.
set -euo pipefail
version=$1 out=$2
module=github.com/coreos/ignition/v2

cd "$out"
go mod init ignition-build
go get "$module/internal@$version"
for variant in ignition:false ignition-selinux:true; do
	CGO_ENABLED=1 go build -o "${variant%:*}" \
		-ldflags "-s -w -X $module/internal/version.Raw=$version -X $module/internal/distro.selinuxRelabel=${variant#*:}" \
		"$module/internal"
done
