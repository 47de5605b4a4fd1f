"""`collect hpc-performance`: real programs, results written as text, and mocked counters."""

import json
import os

import counters
import machines
import pytest
from harness import Result, need, run
from mpi import LAUNCHERS
from perf_stat import CASES, imported, lines
from snapshots import Run, Snapshot
from traces import MS, Trace, write_roofline

TYPE, KERNELS = "hpc-performance", "programs/hpc/kernels.c"
CPUS = sorted(os.sched_getaffinity(0))


class Page:
    """The values and the tables of a summary, by their names."""

    def __init__(self, result, *options):
        self.text, self.items = result.report("summary", *options), {}
        self.add(json.loads(result.report("summary", "-format", "json", *options)))

    def add(self, node):
        for item in node.get("items", []):
            self.items.setdefault(item.get("name"), item.get("rows", item.get("value")))
            self.add(item)

    def __getitem__(self, name):
        return self.items[name]


@pytest.mark.parametrize("way", ["user", "timer"])
def test_a_program_with_stacked_threads_and_a_scalar_loop(request, way):
    attune = request.getfixturevalue(f"{way}_attune")
    program = attune.build(KERNELS, flags=["-O3", "-fopenmp"])
    variables = {"GOMP_CPU_AFFINITY": f"{CPUS[0]} {CPUS[0]}", "OMP_WAIT_POLICY": "passive"}
    result = attune.collect(program, analysis=TYPE, env=os.environ | variables)
    page, truth = Page(result), result.truth
    share = 100 * truth["packed"] / (truth["packed"] + truth["scalar"])
    assert page["Vectorization"] == pytest.approx(share, abs=12), page.text
    loops = {row["Loop"].split()[-1]: row for row in page["Top Floating-Point Loops"]}
    assert loops["recur]"]["Vector Instruction Set"] == "Scalar"
    assert (
        loops["scale]"]["Vector Instruction Set"] == page["Vector Instruction Set"] == "SSE2(128)"
    )
    assert "most of all [Loop at line 19 in recur]" in page.text
    assert page["Memory-Boundness"] < 10 and page["Parallel Region Time"] > 0.25
    assert [row["Allowed CPUs"] for row in page["Busy Threads"]] == [str(CPUS[0])] * 2
    assert page["Busy Threads"][1]["Ran On"] == str(CPUS[0])
    if os.cpu_count() > 1:
        assert page["Verdict"].startswith("2 threads are pinned on top of each other")
    if way == "timer":
        assert "GFLOPS and Roofline: unavailable (" in page.text
        rows = {row["Function"]: row for row in result.rows()}
        assert [float(rows[name]["Vectorization(%)"]) for name in ("recur", "scale")] == [0, 100]
        assert rows["scale"]["Vectorization:Vector Instruction Set"] == "SSE2(128)"


@pytest.mark.parametrize("is_inside", [False, True])
def test_a_hybrid_job(attune, is_inside):
    launcher = [*LAUNCHERS["mpich"].split(), 2]
    need(launcher[0])
    program = attune.build(KERNELS, compiler="mpicc.mpich", flags=["-O3", "-fopenmp", "-DWITH_MPI"])
    target, path = ["taskset", "-c", CPUS[0], program], attune.new_result_path()
    collect = ["collect", TYPE, "-r", path, "--"]
    command = (
        [*launcher, *attune.command(*collect, *target)]
        if is_inside
        else attune.command(*collect, *launcher, *target)
    )
    variables = {"UCX_TLS": "self,sm", "OMP_WAIT_POLICY": "passive"}
    result = Result(attune, path, run(*command, cwd=attune.directory, env=os.environ | variables))
    page = Page(result)
    first, second = sorted(page["OpenMP by Rank"], key=lambda row: row["Rank"])
    assert (first["Rank"], second["Rank"], first["Team Size"]) == (0, 1, 2)
    assert first["Serial Time"] >= 0.9 * result.truth["scalar"], page.text
    assert [row["Rank"] for row in page["Busy Threads"]] == [0, 0, 1, 1]
    if os.cpu_count() > 1:
        assert page["Verdict"].startswith("4 threads of ranks 0-1 are pinned on top of each other")


