"""Holds what the reports said against what was measured, and prints the outcome."""

import statistics
from dataclasses import dataclass
from typing import Callable

from build_tree import Report
from referee_layouts import LINE
from referee_programs import LEAST_COST, MOST_COST, Program, describe, shape
from referee_timing import Trial

HARM, GAIN = 0.90, 1.15
MOST_WRONG_PERCENT, LEAST_CAPTURED_PERCENT = 2, 90
HEADING = (f"  {'seed':>4} {'shape':24} {'cost':>4}  {'verdict':11} {'share':>5} {'false':>5}  {'fix':22} "
           f"{'ratio':>5}  {'best split':28} ratio")


@dataclass(frozen=True)
class Outcome:
    program: Program
    address: int
    lines: list[Report]  # The report's lines on the object, worst first.
    best_name: str
    worst_screened: float
    trial: Trial

    @property
    def fixes(self) -> list[Report]:
        return [line["fix"] for line in self.lines if line.get("fix")]

    @property
    def moves(self) -> list[Report]:
        """A move counts as advice even where the report says to measure it."""
        return [fix for fix in self.fixes if fix["moves_data"]]

    @property
    def verdict(self) -> str:
        verdicts = [str(line["verdict"]) for line in self.lines]
        return next((verdict for verdict in verdicts if verdict != "unconfirmed"), verdicts[0] if verdicts else "none")

    @property
    def rules_out_padding(self) -> bool:
        """Where another line of the object is to be split, a gain does not refute what was said of this one."""
        return (any(fix["padding_helps"] is False for fix in self.fixes)
                and all(fix["padding_helps"] is False for fix in self.moves))

    @property
    def has_gain(self) -> bool:
        return self.trial.best > GAIN

    @property
    def harmed(self) -> bool:
        return bool(self.moves) and self.trial.advised < HARM

    @property
    def refuted(self) -> bool:
        return self.rules_out_padding and self.has_gain

    @property
    def captured(self) -> bool:
        return self.has_gain and bool(self.moves) and self.trial.advised - 1 > (self.trial.best - 1) / 2

    @property
    def faults(self) -> list[str]:
        return [fault for fault, holds in (("the advice is slower", self.harmed),
                                           ('"padding will not help" is refuted', self.refuted),
                                           ("the gain is not captured", self.has_gain and not self.captured)) if holds]


def row(outcome: Outcome) -> str:
    def total(key: str) -> str:
        shares = [line[key] for line in outcome.lines if line.get(key) is not None]
        return f"{sum(shares):.0%}" if shares else "-"

    denials = [fix for fix in outcome.fixes if fix["padding_helps"] is False]
    fix = next(iter(outcome.moves + denials + outcome.fixes), None)
    advice = fix["kind"] + {True: "", False: " (no)", None: " (?)"}[fix["padding_helps"]] if fix else "-"
    ratio = f"{outcome.trial.advised:.2f}" if outcome.moves else "-"
    return (f"  {outcome.program.seed:4} {shape(outcome.program):24} {outcome.trial.cost:4.0%}  {outcome.verdict:11} "
            f"{total('share'):>5} {total('false_share'):>5}  {advice:22} {ratio:>5}  {outcome.best_name:28} "
            f"{outcome.trial.best:5.2f}{'  MISS' if outcome.faults else ''}")


def print_misses(outcomes: list[Outcome]) -> None:
    for outcome in (outcome for outcome in outcomes if outcome.faults):
        print(f"\n  Seed {outcome.program.seed}: {'; '.join(outcome.faults)}")
        said = [f"{line['verdict']}: {' '.join(line['advice'])}" for line in outcome.lines] or ["nothing"]
        for text in (*describe(outcome.program), f"the object starts at byte {outcome.address % LINE} of a line",
                     *(f"hitmap said {text}" for text in said),
                     f"measured: the advice {outcome.trial.advised:.2f}, {outcome.best_name} {outcome.trial.best:.2f}"):
            print(f"    {text}")


def print_scores(outcomes: list[Outcome]) -> bool:
    """Returns whether all three targets are met."""
    def count(label: str, among: list[Outcome], holds: Callable[[Outcome], object], note: str = "") -> int:
        number = sum(bool(holds(outcome)) for outcome in among)
        print(f"  {label:58} {number:3} of {len(among):<3}  {note}".rstrip())
        return number

    gaining = [outcome for outcome in outcomes if outcome.has_gain]
    at_most = f"target: at most {MOST_WRONG_PERCENT}%"
    print()
    harmed = count(f"advice to move data is over {1 - HARM:.0%} slower", outcomes, lambda o: o.harmed, at_most)
    refuted = count(f'"padding will not help", but a split gains over {GAIN - 1:.0%}', outcomes, lambda o: o.refuted,
                    at_most)
    captured = count("the fix captures over half of such a gain", gaining, lambda o: o.captured,
                     f"target: at least {LEAST_CAPTURED_PERCENT}%")

    print("\n  For information:")
    count("advised to move data", outcomes, lambda o: o.moves)
    count("  and told to measure it", outcomes, lambda o: o.moves and o.moves[0]["padding_helps"] is None)
    count("told that padding will not help", outcomes, lambda o: o.rules_out_padding)
    count("verdict true, but a split has such a gain", outcomes, lambda o: o.verdict == "true" and o.has_gain)
    for verdict, label in ("unconfirmed", "only an unconfirmed suspect"), ("none", "the object is not in the report"):
        count(label, outcomes, lambda o: o.verdict == verdict,
              f"{sum(outcome.verdict == verdict for outcome in gaining)} of them with such a gain")
    count(f"some split was over {1 - HARM:.0%} slower when screened", outcomes, lambda o: o.worst_screened < HARM)
    count(f"the object took {LEAST_COST:.0%} to {MOST_COST:.0%} of the time in the trial", outcomes,
          lambda o: LEAST_COST <= o.trial.cost <= MOST_COST)
    controls = [outcome.trial.control for outcome in outcomes]
    print(f"  control, the original against a copy: {min(controls):.3f} to {max(controls):.3f}, "
          f"off by {statistics.median(abs(control - 1) for control in controls):.1%} in the median")
    return (100 * max(harmed, refuted) <= MOST_WRONG_PERCENT * len(outcomes)
            and 100 * captured >= LEAST_CAPTURED_PERCENT * len(gaining))
