"""Runs a program of testprogs/sharing, and holds the report against the answer that the program prints."""

from dataclasses import dataclass
from pathlib import Path

from build_tree import SHARING, Report, Words, findings, profile

LEVELS = ("O0", "O2")


@dataclass
class Outcome:
    report: Report
    expects_finding: bool
    line: Report | None  # the expected line, if it has a right verdict
    wrong: list[str]  # findings on any other line, or with any other verdict

    @property
    def right(self) -> bool:
        return not self.wrong and (self.line is not None or not self.expects_finding)


def names() -> list[str]:
    return sorted(path.stem for path in SHARING.glob("*.O2"))


def flags(name: str) -> list[str]:
    """The answers of the programs named heap_ are for a recording that knows their allocations."""
    return ["--heap"] if name.startswith("heap_") else []


def judge(report: Report, output: str) -> Outcome:
    answers = [row.split()[1:] for row in output.splitlines() if row.startswith("expect ")]
    if not answers:
        raise ValueError(f"the program printed no answer: {output!r}")
    expected = {answer[1]: answer[0].split(",") for answer in answers if answer != ["none"]}
    outcome = Outcome(report, bool(expected), None, [])
    for line in findings(report):
        if line["verdict"] in expected.get(line["address"], []):
            outcome.line = line
        else:
            outcome.wrong.append(f"{line['title']} is called {line['verdict']}")
    return outcome


def run(name: str, level: str, seconds: float, folder: Path, more: Words = ()) -> Outcome:
    command = [str(SHARING / f"{name}.{level}"), str(seconds)]
    return judge(*profile(["--no-extract", *flags(name), *more, "--", *command], folder))
