"""Installs Attune in each way, into a root that has nothing else, and uses it as an ordinary user.

It takes root, Debian's mirror, npm's registry and a quarter of an hour, so `./dev test` leaves it
out. It tests the last commit:

    ./dev package && sudo /usr/bin/python3 -m pytest tests/prove_packages.py

The roots stay in build-package/roots, or in $ATTUNE_ROOTS, and enter_root.py goes into them. With
ATTUNE_KEEP_CLONE=1, an earlier run's clone is brought up to date instead of being made anew.
"""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from enter_root import CERTIFICATES
from gui_server import Server
from harness import TESTS, WORKLOADS, Attune, need, run
from shells import open_shell

PACKAGES = TESTS.parent / "build-package"
ROOTS = Path(os.environ.get("ATTUNE_ROOTS", PACKAGES / "roots"))
USER, HOME = 1000, "/home/user"
CLONE = f"{HOME}/attune"
HOT_LINE = "sum += a[i * n + k] * b[k * n + j];"


def package(pattern):
    (path,) = PACKAGES.glob(pattern)
    return path


class Root:
    def __init__(self, name):
        self.path = ROOTS / name

    def __truediv__(self, inner):
        return self.path / str(inner).lstrip("/")

    def entry(self, user=USER, folder=HOME):
        return [sys.executable, TESTS / "enter_root.py", self.path, user, folder]

    def run(self, *command, user=USER, folder=HOME):
        return run(*self.entry(user, folder), *command, timeout=None)

    def clear(self):
        run("rm", "-rf", "--one-file-system", self.path)
        ROOTS.mkdir(parents=True, exist_ok=True)

    def make_debian(self):
        base = Root("debootstrap")
        if not (base / HOME).exists():
            need("debootstrap")
            base.clear()
            run("debootstrap", "--variant=minbase", "bookworm", base.path, timeout=None)
            base.run("useradd", "--create-home", "--uid", USER, "user", user=0, folder="/")
        self.clear()
        run("cp", "-a", base.path, self.path)
        shutil.copy("/etc/hosts", self / "/etc/hosts")
        shutil.copy("/etc/ssl/certs/ca-certificates.crt", mkdirs(self / CERTIFICATES))

    def install(self, *packages):
        apt = ["env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-y"]
        self.run(*apt, "install", "--no-install-recommends", *packages, user=0)


def mkdirs(file):
    file.parent.mkdir(parents=True, exist_ok=True)
    return file


class Installed(Attune):
    """Attune in a root, run by its user in an empty folder."""

    def __init__(self, root, prefix):
        work = root / HOME / "work"
        shutil.rmtree(work, ignore_errors=True)
        work.mkdir()
        os.chown(work, USER, USER)
        super().__init__(f"{prefix}/bin/attune", work, root.entry(folder=f"{HOME}/work"))
        self.root, self.home = root, prefix
        self.matrix = f"{prefix}/lib/attune/samples/matrix/matrix"
        self.uses_perf_events = False  # it is left to choose

    def new_result_path(self):
        return super().new_result_path().name


@pytest.fixture(scope="session")
def relocatable():
    """The root holds the libraries of glibc 2.28, and not even a shell."""
    root = Root("glibc-2.28")
    root.clear()
    for folder in "/dev", "/proc", "/sys", "/tmp", "/lib64", f"{HOME}/any where":
        (root / folder).mkdir(parents=True)
    (root / "/tmp").chmod(0o1777)
    mkdirs(root / "/etc/passwd").write_text(f"user:x:{USER}:{USER}::{HOME}:\n")
    libraries = package("toolchain/*/sysroot/lib64")
    for name in "ld-linux*", "libc", "libdl", "libm", "libpthread", "librt":
        (library,) = libraries.glob(f"{name}.so.?")
        shutil.copy(library, root / "/lib64")
    assert "version 2.28" in root.run("/lib64/libc.so.6").stdout
    prefix = f"{HOME}/any where"
    run(
        "tar",
        "-xf",
        package("attune-*-linux-*.tar.xz"),
        "-C",
        root / prefix,
        "--strip-components=1",
    )
    return root, prefix


@pytest.fixture(scope="session")
def deb():
    root = Root("deb")
    root.make_debian()
    shutil.copy(package("attune_*.deb"), root / "/tmp/attune.deb")
    root.install("/tmp/attune.deb")
    return root, "/usr"


@pytest.fixture(scope="session")
def developer():
    """A root with git, sudo and a clone, and what `./dev demo` said there."""
    root = Root("clone")
    is_kept = os.environ.get("ATTUNE_KEEP_CLONE") and (root / CLONE).exists()
    if not is_kept:
        root.make_debian()
        root.install("git", "sudo")
        (root / "/etc/sudoers.d/user").write_text("user ALL=(ALL) NOPASSWD: ALL\n")
    origin = root / "/srv/attune.git"
    shutil.rmtree(origin, ignore_errors=True)
    run("git", "clone", "--bare", "--single-branch", TESTS.parent.as_uri(), origin)
    run("chown", "-R", USER, origin)
    if is_kept:
        root.run("sh", "-c", "git fetch origin HEAD && git reset --hard FETCH_HEAD", folder=CLONE)
    else:
        root.run("git", "clone", "file:///srv/attune.git")
    return root, root.run("./dev", "demo", folder=CLONE)


@pytest.fixture(scope="session")
def clone(developer):
    root, _ = developer
    root.run("./dev", "install", folder=CLONE)
    return root, "/usr/local"


