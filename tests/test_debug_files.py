"""Where debug information and sources come from, in what forms, and what their loss costs."""

import ctypes.util
import http.server
import os
import random
import re
import shutil
import socket
import struct
import threading
from pathlib import Path

import pytest
from harness import need, run
from resolved import (
    CHANGED,
    FOUND,
    LINES,
    MISSING,
    NAMES,
    NO_FILE,
    PAIR,
    PROGRAMS,
    TOOL,
    code_addresses,
    finalize,
    record,
)


class Program:
    """A binary, and what its addresses resolve to while its debug information is whole."""

    def __init__(self, attune, *flags, sources=PAIR, **options):
        self.attune = attune
        self.path = attune.build(*sources, flags=flags, **options)
        self.addresses = code_addresses(self.path, "^(main|helper|work|other_work)")
        self.whole = self.resolve()
        assert ("helper", "mix", "rotate") in self.whole.stacks()

    def record(self, **options):
        return record(self.attune, [self.path], self.addresses, **options)

    def resolve(self, *options, **run_options):
        return finalize(self.attune, self.record(), *options, **run_options)

    def assert_whole(self, symbols):
        assert symbols.chains() == self.whole.chains()
        assert (symbols.module.quality, symbols.module.problem) == (LINES, "")

    def assert_without_inlines(self, symbols):
        """Each address is in the right function, on its innermost line."""
        for address, chain in self.whole.chains().items():
            found = symbols.chain(symbols.places[address])
            assert found == chain or found == [(chain[-1][0], *chain[0][1:])]

    def split_off(self, debug, *flags):
        debug.parent.mkdir(parents=True, exist_ok=True)
        run("objcopy", "--only-keep-debug", *flags, self.path, debug)
        run("strip", self.path)

    def build_id(self):
        return re.search(r"Build ID: (\w+)", run("readelf", "-n", self.path).stdout)[1]


def section(binary, name):
    """Where its header is, and its offset and size."""
    table = run("readelf", "-SW", binary).stdout
    found = re.search(rf"\[ *(\d+)\] {re.escape(name)} +\w+ +\w+ (\w+) (\w+)", table)
    first_header = int(re.search(r"starting at offset (\w+)", table)[1], 16)
    return first_header + 64 * int(found[1]), int(found[2], 16), int(found[3], 16)


def copy_sources(folder):
    folder.mkdir(parents=True, exist_ok=True)
    return [Path(shutil.copy2(path, folder)) for path in (*PAIR, PROGRAMS / "mix.h")]


@pytest.mark.parametrize("flags", ["", "-Wl,--build-id=none", "-fuse-ld=lld -Wl,--build-id"])
@pytest.mark.parametrize("place", ["app.dbg", ".debug/app.dbg"])
def test_debug_link(attune, place, flags):
    need("ld.lld" if "lld" in flags else "ld")
    program, debug = Program(attune, *flags.split()), attune.directory / place
    program.split_off(debug)
    run("objcopy", f"--add-gnu-debuglink={debug}", program.path)
    program.assert_whole(program.resolve())

    run("objcopy", "--only-keep-debug", attune.build(*PAIR, flags=["-O1"], output="other"), debug)
    assert all(name.startswith("func@0x") for name in program.resolve().names)


def test_search_dir_improves_a_result_and_later_loss_does_not_undo_it(attune):
    program, store = Program(attune), attune.directory / "store"
    program.split_off(store / "deep" / "down" / "any-name")
    path = program.record()
    assert "helper" not in finalize(attune, path).names
    assert "cannot search stor" in attune.run("finalize", "-r", path, "-search-dir", "stor").stderr
    program.assert_whole(finalize(attune, path, "-search-dir", store))
    shutil.rmtree(store)
    program.assert_whole(finalize(attune, path))
    program.path.unlink()
    kept = finalize(attune, path)
    program.assert_whole(kept)
    assert kept.bodies == program.whole.bodies


def test_debug_file_without_its_binary(attune):
    program, store = Program(attune, "-no-pie"), attune.directory / "store"
    program.split_off(store / "app.debug")
    path = program.record()
    finalize(attune, path)
    program.path.unlink()
    symbols = finalize(attune, path, "-search-dir", store)
    assert symbols.chains() == program.whole.chains()
    assert symbols.bodies == program.whole.bodies


