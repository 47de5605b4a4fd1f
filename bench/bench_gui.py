"""The GUI's server on 5 million samples, 500 threads and 100,000 functions, without a peer."""

import json
import re
import shutil
import subprocess
import time
from pathlib import Path
from typing import Any, Callable, Iterator, Sequence
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

from rig import BUILD, Failure, Figure, Rig

RUNS = 3
FIRST_VIEW_MS, STEP_MS = 2000, 200
BINS, TRACKS = 1200, 12  # of a timeline under a grid
CPU_COUNT = 64  # which are busy throughout, and sampled each millisecond
SAMPLES, STACKS, FUNCTIONS = 5_000_000, 300_000, 100_000

Step = tuple[str, float | None, Callable[[], object]]


def scopes_of(seconds: float) -> dict[str, dict[str, str]]:
    return {
        "a thread": {"filter": "thread=worker-2"},
        "all but a thread": {"filter": "thread!=worker-2"},
        "a module": {"filter": "module=libpart2.so"},
        "all but a module": {"filter": "module!=libpart2.so"},
        "a caller": {"filter": "function-stack=server::part2::Unit2::step1"},
        "a tenth of the time": {"time-filter": f"{0.25 * seconds}:{0.35 * seconds}"},
        "most of the time": {"time-filter": f"{0.1 * seconds}:"},
    }


class Page:
    """Asks what the page asks for each view, one question after the other."""

    def __init__(self, address: str, result: str, seconds: float) -> None:
        self.address, self.result, self.seconds = address, result, seconds
        self.scope: dict[str, str] = {}
        self.opener = build_opener(ProxyHandler({}))

    def ask(self, question: str, **parameters: object) -> Any:
        named = {name.replace("_", "-"): value for name, value in parameters.items()}
        query = urlencode({"r": self.result, **self.scope, **named}, doseq=True)
        try:
            with self.opener.open(f"{self.address}api/{question}?{query}") as answer:
                return json.load(answer)
        except HTTPError as error:
            raise Failure(f"{question}?{query} failed: {error.read().decode()}") from error

    def summary(self) -> None:
        for question in ("project", "result", "filters", "summary"):
            self.ask(question)

    def timeline(self, start: float = 0, end: float = 1) -> None:
        """Between two shares of the run. The first track is that of all threads."""
        stretch = {"start": start * self.seconds, "end": end * self.seconds}
        self.ask("timeline", **stretch, bin_count=BINS, tracks=self.tracks)

    def grid(self, scope: dict[str, str], **parameters: object) -> None:
        self.scope = scope
        self.top = self.ask("grid", **parameters)["rows"][0]

    def panes(self, has_new_tracks: bool = True) -> None:
        self.ask("filters")
        self.ask("stacks", row=f"function={self.top['name']}")
        if has_new_tracks:
            shown = self.ask("tracks")["tracks"][:TRACKS]
            self.tracks = ",".join(str(track["id"]) for track in shown)
            self.timeline()

    def flame(self, scope: dict[str, str]) -> None:
        self.scope = scope
        graph = self.ask("flame")
        steps, box = [], len(graph["parent"]) // 2
        while box > 0:
            steps.append(graph["labels"][graph["label"][box]]["step"])
            box = graph["parent"][box]
        self.zoom = ";".join(reversed(steps))


def steps_of(page: Page) -> Iterator[Step]:
    """Opening a view for the first time has no target of its own."""
    yield "open Bottom-up", None, lambda: page.grid({})
    yield "  the panes beside it", None, page.panes
    yield "sort by name", STEP_MS, lambda: page.ask("grid", sort_asc="Name")
    yield "sort by time", STEP_MS, lambda: page.ask("grid", sort_desc="CPU Time")
    yield "expand a row", STEP_MS, lambda: page.ask("grid", open=page.top["key"])
    yield "zoom the timeline", STEP_MS, lambda: page.timeline(0.4, 0.5)
    yield "list the threads to filter by", None, lambda: page.ask("choices", group_by="thread")
    for title, scope in scopes_of(page.seconds).items():
        yield f"Bottom-up of {title}", STEP_MS, lambda: page.grid(scope)
        yield "  the panes beside it", STEP_MS, lambda: page.panes("time-filter" not in scope)
    yield "open Flame Graph", None, lambda: page.flame({})
    yield "zoom the flame graph", STEP_MS, lambda: page.ask("flame", zoom=page.zoom)
    for title, scope in scopes_of(page.seconds).items():
        yield f"Flame Graph of {title}", STEP_MS, lambda: page.flame(scope)
    yield "open Top-down", None, lambda: page.grid({}, rows="callees")
    for title in ("all but a module", "a caller"):
        scope = scopes_of(page.seconds)[title]
        yield f"Top-down of {title}", STEP_MS, lambda: page.grid(scope, rows="callees")
    yield "Bottom-up with all frames", None, lambda: page.grid({"call-stack-mode": "all"})


def with_grouping(page: Page) -> Iterator[Step]:
    yield from steps_of(page)
    yield "group by thread", None, lambda: page.ask("grid", group_by="thread,function")


def cpu_seconds(pid: int) -> float:
    return time.clock_gettime(~pid << 3 | 2)  # as clock_getcpuclockid makes it


def visit(
    rig: Rig, result: str, samples: int, steps: Callable[[Page], Iterator[Step]]
) -> list[Figure]:
    figures = []
    command = [*rig.prefix, rig.attune, "gui", "-no-open", "."]
    start, used = time.monotonic(), 0.0
    with subprocess.Popen(
        command,
        cwd=rig.directory,
        env=rig.environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    ) as server:
        try:
            assert server.stdout
            page = Page(server.stdout.readline().strip(), result, samples / CPU_COUNT / 1000)

            def take(title: str, target: float | None, step: Callable[[], object]) -> None:
                nonlocal start, used
                step()
                milliseconds, now_used = 1000 * (time.monotonic() - start), cpu_seconds(server.pid)
                detail = f"{1000 * (now_used - used):.0f} ms of CPU"
                figures.append(Figure(title, milliseconds, " ms", at_most=target, detail=detail))
                start, used = time.monotonic(), now_used

            take(
                f"{result}: the first view",
                FIRST_VIEW_MS if samples <= SAMPLES else None,
                page.summary,
            )
            for step in steps(page):
                take(*step)
            peak = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())
            figures.append(Figure("peak memory", int(peak[0]) / 1000, " MB"))
        finally:
            server.terminate()
    return figures


def median_of(runs: Sequence[Figure]) -> Figure:
    return sorted(runs, key=lambda run: run.value)[len(runs) // 2]


def make_result(rig: Rig, result: str, *words: object) -> int:
    """Returns how many distinct stacks its samples have."""
    maker = shutil.copy(BUILD / "large_result", rig.directory)
    return int(rig.run(maker, result, *map(str, words)))


def measure(rig: Rig) -> list[Figure]:
    figures = []
    for result, *options in (["hotspots"], ["threading", "waits"]):
        make_result(rig, result, SAMPLES, STACKS, FUNCTIONS, *options)
        visits = [visit(rig, result, SAMPLES, with_grouping) for _ in range(rig.repeats or RUNS)]
        figures += [median_of(runs) for runs in zip(*visits)]
        shutil.rmtree(rig.directory / result)
    return figures
