"""Tasks, frames, marks and counters in reports and exports, on traces with exact answers."""

import json
import random
from collections import Counter

import pytest
from exports import export, query, track_events
from summaries import summary_lines
from timed_traces import LEVEL, MARK, OUTSIDE, TOTAL, Annotated, table
from traces import MS, Trace


@pytest.fixture
def game(attune):
    trace = Annotated().busy("main parse", 0, 30).busy("main solve", 30, 70)
    trace.busy("work solve", 20, 50, thread=2)
    trace.task("step", 40, 50).task("step", 30, 60, details="size=3\nmode=a=b")
    trace.task("update", 10, 65).task("save", 80, 95, domain="io")
    trace.task("step", 25, 100, thread=2, flags=1)
    trace.frame("render", 0, 20).frame("render", 20, 60).frame("render", 75, 95)
    trace.interval(trace.topic(MARK, "", "loaded"), 30, 30, thread=1)
    trace.readings(LEVEL, "depth", {10: 0.001, 20: 5, 90: -2})
    trace.readings(TOTAL, "bytes", {0: 100, 40: 500, 50: 50, 100: 550}, thread=2)
    return trace.write(attune, time_ns=100 * MS)


def test_cpu_time_goes_to_the_innermost_task_and_wall_time_counts_once(game):
    assert table(game, "task") == {
        "step": (55, 105, 3),
        "update": (25, 55, 1),
        OUTSIDE: (20, 0, 0),
        "save": (0, 15, 1),
    }
    assert table(game, "task-domain") == {
        "app": (80, 130, 4),
        OUTSIDE: (20, 0, 0),
        "io": (0, 15, 1),
    }


def test_frames_take_the_samples_of_all_threads(game):
    assert table(game, "frame-domain") == {"render": (90, 80, 3), "[Unknown]": (10, 0, 0)}
    assert table(game, "frame") == {
        "render:2": (70, 40, 1),
        "render:1": (20, 20, 1),
        "[Unknown]": (10, 0, 0),
        "render:3": (0, 20, 1),
    }


def test_the_frames_of_a_process_leave_other_processes_alone(attune):
    trace = Annotated().add("process", id=2, pid=200).add("thread", id=3, process=2, tid=200)
    trace.busy("main", 0, 10).busy("main", 0, 4, thread=3).frame("other", 0, 10, process=2)
    assert table(trace.write(attune), "frame-domain") == {
        "[Unknown]": (10, 0, 0),
        "other": (4, 10, 1),
    }


def test_combined_groupings_add_up(game):
    rows = table(game, "task,function")
    assert rows["update parse"] == (20, 55, 1) and rows["update solve"] == (5, None, None)
    assert table(game, "thread,task")["worker (TID: 101) step"] == (25, 75, 1)
    assert table(game, "frame,task")["render:3 save"] == (0, 15, 1, 20, 1)
    for group_by in ["task,function", "thread,task", "frame,task", "cpuid,task"]:
        columns = list(zip(*table(game, group_by).values()))
        assert [sum(filter(None, column)) for column in columns[:3]] == [100, 175, 5]
    assert "update" in game.report("top-down", "-group-by", "task")


@pytest.mark.parametrize(
    "condition, rows",
    [
        ("task=update", {"step": (30, 30, 2), "update": (25, 55, 1)}),
        ("task!=update", {"step": (25, 75, 1), OUTSIDE: (20, 0, 0), "save": (0, 15, 1)}),
        ("task=save", {"save": (0, 15, 1)}),
        (f"task={OUTSIDE}", {OUTSIDE: (20, 0, 0)}),
        ("thread=worker", {"step": (25, 75, 1), OUTSIDE: (5, 0, 0)}),
        ("frame=render:1", {"update": (10, 55, 1), OUTSIDE: (10, 0, 0)}),
    ],
)
def test_filters(game, condition, rows):
    assert table(game, "task", "-filter", condition) == rows


def test_a_time_filter_cuts_intervals(game):
    assert table(game, "task", "-time-filter", "0.045:0.062,0.09:") == {
        "step": (20, 42, 3),
        "update": (2, 17, 1),
        "save": (0, 5, 1),
    }


