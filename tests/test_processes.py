"""Processes and libraries that come and go, hide, or are too many."""

import resource
import shutil

import pytest
from harness import need, run
from spinners import build_library, build_spin


def limited(**limits):
    def apply():
        for name, value in limits.items():
            resource.setrlimit(getattr(resource, f"RLIMIT_{name}"), (value, value))

    return {"preexec_fn": apply}


def need_namespaces():
    need("unshare")
    if run("unshare", "-mpf", "true", check=False).returncode != 0:
        pytest.skip("needs to make namespaces")


def test_exec_starts_a_new_program_with_its_own_name(any_attune):
    first, second = build_spin(any_attune, "first"), build_spin(any_attune, "second")
    result = any_attune.collect(first, 200, second, 100)
    stacks, processes = result.stacks(), result.times("process")
    for name, seconds in (("first", 0.2), ("second", 0.1)):
        assert stacks.time("main", name) == pytest.approx(seconds, rel=0.1)
        assert processes[name] == pytest.approx(seconds, rel=0.1)
    assert result.summary()["Total Thread Count"] == "1"


def test_long_program_name_is_whole(attune):
    program = build_spin(attune, "a_name_longer_than_the_kernel_keeps")
    assert list(attune.collect(program, 20).times("process")) == [program.name]


def test_reused_pid_is_another_process(root_attune):
    need_namespaces()
    first, second = build_spin(root_attune, "first"), build_spin(root_attune, "second")
    reuse = "echo 99 > /proc/sys/kernel/ns_last_pid"
    root_attune.wrapper = ["unshare", "-pf", "--mount-proc"]
    result = root_attune.collect("sh", "-c", f"{reuse}; {first} 200; {reuse}; {second} 100; :")
    rows = result.rows("hotspots", "-group-by", "process,process-id")
    seen = {row["Process"]: (row["PID"], float(row["CPU Time"])) for row in rows}
    assert seen["first"] == ("100", pytest.approx(0.2, rel=0.1))
    assert seen["second"] == ("100", pytest.approx(0.1, rel=0.1))


def test_children_can_be_left_out(attune):
    child = build_spin(attune, "child")
    result = attune.collect("sh", "-c", f"{child} 200; :", options=["-no-follow-child"])
    assert list(result.times("process")) == ["sh"]


@pytest.mark.alone
def test_short_lived_children_are_named_and_their_time_adds_up(any_attune):
    child = build_spin(any_attune, "brief")
    result = any_attune.collect(any_attune.build("programs/children.c"), 500, child, 5)
    stacks = result.stacks()
    assert stacks.time() == pytest.approx(result.truth["cpu"], rel=0.1)
    assert stacks.time("main", "brief") == pytest.approx(500 * 0.005, rel=0.2)
    assert stacks.share("[Unknown]") < 0.002


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_libraries_that_take_turns_at_one_address_stay_apart(attune, build_id):
    a, b = (
        build_library(attune, name, [f"-Wl,--build-id={build_id}"]) for name in ("in_a", "in_b")
    )
    result = attune.collect(attune.build("programs/loader.c"), "close", 20, f"{a}:20", f"{b}:10")
    assert result.truth["reuses"] > 30
    stacks = result.stacks()
    assert stacks.time("main", "in_a") == pytest.approx(0.4, rel=0.1)
    assert stacks.time("main", "in_b") == pytest.approx(0.2, rel=0.1)


@pytest.mark.parametrize("build_id", ["sha1", "none"])
@pytest.mark.parametrize("replace", ["cp", "mv"])
def test_binary_replaced_during_the_run_keeps_its_names(any_attune, build_id, replace):
    flags = [f"-Wl,--build-id={build_id}"]
    for name in ("old", "new"):
        build_spin(any_attune, name, flags=flags)
    script = f"cp old app; cp new next; ./app 300; {replace} next app; ./app 200; rm app"
    stacks = any_attune.collect("sh", "-c", script).stacks()
    assert stacks.time("main", "old") == pytest.approx(0.3, rel=0.25)  # less [Kernel]
    assert stacks.time("main", "new") == pytest.approx(0.2, rel=0.25)


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_binary_in_a_private_mount_is_not_confused_with_ours(root_attune, build_id):
    need_namespaces()
    flags = [f"-Wl,--build-id={build_id}"]
    (root_attune.directory / "mount").mkdir()
    build_spin(root_attune, "outside", "mount/app", flags)
    build_spin(root_attune, "inside", flags=flags)
    script = "mount -t tmpfs none mount && cp inside mount/app && mount/app 300"
    stacks = root_attune.collect("unshare", "-m", "sh", "-c", script).stacks()
    assert stacks.time("main", "inside") == pytest.approx(0.3, rel=0.1)
    assert stacks.time("outside") == 0


