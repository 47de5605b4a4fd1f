"""A report and the GUI on 20 million samples with a million stacks, and on a tenth of that."""

import shutil
from dataclasses import dataclass

from bench_gui import STEP_MS, make_result, median_of, steps_of, visit
from rig import Cost, Failure, Figure, Rig, median_cost

RUNS = 3
SAMPLES, STACKS, FUNCTIONS = 20_000_000, 1_000_000, 100_000
UNSAMPLED_SHARE = 0.01  # of the stacks that could be, at most
MOST_SECONDS, MOST_MB = 1.5, 1000
MOST_GROWTH = 12.5  # from a tenth to the whole


@dataclass
class Costs:
    stack_count: int
    report: Cost
    gui: list[Figure]

    @property
    def step_milliseconds(self) -> float:
        return sum(figure.value for figure in self.gui if figure.at_most == STEP_MS)


def measure_part(rig: Rig, result: str, part: int) -> Costs:
    samples, stacks, runs = SAMPLES // part, STACKS // part, range(rig.repeats or RUNS)
    offered = round(stacks / (1 - UNSAMPLED_SHARE))
    stack_count = make_result(rig, result, samples, offered, FUNCTIONS // part)
    if stack_count < stacks:
        raise Failure(f"the samples have only {stack_count} stacks")
    rig.report("hotspots", "-r", result, "-format", "csv")
    rig.check_cpu_time(samples / 1000)
    report = median_cost([rig.report("hotspots", "-r", result) for _ in runs])
    visits = [visit(rig, result, samples, steps_of) for _ in runs]
    shutil.rmtree(rig.directory / result)
    return Costs(stack_count, report, [median_of(figures) for figures in zip(*visits)])


def measure(rig: Rig) -> list[Figure]:
    tenth, whole = measure_part(rig, "tenth", 10), measure_part(rig, "whole", 1)
    growths = {
        "CPU time of the report": whole.report.cpu_seconds / tenth.report.cpu_seconds,
        "memory of the report": whole.report.megabytes / tenth.report.megabytes,
        "time of the GUI's steps": whole.step_milliseconds / tenth.step_milliseconds,
    }
    return [
        *tenth.report.figures(f"hotspots of {tenth.stack_count:,} stacks", None, None),
        *whole.report.figures(f"hotspots of {whole.stack_count:,} stacks", MOST_SECONDS, MOST_MB),
        *(
            Figure(f"growth: {name}", growth, "x", at_most=MOST_GROWTH)
            for name, growth in growths.items()
        ),
        *whole.gui,
    ]
