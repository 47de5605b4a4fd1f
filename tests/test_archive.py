"""Results that are finalized later, elsewhere, or with files that have moved."""

import os
import shutil

import pytest
from harness import Result, need, run
from resolved import FOUND, MISSING, Symbols

SOURCE = """
#include <time.h>
static inline __attribute__((always_inline)) void churn(void) {
    for (volatile int i = 0; i < 1000000; i++) {}
}
int main(void) {
    while (clock() < CLOCKS_PER_SEC / 20) churn();
}
"""
DEFERRED = "-finalization-mode=deferred"


def build(attune, *flags):
    """A stripped program with a separate debug file, which alone can name what is inlined."""
    need("objcopy")
    folder = attune.directory / "build"
    folder.mkdir(exist_ok=True)
    (folder / "app.c").write_text(SOURCE)
    app = attune.build(folder / "app.c", flags=flags, output="build/app")
    run("objcopy", "--only-keep-debug", app, folder / "app.dbg")
    run("objcopy", "--strip-all", f"--add-gnu-debuglink={folder}/app.dbg", app)
    return app


def move(path, folder):
    folder.mkdir(exist_ok=True)
    return shutil.move(path, folder)


def archived(result):
    return {path.name for path in result.path.glob("binaries/**/*") if path.is_file()}


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_an_archived_result_is_finalized_without_the_originals(attune, build_id):
    app = build(attune, f"-Wl,--build-id={build_id}")
    result = attune.collect(app, options=[DEFERRED])
    attune.run("archive", "-r", result.path)
    assert {"app", "app.dbg", "libc.so.6"} <= archived(result)
    assert Symbols(result.path).source("app.c").state == FOUND

    shutil.rmtree(app.parent)
    copy = Result(attune, attune.directory / "copy")
    shutil.copytree(result.path, copy.path, copy_function=shutil.copy)  # with new dates
    (copy.path / "symbols").unlink()
    attune.run("finalize", "-r", copy.path)
    assert copy.times()["churn"] == result.times()["churn"] > 0
    assert "Warning" not in attune.run("archive", "-r", copy.path).stderr


def test_only_the_build_that_ran_is_archived(attune):
    app = build(attune)
    result = attune.collect(app, options=[DEFERRED])
    shutil.copytree(app.parent, attune.directory / "old")
    build(attune, "-O1")
    assert "is not the file that ran" in attune.run("archive", "-r", result.path).stderr
    assert not {"app", "app.dbg"} & archived(result)
    attune.run("archive", "-r", result.path, "-search-dir", "old")
    assert {"app", "app.dbg"} <= archived(result) and result.times()["churn"] > 0


def test_a_deferred_collect_keeps_its_search_dirs(attune):
    app = build(attune)
    move(app.parent / "app.dbg", attune.directory / "debug")
    move(app.parent / "app.c", attune.directory / "src")
    options = [DEFERRED, "-search-dir=debug", "-source-search-dir=src"]
    result = attune.collect(app, options=options)
    assert "churn" in run(attune.executable, "report", "-r", result.path, cwd="/").stdout
    assert Symbols(result.path).source("app.c").state == FOUND


def test_a_relative_source_is_found_beside_the_binary_unless_a_search_folder_has_it(attune):
    maps = [
        f"-fdebug-prefix-map={folder}=." for folder in (os.getcwd(), attune.directory / "build")
    ]
    app = build(attune, *maps)
    source = Symbols(attune.collect(app).path).source("app.c")
    assert (source.path, source.state, source.text.decode()) == ("app.c", FOUND, SOURCE)
    move(app.parent / "app.c", attune.directory / "src")
    (app.parent / "app.c").write_text("another file of that name")
    os.utime(app.parent / "app.c", (0, 0))
    result = attune.collect(app, options=["-source-search-dir=src"])
    assert Symbols(result.path).source("app.c").text.decode() == SOURCE


def test_finalize_finds_sources_that_have_moved(attune):
    app = build(attune)
    move(app.parent / "app.c", attune.directory / "src")
    result = attune.collect(app)
    assert Symbols(result.path).source("app.c").state == MISSING
    attune.run("finalize", "-r", result.path, "-source-search-dir", "src")
    source = Symbols(result.path).source("app.c")
    assert (source.state, source.text.decode()) == (FOUND, SOURCE)
