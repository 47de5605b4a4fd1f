# What the scripts of this folder share. They work in build-package/, and print what they made.
# shellcheck shell=bash disable=SC2034
set -euo pipefail
umask 022
cd "$(dirname "$(readlink -f "$0")")/.."

checkout=$PWD
out=$checkout/build-package
version=$(git show HEAD:meson.build | sed -n "1s/.* version: '\([^']*\)'.*/\1/p")
name=attune-$version
source_tarball=$out/$name.tar.gz
relocatable_name=$name-linux-$(uname -m)
SOURCE_DATE_EPOCH=$(git log -1 --format=%ct)
export SOURCE_DATE_EPOCH

say() { printf 'package: %s\n' "$*" >&2; }

fresh_folder() { rm -rf "$1" && mkdir -p "$1"; }

# unpack_source FOLDER
unpack_source() {
    fresh_folder "$1"
    tar -xf "$source_tarball" -C "$1" --strip-components=1
}

# pack FOLDER ARCHIVE: the same files give the same bytes.
pack() {
    tar -caf "$2" -C "$(dirname "$1")" --sort=name --mtime="@$SOURCE_DATE_EPOCH" \
        --owner=0 --group=0 --numeric-owner --mode=go-w "$(basename "$1")"
    echo "$2"
}

# logged FILE COMMAND...: its output is shown only if it fails.
logged() {
    "${@:2}" >"$1" 2>&1 || { tail -n 40 "$1" >&2 && say "failed; see $1" && return 1; }
}