@pytest.fixture(params=["relocatable", "deb", "clone"])
def installed(request):
    root, prefix = request.getfixturevalue(request.param)
    checkout, away = root / CLONE, ROOTS / "checkout"
    if checkout.exists():
        checkout.rename(away)
    yield Installed(root, prefix)
    if away.exists():
        away.rename(checkout)


def test_the_tutorial(installed):
    target = [installed.matrix, "naive", 600, 1]
    snapshot = installed.collect(*target, analysis="performance-snapshot")
    assert "Verdict:" in snapshot.done.stderr and "is right" in snapshot.done.stdout
    result = installed.collect(*target, analysis="memory-access")
    assert "random_numbers at main.c" in result.done.stderr
    listing = ["report", "hotspots", "-source-object", "function=multiply_naive"]
    source = installed.run(*listing)
    assert HOT_LINE in source.stdout and "Warning" not in source.stderr
    assert "mulsd" in installed.run(*listing, "-group-by", "address").stdout
    for kind in "pprof", "perfetto", "speedscope", "sqlite", "html":
        installed.run("export", kind, "-o", kind)
        assert (installed.directory / kind).stat().st_size > 100


def test_the_agent(installed):
    refuser = installed.directory / "no_perf_events"
    run("gcc", "-static", WORKLOADS / "no_perf_events.c", "-o", refuser)
    installed.wrapper = ["./no_perf_events"]
    result = installed.collect(installed.matrix, "naive", 600, 2)
    assert "timer" in result.summary()["Collector Type"].lower()
    assert result.stacks().share("multiply_naive") > 0.7
    result = installed.collect(installed.matrix, "naive", 300, 1, analysis="memory-consumption")
    sizes = {row["Function"]: float(row["Allocation Size"]) for row in result.rows()}
    assert sizes["allocate"] >= 3 * 300 * 300 * 8
    result = installed.collect(installed.matrix, "naive", 400, 2, analysis="threading")
    assert result.rows("hotspots", "-group-by", "sync-object")[0]["Sync Object"][:6] == "Thread"
    assert f"{installed.home}/lib/attune/libattune-itt.so" in installed.run("doctor").stdout


def test_the_gui(installed):
    server = Server(installed)
    try:
        status, script = server.request(f"/{server.token}/app.js")
        assert status == 200 and len(script) > 50000 and b"Copyright" in script
        assert "error" not in server.order("unpack-sample")
        server.start(server.ask("catalog")["sample"]["program"], "naive", "400")
        assert server.await_run("done")["exitStatus"] == 0
        assert len(server.results()) == 1
    finally:
        server.end()
    source = installed.run("report", "hotspots", "-source-object", "function=multiply_naive")
    assert HOT_LINE in source.stdout


def test_completion_and_the_manual(installed, tmp_path):
    prefix = tmp_path / "prefix"
    prefix.symlink_to(installed.root / installed.home)
    for kind in "bash", "zsh":
        shell = open_shell(kind, prefix, tmp_path)
        try:
            assert shell.type("attune collect thr\t")[0] == "attune collect threading "
        finally:
            shell.close()
    assert "sampling-interval" in run("man", "-M", prefix / "share/man", "attune").stdout
    assert (prefix / "share/doc/attune/docs/tutorial.md").exists()


def test_relocatable_libraries_have_their_licences(relocatable):
    root, prefix = relocatable
    licences = root / prefix / "share/doc/attune/licenses"
    owners = dict(line.split()[:2] for line in (licences / "INDEX").read_text().splitlines()[1:])
    libraries = list((root / prefix / "lib/attune/bundled").iterdir())
    assert libraries
    for library in libraries:
        assert any((licences / owners[library.name]).iterdir()) or "sqlite" in library.name


def test_deb_is_clean_under_lintian():
    need("lintian")
    done = run("lintian", "--fail-on", "error,warning", package("attune_*.deb"), check=False)
    assert done.returncode == 0, done.stdout


def test_source_tarball_builds_without_npm():
    tree, shams = PACKAGES / "proof", PACKAGES / "proof/shams"
    shutil.rmtree(tree, ignore_errors=True)
    for name in "node", "npm":
        mkdirs(shams / name).symlink_to("/bin/false")
    run("tar", "-xf", package("attune-*.tar.gz"), "-C", tree, "--strip-components=1")
    options = {"cwd": tree, "env": os.environ | {"PATH": f"{shams}:{os.environ['PATH']}"}}
    run("meson", "setup", "build", "-Dwerror=true", "-Dtests=false", **options)
    run("./dev", "install", "prefix", timeout=None, **options)
    assert (tree / "web/prebuilt/app.js").read_bytes() in (tree / "prefix/bin/attune").read_bytes()


def test_readme_demo(developer):
    _, done = developer
    assert "Verdict:" in done.stderr and "is right" in done.stdout


def test_readme_tests(developer):
    """A part of them. For all: enter_root.py ROOTS/clone 1000 /home/user/attune ./dev test"""
    root, _ = developer
    listed = root.run("./dev", "test", "--collect-only", "-q", folder=CLONE).stdout
    files = {f"tests/{path.name}" for path in (root / CLONE).glob("tests/test_*.py")}
    assert set(re.findall(r"^(tests/\w+\.py)::", listed, re.MULTILINE)) == files
    root.run("meson", "test", "-C", "build", "--no-rebuild", "--print-errorlogs", folder=CLONE)
    part = ["cli", "install", "dotnet", "java_frames", "mpi_hooks", "opencl"]
    said = root.run(
        "./dev", "test", *(f"tests/test_{name}.py" for name in part), folder=CLONE
    ).stdout
    print(said)
    for lack in "zsh", "dotnet", "java", "mpi":
        assert re.search(f"^SKIPPED .* needs .*{lack}", said, re.MULTILINE | re.IGNORECASE)
