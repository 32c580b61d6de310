"""Measures how fast a program's loops go under different layouts.

A host may move virtual CPUs between near and far cores at any time, and what a line costs to pass also depends on its
physical address. So a layout is only ever compared with the original in the same turn: a few slices of 2 ms, in random
order and at one address. Each turn takes another address, and a ratio is the median over the turns.
After such a move, sharing can be almost free for seconds, and any advice would pass. So a measurement is taken again
when the object's cost in it is far from what the work was calibrated for. The layouts' gains play no part in that.

A slice's speed is the geometric mean of the threads' rounds per second, so that each thread counts alike however short
its round is.
"""

import math
import random
import statistics
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Sequence

from build_tree import run_checked
from referee_layouts import LINE_PAIR, Layout
from referee_programs import Program
from referee_source import copies_source

COMPILE = ("gcc", "-O2", "-g", "-pthread")
DRIVER = Path(__file__).with_name("referee_driver.c")
HALF_ARENA = 1 << 20
SLICE_MICROSECONDS = 2000
COPIES_IN_TURN = 6
WORK_LADDER = tuple(2 ** power for power in range(11))
CALIBRATING_TURNS, SCREENING_TURNS, FINALIST_TURNS, TRIAL_TURNS = 5, 7, 20, 60
FINALISTS = 5
MOST_ATTEMPTS = 4


@dataclass(frozen=True)
class Trial:
    """Speeds over the original's, from the same turns."""
    advised: float
    best: float
    control: float  # A second copy of the original.
    cost: float  # The part of the original's time that goes when the accesses are left out.


@dataclass(frozen=True)
class Survey:
    work: int
    screened: dict[Layout, float]  # A rough ratio for every split.
    best: Layout
    trial: Trial  # With the best split as the advice.


class Stopwatch:
    """A binary with a copy of the loops for each layout. Copy 0 is the original, to which the others are compared."""

    def __init__(self, program: Program, original: Layout, others: Sequence[Layout | None], scratch: Path) -> None:
        if max(max(layout) for layout in (original, *others) if layout) + 2 * LINE_PAIR > HALF_ARENA:
            raise RuntimeError(f"seed {program.seed}: a layout is too large to be measured")
        driver = scratch / "driver.o"
        if not driver.exists():
            run_checked([*COMPILE, "-D_GNU_SOURCE", "-c", DRIVER, "-o", driver])
        self.binary = Path(tempfile.mkdtemp(dir=scratch)) / "copies"
        run_checked([*COMPILE, "-g0", "-fno-ipa-icf", "-falign-functions=256", "-I", DRIVER.parent, driver,
                     "-o", self.binary, "-x", "c", "-"], input=copies_source(program, [original, *others]))

    def run(self, turns: list[tuple[int, list[int]]]) -> dict[tuple[int, int], float]:
        """A turn is an amount of work and some copies. Returns the ratio of each work and copy."""
        slices = []
        for turn, (work, copies) in enumerate(turns):
            base = random.randrange(0, HALF_ARENA, LINE_PAIR)
            slices += [(turn, copy, work, base) for copy in random.sample([0, *copies], len(copies) + 1)]
        orders = "".join(f"{copy} {work} {base} {SLICE_MICROSECONDS}\n" for _, copy, work, base in slices)
        answers = run_checked([self.binary], input=orders, timeout=120).stdout.splitlines()
        speeds = {(turn, copy): statistics.geometric_mean(max(float(rate), 1) for rate in answer.split())
                  for (turn, copy, _, _), answer in zip(slices, answers, strict=True)}
        ratios: dict[tuple[int, int], list[float]] = {}
        for turn, (work, copies) in enumerate(turns):
            for copy in copies:
                ratios.setdefault((work, copy), []).append(speeds[turn, copy] / speeds[turn, 0])
        return {key: statistics.median(values) for key, values in ratios.items()}

    def ratios(self, work: int, copies: Sequence[int], turns_each: int) -> dict[int, float]:
        turns = []
        for _ in range(turns_each):
            order = random.sample(copies, len(copies))
            turns += [(work, order[first:first + COPIES_IN_TURN]) for first in range(0, len(order), COPIES_IN_TURN)]
        return {copy: ratio for (_, copy), ratio in self.run(turns).items()}


def work_for_cost(costs: dict[int, float], wanted: float) -> int:
    """Interpolates between the last amount of work that leaves the object its cost and the next."""
    works = sorted(costs)
    less = max((work for work in works if costs[work] >= wanted), default=None)
    if less is None:
        return max(works, key=costs.__getitem__)
    if less == works[-1]:
        return less
    more = works[works.index(less) + 1]
    return round(less * math.pow(more / less, (costs[less] - wanted) / (costs[less] - costs[more])))


def cost_from(speed_of_work_alone: float) -> float:
    return 1 - 1 / speed_of_work_alone


def costs_agree(one: float, other: float) -> bool:
    """Whether the time that the object adds to the private work is the same within a factor of two, or nearly nil."""
    less, more = sorted(cost / (1 - cost) for cost in (one, other))
    return more <= 2 * less + 0.02


def survey(program: Program, original: Layout, splits: list[Layout], scratch: Path) -> Survey:
    """Calibrates the work, finds the best split, and tries that afresh."""
    watch = Stopwatch(program, original, [*splits, None], scratch)
    work_alone = len(splits) + 1
    for _ in range(MOST_ATTEMPTS):
        ladder = watch.run([(work, [work_alone]) for work in WORK_LADDER] * CALIBRATING_TURNS)
        work = work_for_cost({work: cost_from(ratio) for (work, _), ratio in ladder.items()}, program.cost)
        rough = watch.ratios(work, range(1, work_alone + 1), SCREENING_TURNS)
        rough_alone = rough.pop(work_alone)
        finer = watch.ratios(work, [*sorted(rough, key=rough.__getitem__)[-FINALISTS:], work_alone], FINALIST_TURNS)
        finer_alone = finer.pop(work_alone)
        best = splits[max(finer, key=finer.__getitem__) - 1]
        trial = try_afresh(program, work, original, best, best, scratch)
        costs = cost_from(rough_alone), cost_from(finer_alone), trial.cost
        if all(costs_agree(cost, program.cost) for cost in costs):
            break
    return Survey(work, {splits[copy - 1]: rough[copy] for copy in sorted(rough)}, best, trial)


def try_afresh(program: Program, work: int, original: Layout, advised: Layout, best: Layout, scratch: Path,
               expected_cost: float | None = None) -> Trial:
    """The best of many noisy ratios is too high, so the scores rest on these turns and never on the screening."""
    others = [original, None, best] + ([] if advised == best else [advised])
    watch = Stopwatch(program, original, others, scratch)
    for _ in range(MOST_ATTEMPTS):
        ratios = watch.ratios(work, range(1, len(others) + 1), TRIAL_TURNS)
        trial = Trial(advised=ratios[len(others)], best=ratios[3], control=ratios[1], cost=cost_from(ratios[2]))
        if expected_cost is None or costs_agree(trial.cost, expected_cost):
            break
    return trial