@pytest.mark.parametrize("flags", ["-Wl,--build-id", "-Wl,--build-id=none"])
def test_a_rebuilt_binary_lends_no_names(attune, flags):
    program, store = Program(attune, flags), attune.directory / "store"
    path = program.record()
    store.mkdir()
    program.path.rename(store / "moved")
    attune.build(*PAIR, flags=[flags, "-Dhelper=impostor"])
    symbols = finalize(attune, path)
    assert (symbols.names, symbols.module.quality) == (["[Unknown]"], NO_FILE)
    assert "is not the file that ran" in symbols.module.problem
    program.assert_whole(finalize(attune, path, "-search-dir", store))


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("version", [4, 5])
def test_split_dwarf(attune, monkeypatch, compiler, version):
    monkeypatch.chdir(attune.directory)
    program = Program(attune, f"-gdwarf-{version}", compiler=compiler)
    attune.build(*PAIR, flags=[f"-gdwarf-{version}", "-gsplit-dwarf"], compiler=compiler)
    program.assert_whole(program.resolve())

    earlier = program.resolve().path
    next(attune.directory.glob("*second.dwo")).unlink()
    symbols = program.resolve()
    program.assert_without_inlines(symbols)
    assert "second.dwo" in symbols.module.problem
    program.assert_whole(finalize(attune, earlier))


def test_dwarf_package(attune, monkeypatch):
    """Older elfutils cannot read it, which must cost the inline frames alone, and be said."""
    need("llvm-dwp")
    monkeypatch.chdir(attune.directory)
    program = Program(attune, "-gdwarf-4", "-gsplit-dwarf", compiler="clang")
    run("llvm-dwp", "-e", program.path, "-o", f"{program.path}.dwp")
    for part in attune.directory.glob("*.dwo"):
        part.unlink()
    symbols = program.resolve()
    program.assert_without_inlines(symbols)
    assert symbols.chains() == program.whole.chains() or ".dwp" in symbols.module.hint


@pytest.mark.parametrize("version", [4, 5])
def test_dwz(attune, version):
    need("dwz")
    program, shared = Program(attune, f"-gdwarf-{version}"), attune.directory / "shared.debug"
    run("dwz", "-m", shared, program.path, shutil.copy(program.path, attune.directory / "twin"))
    program.assert_whole(program.resolve())

    (attune.directory / "store").mkdir()
    shared.rename(attune.directory / "store" / "moved")
    symbols = program.resolve()
    assert "shared.debug" in symbols.module.problem
    assert {"main", "work", "helper"} <= set(symbols.names) <= set(program.whole.names)
    program.assert_whole(program.resolve("-search-dir", attune.directory / "store"))


@pytest.mark.parametrize("method", ["zlib", "zlib-gnu", "zstd"])
def test_compressed_sections(attune, method):
    program = Program(attune)
    if run("objcopy", f"--compress-debug-sections={method}", program.path, check=False).returncode:
        pytest.skip(f"needs an objcopy with {method}")
    assert re.search(r"\.zdebug_info|\.debug_info.* C ", run("readelf", "-SW", program.path).stdout)
    program.assert_whole(program.resolve())


def test_section_of_several_zstd_frames(attune):
    need("zstd")
    program = Program(attune)
    header, offset, size = section(program.path, ".debug_info")
    data = bytearray(program.path.read_bytes())
    middle, end = offset + size // 2, offset + size
    halves = data[offset:middle], data[middle:end]
    packed = struct.pack("<IIQQ", 2, 0, size, 1)
    packed += b"".join(run("zstd", input=bytes(half), text=False).stdout for half in halves)
    data += bytes(-len(data) % 8)
    struct.pack_into("<QQQQ", data, header + 8, 0x800, 0, len(data), len(packed))
    program.path.write_bytes(data + packed)
    program.assert_whole(program.resolve())

    program.path.write_bytes(data + packed[:30] + bytes(len(packed) - 30))
    symbols = program.resolve()
    assert symbols.module.quality == NAMES and "helper" in symbols.names
    assert ".debug_info cannot be unpacked" in symbols.module.problem


def test_mini_debug_info(attune):
    need("xz")
    program, inner = Program(attune, "-rdynamic"), attune.directory / "inner"
    program.split_off(inner)
    run("objcopy", "--strip-debug", "--strip-symbol=work", inner)
    run("xz", inner)
    run("objcopy", f"--add-section=.gnu_debugdata={inner}.xz", program.path)
    symbols = program.resolve()
    assert symbols.module.quality == NAMES
    for address, chain in program.whole.chains().items():
        assert symbols.chain(symbols.places[address])[0][0] == chain[-1][0]


def test_a_damaged_unit_costs_only_its_own_lines(attune):
    first = attune.build(PAIR[0], flags=["-c", "-gdwarf-5"], output="first.o")
    second = attune.build(PAIR[1], flags=["-c", "-gdwarf-4"], compiler="clang", output="second.o")
    program = Program(attune, sources=[first, second])
    _, offset, _ = section(program.path, ".debug_info")
    with open(program.path, "r+b") as file:
        file.seek(offset + 4)
        file.write(b"\xff" * 40)
    symbols = program.resolve()
    assert "damaged" in symbols.module.problem
    for address, chain in program.whole.chains().items():
        expected = chain if chain[-1][1] == "second.c" else [(chain[-1][0], None, 0)]
        assert symbols.chain(symbols.places[address]) == expected