@pytest.mark.parametrize("seed", range(3))
def test_random_overlapping_tasks_agree_with_counting_each_millisecond(attune, seed):
    generator, trace, tasks = random.Random(seed), Annotated(), []
    for _ in range(60):
        begin = generator.randrange(150)
        end = begin + generator.randrange(30)
        tasks.append((generator.choice("abcd"), begin, end, generator.choice([1, 2])))
        trace.task(*tasks[-1], flags=2)
    cpu, wall = Counter(), Counter()
    for thread in [1, 2]:
        trace.busy("main", 0, 180, thread)
        for now in range(180):
            inside = [task for task in tasks if task[3] == thread and task[1] <= now < task[2]]
            cpu[min(inside, key=lambda task: (-task[1], task[2]), default=[OUTSIDE])[0]] += 1
            wall.update({task[0] for task in inside})
    counts = Counter(task[0] for task in tasks)
    assert table(trace.write(attune), "task") == {
        name: (cpu[name], wall[name], counts[name]) for name in {*cpu, *counts}
    }


def test_summary(game):
    lines = summary_lines(game)
    for line in [
        "step 0.105000 3 0.035000 0.055000 app",
        "save 0.015000 1 0.015000 0.0 io",
        "Frame Domain render",
        "Average Frame Rate 37.50",
        "Median Frame Time 0.020000000",
        "Longest Frame Time 0.040000000",
        "25 to 35 1",
        "35 to 45 0",
        "45 to 55 2",
        "loaded 0.030000 app (TID: 100)",
        "depth 3 -2 1.00033333333333 5",
        "bytes 4 50  550 950 9500",
    ]:
        assert line in lines
    assert "depth 2 0.001 2.5005 5" in summary_lines(game, "-time-filter", ":0.025")


def test_a_summary_without_annotations_has_no_sections_for_them(attune):
    text = Trace().spend(5, "main").write(attune).report("summary")
    assert not any(word in text for word in ["Task", "Frame", "Mark", "Counter"])


def test_counters_in_the_timeline(game):
    rows = game.rows("timeline", "-report-knob", "bin-count=4")
    assert [float(row["Counter:depth"]) for row in rows] == [2.5005, 5, 5, -2]
    rates = [float(row["Counter:bytes/s"]) for row in rows]
    assert rates == pytest.approx([10000, 8000, 10000, 10000])
    [first, *_] = game.rows("timeline", "-report-knob", "column-by=depth")
    assert list(first.items())[3:] == [("Counter:depth", "")]


def test_names_stay_text(attune):
    name = b"=a\x1b[2J\xff"
    trace = Annotated().busy("main", 0, 5).task(name, 0, 5).frame(name, 0, 5)
    result = trace.readings(LEVEL, name, {1: 1}).write(attune)
    for report in [["summary"], ["timeline"], ["hotspots", "-group-by", "task,frame"]]:
        for form in ["text", "csv"]:
            text = result.report(*report, "-format", form)
            assert "\\x1b" in text and "\x1b" not in text
        assert "\\\\xff" in json.dumps(json.loads(result.report(*report, "-format", "json")))


def test_two_results_compare_by_task(attune, game):
    other = Annotated().busy("main", 0, 10).task("step", 0, 10).write(attune)
    rows = other.rows("hotspots", "-group-by", "task", "-r", game.path)
    assert {row["Task Type"]: row["Difference:CPU Time"] for row in rows}["step"] == "0.045000"


def test_sqlite_export(game):
    path = export(game, "sqlite")
    assert query(path, "PRAGMA foreign_key_check") == []
    sql = """SELECT name, sum(cpu_time_ns) FROM samples JOIN intervals ON intervals.id = in_task
             JOIN topics ON topics.id = topic_id GROUP BY name"""
    assert query(path, sql) == [("step", 55 * MS), ("update", 25 * MS)]
    assert query(path, "SELECT begin_ns, end_ns FROM intervals WHERE is_open") == [
        (25 * MS, 100 * MS)
    ]
    assert query(path, "SELECT count(*), min(value) FROM readings") == [(7, -2)]
    path = export(game, "sqlite", "-filter", "thread=worker")
    assert query(path, "PRAGMA foreign_key_check") == []
    assert query(path, "SELECT name FROM topics WHERE kind = 'task'") == [("step",)]


def test_perfetto_export(attune, game):
    slices, values = track_events(export(game, "perfetto"))
    assert len(slices) == 9 and len(values) == 7 and ("depth", 90, -2) in values
    assert ("step", 30, 60, {"size": "3", "mode": "a=b"}) in slices
    assert ("step", 25, 100, {"unfinished": "true"}) in slices
    assert ("render:2", 20, 60, {}) in slices and ("loaded", 30, 30, {}) in slices
    crossed = Annotated().task("a", 0, 10).task("b", 5, 15).task("c", 10, 12).write(attune)
    assert sorted(track_events(export(crossed, "perfetto"))[0]) == [
        ("a", 0, 10, {}),
        ("b", 5, 15, {}),
        ("c", 10, 12, {}),
    ]
