#!/usr/bin/env bash
# Makes a tarball that runs from any folder, without root, on glibc 2.28 and later.
# shellcheck source=packaging/common.sh
. "$(dirname "$0")/common.sh"

toolchain=$out/toolchain
work=$out/relocatable
prefix=$work/$relocatable_name
system_libraries=/usr/lib/$(uname -m)-linux-gnu

from_conda=(gcc_impl_linux-64=12 sysroot_linux-64=2.28 bzip2 elfutils jansson libdeflate liblzma-devel
    libmd libmicrohttpd libsqlite protobuf-c xxhash zlib zstd-static)
# What conda-forge lacks. None of it needs a newer glibc, or the link would fail.
system_headers=(CL Zycore Zydis asm-generic level_zero libiberty linux vk_video vulkan
    "$(uname -m)-linux-gnu/asm")
system_files=(libZydis.so libdeflate.a libiberty.a libxxhash.a)

fetch_toolchain() {
    local item
    command -v micromamba >/dev/null ||
        { say "the relocatable tarball needs micromamba, from conda-forge" && exit 1; }
    say "fetching a compiler, glibc 2.28 and libraries from conda-forge"
    rm -rf "$toolchain"
    logged "$work/log" micromamba create --yes --prefix "$toolchain" --channel conda-forge \
        "${from_conda[@]}"
    for item in "${system_headers[@]}"; do ln -sf "/usr/include/$item" "$toolchain/include/"; done
    for item in "${system_files[@]}"; do ln -sf "$system_libraries/$item"* "$toolchain/lib/"; done
    rm -f "$toolchain/include/iconv.h" # glibc has its own
    # The compiler would have all that it links look for libraries in the toolchain's folder.
    sed -i 's/%{!static:-rpath [^}]*}//' "$toolchain"/lib/gcc/*/*/specs
    echo "${from_conda[*]}" >"$toolchain/packages"
}

build() {
    CC=$toolchain/bin/$(uname -m)-conda-linux-gnu-gcc \
        CFLAGS="-isystem $toolchain/include" \
        LDFLAGS="-L$toolchain/lib -Wl,-rpath-link,$toolchain/lib" \
        PKG_CONFIG_LIBDIR=$toolchain/lib/pkgconfig:$toolchain/share/pkgconfig \
        meson setup "$work/build" "$work/source" --prefix "$prefix" -Dwerror=true -Dtests=false \
        -Ddebug=false "-Drpath=\$ORIGIN/../lib/attune/bundled" &&
        LD_LIBRARY_PATH=$toolchain/lib meson install -C "$work/build"
}

fresh_folder "$work"
[[ $(cat "$toolchain/packages" 2>/dev/null) == "${from_conda[*]}" ]] || fetch_toolchain
unpack_source "$work/source"
say "building the relocatable tarball"
logged "$work/log" build
python3 packaging/bundle.py "$toolchain" "$prefix"
pack "$prefix" "$out/$relocatable_name.tar.xz"