def test_offline_cpus_are_passed_over(root_attune):
    need_namespaces()
    (root_attune.directory / "online").write_text("0,4000-4001\n")
    mock = 'mount --bind online /sys/devices/system/cpu/online && exec "$@"'
    root_attune.wrapper = ["unshare", "-m", "sh", "-c", mock, "sh"]
    stacks = root_attune.collect(build_spin(root_attune, "work"), 200).stacks()
    assert stacks.time("work") == pytest.approx(0.2, rel=0.1)


def test_rings_shrink_when_no_memory_may_be_locked(root_attune):
    # A user of its own, because all of a user's profilers share one allowance.
    root_attune.prefix = ["setpriv", "--reuid=65533", "--regid=65533", "--clear-groups"]
    result = root_attune.collect(build_spin(root_attune, "work"), 300, **limited(MEMLOCK=0))
    stacks = result.stacks()
    assert stacks.time() == pytest.approx(0.3, rel=0.05)
    assert stacks.time("main", "work") > 0.15
    assert "ulimit -l" in result.done.stderr


@pytest.mark.alone
def test_thousands_of_threads_need_no_descriptors(attune):
    program = attune.build("programs/threads.c")
    result = attune.collect(program, "many", 3000, **limited(NOFILE=256))
    summary = result.summary()
    assert summary["Total Thread Count"] == "3001"
    assert float(summary["CPU Time"]) == pytest.approx(result.truth["cpu"], rel=0.15)


def test_many_libraries_need_no_descriptors(attune):
    library = build_library(attune, "in_library")
    copies = [shutil.copy(library, attune.directory / f"{i}.so") for i in range(1500)]
    loads = [f"{copy}:0.6" for copy in copies]
    result = attune.collect(
        attune.build("programs/loader.c"), "keep", 1, *loads, **limited(NOFILE=256)
    )
    assert result.stacks().time("main", "in_library") > 0.8 * 1500 * 0.0006
    assert len(result.times("module", "-call-stack-mode", "all")) > 512


@pytest.mark.alone
@pytest.mark.parametrize("switches", [0, 2000], ids=["samples", "samples and mappings"])
def test_what_is_lost_while_we_are_stopped_is_shown_and_maps_recover(any_attune, switches):
    library = build_library(any_attune, "afterwards")
    result = any_attune.collect(any_attune.build("programs/outrun.c"), library, switches)
    stacks = result.stacks()
    assert stacks.time() == pytest.approx(result.truth["cpu"], rel=0.1)
    assert stacks.time("[Lost]") + stacks.time("unseen") > 0.9 * 0.6
    assert int(result.summary()["Lost Samples"]) > 100  # each CPU's ring keeps up to 128
    assert stacks.time("main", "afterwards") == pytest.approx(0.3, rel=0.1)
    assert ("fell behind" in result.done.stderr) == (switches > 0)


def test_time_inside_context_switches_counts_towards_the_total(any_attune):
    result = any_attune.collect(any_attune.build("programs/ping_pong.c"))
    assert result.stacks().time() >= 0.99 * result.truth["total"] - 0.006


def test_program_that_the_kernel_hides_is_named_and_its_time_is_kept(user_attune):
    program = user_attune.build("programs/ping_pong.c")
    program.chmod(0o111)  # hidden just like a set-user-ID one, and on any mount
    result = user_attune.collect(program)
    assert "the kernel hid ping_pong" in result.done.stderr
    assert result.stacks().time("[Unsampled]") == pytest.approx(result.truth["total"], abs=0.02)


@pytest.mark.parametrize("children", ["processes", "threads"])
@pytest.mark.alone
def test_parent_of_many_brief_children_is_sampled(any_attune, children):
    program = any_attune.build("programs/spawner.c")
    result = any_attune.collect("sh", "-c", f"{program} {children}; :")
    measured = result.stacks().time("between_children")
    assert measured == pytest.approx(result.truth["between_children"], rel=0.3)