def test_random_damage_never_loses_an_address(attune):
    program, generator = Program(attune), random.Random(1)
    names = "info abbrev line rnglists str line_str".split()
    names = [f".debug_{name}" for name in names] + [".symtab", ".eh_frame", ".rela.plt"]
    sections = [section(program.path, name) for name in names]
    copies = [attune.directory / f"damaged{i}" for i in range(200)]
    for copy in copies:
        data = bytearray(program.path.read_bytes())
        _, offset, size = generator.choice(sections)
        for _ in range(generator.choice([1, 4, 16])):
            data[offset + generator.randrange(size)] = generator.randrange(256)
        copy.write_bytes(data)
    path = record(attune, copies, program.addresses[::8])
    attune.run("finalize", "-r", path)
    assert run(TOOL, "dump", path, text=False).stdout.count(b"\nplace\t") == 200 * len(
        program.addresses[::8]
    )


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_changed_sources_are_marked(attune, compiler):
    """Clang records checksums, which see through dates. With GCC there is only the date."""
    first, second, header = copy_sources(attune.directory / "src")
    program = Program(attune, "-gdwarf-5", sources=[first, second], compiler=compiler)
    later = program.path.stat().st_mtime + 10
    first.write_text("edited\n")
    for path in first, second:
        os.utime(path, (later, later))
    header.unlink()
    symbols = program.resolve()
    states = [symbols.source(path.name).state for path in (first, second, header)]
    assert states == [CHANGED, FOUND if compiler == "clang" else CHANGED, MISSING]

    kept = finalize(attune, program.whole.path)
    assert kept.files == program.whole.files


def test_source_search_dir_takes_the_longest_matching_end(attune):
    sources = copy_sources(attune.directory / "old" / "lib")
    program = Program(attune, sources=sources[:2])
    namesake = attune.directory / "old" / "first.c"
    namesake.write_text("another file of that name\n")
    os.utime(namesake, (0, 0))
    unmoved = program.resolve("-source-search-dir", namesake.parent)
    assert unmoved.source("first.c").text == PAIR[0].read_bytes()

    new = (attune.directory / "old").rename(attune.directory / "new")
    path = program.record()
    assert finalize(attune, path).source("first.c").state == MISSING
    program.path.unlink()
    source = finalize(attune, path, "-source-search-dir", new).source("first.c")
    assert (source.state, source.text) == (FOUND, PAIR[0].read_bytes())


def test_root_reads_sources_with_the_rights_of_the_target(root_attune):
    first, second, _ = copy_sources(root_attune.directory / "src")
    program = Program(root_attune, sources=[first, second])
    first.chmod(0o640)
    second.chmod(0o644)
    symbols = finalize(root_attune, program.record(uid=65534))
    assert (symbols.source("first.c").text, symbols.source("second.c").state) == (b"", FOUND)


def server_environment(attune, port):
    if not ctypes.util.find_library("debuginfod"):
        pytest.skip("needs libdebuginfod")
    cache = attune.directory / "cache"
    return {"DEBUGINFOD_URLS": f"http://127.0.0.1:{port}", "DEBUGINFOD_CACHE_PATH": str(cache)}


def test_debuginfod_hears_of_ones_own_programs_only_on_request(attune):
    program, root, asked = Program(attune), attune.directory / "served", []
    program.split_off(root / "buildid" / program.build_id() / "debuginfo")

    class Handler(http.server.SimpleHTTPRequestHandler):
        def __init__(self, *arguments):
            super().__init__(*arguments, directory=root)

        def log_message(self, *_):
            asked.append(self.path)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        environment = server_environment(attune, server.server_port)
        assert "helper" not in program.resolve(env=environment).names
        assert not asked
        program.assert_whole(program.resolve("-debuginfod-all", env=environment))
        server.shutdown()


def test_a_silent_debuginfod_is_given_up_once_for_all_modules(attune):
    program = Program(attune)
    run("strip", program.path)
    data, build_id = program.path.read_bytes(), bytes.fromhex(program.build_id())
    copies = [attune.directory / f"copy{i}" for i in range(200)]
    for i, copy in enumerate(copies):
        copy.write_bytes(data.replace(build_id, i.to_bytes(len(build_id), "big")))
    path = record(attune, copies, program.addresses[:1])
    with socket.create_server(("127.0.0.1", 0)) as silent:
        environment = server_environment(attune, silent.getsockname()[1])
        symbols = finalize(attune, path, "-debuginfod-all", env=environment, timeout=30)
        silent.settimeout(0)
        silent.accept()[0].close()
    assert len(symbols.records["place"]) == 200


def test_a_damaged_symbols_file_is_made_again(attune):
    program = Program(attune)
    stored = program.whole.path / "symbols"
    stored.write_bytes(stored.read_bytes()[:-20])
    program.assert_whole(finalize(attune, program.whole.path))
