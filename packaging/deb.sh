#!/usr/bin/env bash
# Makes a .deb for this release of Debian or Ubuntu, and one with its debug information.
# shellcheck source=packaging/common.sh
. "$(dirname "$0")/common.sh"

fresh_folder "$out/deb"
unpack_source "$out/deb/$name"
maintainer="${DEBFULLNAME:-$(git log -1 --format=%an)} <${DEBEMAIL:-$(git log -1 --format=%ae)}>"

cd "$out/deb/$name"
cp -r packaging/debian .
{ printf 'Source: attune\nMaintainer: %s\n' "$maintainer" && cat debian/control.in; } >debian/control
cat >debian/changelog <<TEXT
attune ($version) unstable; urgency=medium

  * See CHANGELOG.md.

 -- $maintainer  $(date -R -u -d "@$SOURCE_DATE_EPOCH")
TEXT

say "building the .deb"
logged "$out/deb/log" dpkg-buildpackage --build=binary --no-sign --no-check-builddeps
mv ../*deb "$out"
echo "$out/attune_${version}_$(dpkg --print-architecture).deb"
