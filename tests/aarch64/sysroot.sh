#!/usr/bin/env bash
# sysroot.sh FOLDER PACKAGE...: unpacks Debian's arm64 packages, with all that they need, into
# FOLDER/sysroot, and its kernel into FOLDER/kernel. apt keeps its state for this in FOLDER too, so
# the machine's own packages and architectures stay as they are.
set -euo pipefail
mkdir -p "$1"
folder=$(readlink -f "$1")
shift
[[ $(cat "$folder/packages" 2>/dev/null) != "$*" ]] || exit 0

mkdir -p "$folder"/apt/{lists,archives}/partial "$folder/sysroot"/{dev,host,proc,sys,tmp}
touch "$folder/apt/status"
private=(-o APT::Architecture=arm64 -o APT::Architectures=arm64 -o "APT::Sandbox::User=$(id -un)"
    -o "Dir::State=$folder/apt" -o "Dir::State::Status=$folder/apt/status" -o "Dir::Cache=$folder/apt"
    -o Acquire::Languages=none -o Debug::NoLocking=1)
apt-get "${private[@]}" update -qq || echo "going on with the lists that could be fetched" >&2
apt-get "${private[@]}" install -qq --download-only --no-install-recommends "$@"
for archive in "$folder"/apt/archives/*.deb; do
    dpkg --extract "$archive" "$folder/sysroot"
done
# A link to an absolute path would lead the linker to this machine's library.
find "$folder/sysroot" -type l -lname '/*' | while read -r link; do
    ln --symbolic --force --relative --no-dereference "$folder/sysroot$(readlink "$link")" "$link"
done

if [[ ! -d $folder/kernel/boot ]]; then
    kernel=$(apt-cache "${private[@]}" depends linux-image-arm64 | awk '/Depends:/ { print $2 }')
    (cd "$folder/apt" && apt-get "${private[@]}" download -qq "$kernel")
    mkdir -p "$folder/kernel"
    dpkg --fsys-tarfile "$folder/apt/$kernel"_*.deb | tar -xC "$folder/kernel" --wildcards \
        './boot/vmlinuz-*' '*/virtio_mmio.ko' '*/netfs.ko' '*/fscache.ko' '*/9p*.ko'
fi
echo "$*" >"$folder/packages"