class Seats(Trace):
    """Two cores of two CPUs on each of two nodes; CPUs N and N + 4 are siblings."""

    def __init__(self):
        super().__init__()
        self.has("analysis", TYPE).has("hpc").has("logical-cpus", "8").has("physical-cores", "4")
        self.has("cpu-cores", " ".join(f"{cpu}:{cpu // 2 % 2}:{cpu % 4}" for cpu in range(8)))
        self.has("memory-nodes", "0:0-1,4-5 1:2-3,6-7")
        self.thread_count = 1

    def seat(self, allowed, *cpus, begin=0, end=1000, rank=None):
        """Adds a thread that has a sample every 10 ms, on each of these CPUs in turn."""
        self.thread_count += 1
        thread, process = self.thread_count, 1 if rank is None else rank + 2
        if rank is not None:
            self.add("process", id=process, pid=process, name="app").add(
                "rank", process=process, rank=rank
            )
        life = {"begin_ns": begin * MS, "end_ns": end * MS}
        self.add("thread", id=thread, process=process, tid=200 + thread, name="app", **life)
        self.add("affinity", time_ns=begin * MS, thread=thread, cpus="0-7")
        self.add("affinity", time_ns=begin * MS + 1000, thread=thread, cpus=allowed)
        for i, cpu in enumerate(cpus):
            length = (end - begin) // len(cpus)
            self.time_ns = (begin + i * length) * MS
            self.spend(length, "main work", length // 10, thread=thread, cpu=cpu)
        return self

    def page(self, attune):
        return Page(self.write(attune, time_ns=1000 * MS))


def test_threads_that_only_follow_each_other_are_not_stacked(attune):
    trace = Seats()
    for begin in range(0, 1000, 10):
        trace.seat("0", 0, begin=begin, end=begin + 10)
    assert trace.page(attune)["Verdict"] == "It kept 1.0 of 8 CPUs busy."


def test_the_faults_of_pinning_are_named(attune):
    sound = Seats().seat("0", 0).seat("1", 1).seat("2", 2).seat("3,7", 3).page(attune)
    assert sound["Verdict"] == "No loss that was measured stands out."
    assert (sound["Thread Affinity"], sound["SMT Sharing"]) == ("4 of 4 busy threads pinned", 0)

    siblings = Seats().seat("0", 0).seat("4", 4).page(attune)
    assert "SMT siblings: CPUs 0,4 are only 1 of the 4 cores" in siblings["Verdict"]
    assert siblings["SMT Sharing"] == 100

    ranks = Seats().seat("0-1", 0, rank=0).seat("0", 0, rank=1).seat("1", 1, rank=2)
    verdict = ranks.seat("2", 2, rank=3).page(attune)["Verdict"]
    assert verdict.startswith(
        "Ranks 0-2 are pinned on top of each other: they take turns on CPUs 0-1"
    )

    crowd = Seats()
    for thread in range(9):
        crowd.seat("0-7", thread % 8)
    assert crowd.page(attune)["Verdict"] == "9 threads take turns on the 8 CPUs of the machine."


def test_migrations_and_nodes(attune):
    page = Seats().seat("0-7", 0, 2, 0, 1).seat("0-7", 5).page(attune)
    rows = [
        [row[title] for title in ("Migrations", "Ran On", "NUMA Nodes")]
        for row in page["Busy Threads"]
    ]
    assert rows == [[3, "0-2", "0-1"], [0, "5", "0"]]
    assert "1 thread moved between NUMA nodes" in page.text and "0 of 2 busy" in page.text


def test_vectorization_is_of_floating_point_instructions(attune):
    trace = Run(analysis=TYPE, hpc="1", waits="").in_loop("narrow:2", scalar_floats=2)
    trace.in_loop("mixed:1", width_bits=256, extension="AVX", packed_floats=3, scalar_floats=1)
    trace.in_loop("integers:3", width_bits=256, extension="AVX2")
    trace.runs(1, 0, 400, "mixed:1").runs(1, 400, 600, "narrow:2").runs(1, 600, 1000, "integers:3")
    page = Page(trace.write(attune))
    assert (page["Vectorization"], page["Floating-Point Loops"]) == (50, 60)
    assert page["Vector Instruction Set"] == "AVX(256)"
    assert page["Verdict"].startswith("20% of the CPU time is in loops that are not vectorized")


def test_the_snapshot_recommends_it_for_scalar_loops_and_jobs(attune):
    def names(trace):
        return [name for name, _ in Snapshot(trace.runs(1, 0, 1000, "work:2").write(attune)).gains]

    assert names(Run().in_loop("work:2", scalar_floats=2)) == ["hotspots", TYPE]
    assert names(Run().add("rank", process=1, rank=0, size=2)) == ["hotspots", TYPE]
    assert names(Run().in_loop("work:2")) == ["hotspots"]


def test_the_roofline(attune):
    result = write_roofline(Trace()).write(attune)
    page = Page(result)
    assert (page["GFLOPS"], page["SP GFLOPS"], page["DRAM Intensity"]) == (2.4, 0, 0.48)
    titles = "GFLOPS per CPU", "FLOPs per Byte", "Share of Roof(%)", "Roof Above"
    points = {row["Function"]: [row[t] for t in titles] for row in page["Roofline Points"]}
    assert points["stream"] == pytest.approx([0.8, 0.1, 80, "DRAM"], rel=1e-3)
    assert points["crunch"] == pytest.approx([4, 10, 50, "Scalar Peak"], rel=1e-3)
    assert points["[Run, DRAM]"] == pytest.approx([2.4, 0.48, 50, "DRAM"], rel=1e-3)
    assert Page(result, "-time-filter", "0:1.5")["Roofline Points"][0]["Function"] == "[Run]"


def test_busy_cpus_share_the_roof_of_dram(attune):
    trace = Trace().has("roof-cpus", "4").has("roof-shared-dram-bytes", "3000000000")
    trace.add("thread", id=2, process=1, tid=101, name="app").spend(2000, "main idle", 20, thread=2)
    trace.time_ns = 0
    roofs = {row["Roof"]: row for row in Page(write_roofline(trace).write(attune))["Roofs"]}
    assert roofs["DRAM"]["Bandwidth per CPU"] == 6e9 and roofs["L3"]["Bandwidth per CPU"] == 40e9


def test_a_machine_with_counters(user_attune):
    def events(work):
        computes = work == counters.WORK["compute"]
        own = {counters.code(0xC7, 1 << bit): 0 for bit in range(6)}
        own[counters.code(0xC7, 0x10 if computes else 0x01)] = 0.5 if computes else 0.1
        own[counters.code(0xF1, 0x1F)] = 0.01
        own[counters.code(0xF0, 0x40)] = 0.005
        return counters.skylake_events(work) | own

    machine = counters.CountingMachine(0x5E, False).core("cpu", 8, events)
    result = machines.intel_server(machine).collect(
        user_attune, 0.8, analysis=TYPE, options=["-knob", "sampling-interval=0.5"]
    )
    page = Page(result)
    flops = counters.GHZ * sum(
        result.truth[name] * (2 if name == "compute" else 0.1) for name in counters.WORK
    )
    assert page["DP GFLOPS"] * page["Elapsed Time"] == pytest.approx(flops, rel=0.25), page.text
    assert page["Vectorization"] == pytest.approx(62.5, abs=10)
    assert page["Memory Bound"] > 10 and page["DRAM Bandwidth"] == pytest.approx(9e9, rel=0.1)
    (point,) = [row for row in page["Roofline Points"] if row["Function"] == "compute"]
    assert point["GFLOPS per CPU"] == pytest.approx(6, rel=0.35)
    assert point["FLOPs per Byte"] == pytest.approx(2 / (64 * 0.015), rel=0.35)
    roofs = {row["Roof"]: row for row in page["Roofs"]}
    assert roofs["DP Vector Peak"]["GFLOPS per CPU"] > 0 < roofs["DRAM"]["Bandwidth per CPU"]


MODELS = dict(hsw="haswell", bdx="broadwell", skx="skylakex", rkl="icelake", clx="cascadelake")
# The title of each published figure, and what its unit is in ours.
PUBLISHED = {
    "CPI": ("CPI Rate", 1),
    "dp_MFLOPS": ("DP GFLOPS", 1e-3),
    "vectorised_percent": ("DP Vectorization", 1),
    "l3_load_MBps": ("L3 Read Bandwidth", 1e6),
    "l3_evict_MBps": ("L3 Write Bandwidth", 1e6),
    "read_MBps": ("Read Bandwidth", 1e6),
    "write_MBps": ("Write Bandwidth", 1e6),
    "total_MBps": ("DRAM Bandwidth", 1e6),
    "total_GB": ("DRAM Traffic", 1e9),
    "flops_per_byte": ("DRAM Intensity", 1),
    "package_W": ("Package Power", 1),
    "dram_W": ("DRAM Power", 1),
}


def as_perf_writes(name, count):
    if name.startswith("CAS_COUNT"):
        event = f"uncore_imc_{name[-1]}/cas_count_{'read' if '_RD' in name else 'write'}/"
        return f"{count * 64 / 2**20:.2f},MiB,{event},1000000000,100.00,,\n"
    if name.startswith("energy"):
        zone = "pkg" if "pkg" in name else "ram"
        return f"{count},Joules,power/energy-{zone}/,1000000000,100.00,,\n"
    return lines({name: count})


@pytest.mark.skipif(not CASES.exists(), reason="needs $ATTUNE_REFERENCE_DATA/counts")
def test_published_flops_bandwidth_and_power_are_reproduced(attune):
    checked = 0
    for case in json.loads(CASES.read_text())["cases"]:
        if "seconds" not in case["constants"]:
            continue
        (group,) = case["groups"]
        counts = group["counts"] | {"duration_time": round(case["constants"]["seconds"] * 1e9)}
        text = "".join(as_perf_writes(*pair) for pair in counts.items())
        page = Page(imported(attune, text, "-cpu-model", MODELS[case["id"][:3]]))
        for name, figure in group["expected"].items():
            title, scale = PUBLISHED[name]
            assert page[title] / scale == pytest.approx(
                figure["published"], abs=figure["tolerance"]
            ), (case["id"], name)
            checked += 1
        assert page.items.get("GFLOPS") is None  # single precision was not counted
    assert checked == 23
